#include "predict/dependences.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace takt {
namespace {

using BlueprintInput = Blueprint::Input;

std::size_t masked_id(const Register& reg, std::uint32_t mask) {
  return static_cast<std::uint32_t>(reg.id()) & mask;
}

// The first of its blueprint's nodes.
std::uint32_t own_nodes(const Op& op) { return op.first_node + (op.stack_sync ? 1 : 0); }

}  // namespace

[[gnu::flatten]] void GraphMaker::make(std::span<const MemoryDependence> dependences,
                                       const Contents& contents, LoweredBlock& lowered) {
  const Cpu& cpu = *lowered.cpu;
  lowered_ = &lowered;
  dependences_ = dependences;
  high_bytes_apart_ = cpu.renamer.renames_high_bytes && contents.traits.has(Trait::high_byte);
  const bool may_swap = contents.rarities.has(Blueprint::Rarity::swap);
  has_odd_writes_ = may_swap || high_bytes_apart_;
  if (pass_ > INT32_MAX) [[unlikely]] {
    sources_ = {};
    pass_ = 0;
  }
  first_pass_ = ++pass_;
  nodes_.clear();
  uops_.clear();
  edges_.clear();

  // The first passes find what earlier iterations leave in each register. Only an exchange lets a
  // value outlive the next iteration.
  std::uint32_t index = 0;
  for (Op& op : lowered.ops) {
    add_nodes(index++, op);
    record_writes(op);
  }
  constexpr int oldest = 3;
  for (int age = 1; may_swap && age < oldest; ++age) {
    ++pass_;
    for (const Op& op : lowered.ops) {
      if (op.stack_sync) record_sync(op);
      record_writes(op);
    }
  }
  ++pass_;
  for (const Op& op : lowered.ops) {
    connect_op(op);
    record_writes(op);
  }

  Node* const nodes = nodes_.data();
  lowered.edges.clear();
  lowered.edges.reserve(edges_.size());
  for (const Edge& edge : edges_.all()) {
    lowered.edges.push_back(edge);
    ++nodes[edge.to].edge_count;
  }
  lowered.nodes.clear();
  lowered.nodes.reserve(nodes_.size());
  std::uint32_t first_edge = 0;
  for (const Node& node : nodes_.all()) {
    lowered.nodes.emplace_back(node).first_edge = first_edge;
    first_edge += node.edge_count;
  }
  lowered.uops.clear();
  lowered.uops.insert(lowered.uops.end(), uops_.all().begin(), uops_.all().end());
}

void GraphMaker::add_nodes(std::uint32_t index, Op& op) {
  op.first_node = nodes_.size();
  if (op.stack_sync) [[unlikely]] {
    const PortMask ports = lowered_->cpu->renamer.sync_ports;
    const std::uint32_t uops = ports != 0 ? 1 : 0;
    *nodes_.room_for(1) = {index, Stage::stack_sync, 1, uops_.size(), uops};
    *uops_.room_for(1) = {ports, 1, Stage::stack_sync};
    nodes_.take(1);
    uops_.take(uops);
    record_sync(op);
  }
  const Blueprint& blueprint = *op.blueprint;
  const std::uint32_t first_uop = uops_.size();
  const std::span nodes = blueprint.nodes.padded<2>();
  Node* place = nodes_.room_for(nodes.size());
  blueprint.uops.copy_padded_to(uops_.room_for(blueprint.uops.padded().size()));
  nodes_.take(blueprint.nodes.size());
  uops_.take(blueprint.uops.size());
  op.node_count = nodes_.size() - op.first_node;
  for (const Node& node : nodes) {
    const std::uint32_t first = node.first_uop;
    *place = node;
    place->op = index;
    place->first_uop = first_uop + first;
    ++place;
  }
}

void GraphMaker::record_sync(const Op& op) {
  sources_[stack_pointer(lowered_->block->isa).id()] = {op.first_node, 1, pass_, {Source::sync}};
}

// Gives each of an op's writes, with its value.
void GraphMaker::visit_results(const Op& op, auto visit) {
  const Instruction& instruction = *op.instruction;
  const Blueprint& blueprint = *op.blueprint;
  const Source& copied = sources_[instruction.reads.data()->reg.id()];
  const std::uint32_t inherited = std::bit_cast<std::uint32_t>(copied.tag) & blueprint.copied &
                                  -static_cast<std::uint32_t>(is_written(copied));
  const std::uint32_t first = own_nodes(op);
  const std::uint32_t pass = pass_;
  const Write* write = instruction.writes.data();
  for (const Blueprint::Result& result : blueprint.results.padded<2>()) {
    const std::uint32_t tag = std::bit_cast<std::uint32_t>(result.tag) | inherited;
    visit((write++)->reg, result.register_mask,
          Source{first + result.node, result.latency, pass, std::bit_cast<Blueprint::Tag>(tag)});
  }
}

void GraphMaker::record_writes(const Op& op) {
  if (has_odd_writes_) [[unlikely]]
    return record_odd_writes(op);
  visit_results(op, [&](const Register& reg, std::uint32_t mask, const Source& value) {
    sources_[masked_id(reg, mask)] = value;
  });
}

[[gnu::noinline]] void GraphMaker::record_odd_writes(const Op& op) {
  if (record_swap(*op.instruction)) return;
  visit_results(op, [&](const Register& reg, std::uint32_t mask, const Source& value) {
    const bool has_high = mask != 0 && has_high_byte(reg);
    if (has_high && (reg.high_byte || reg.bytes > 1)) high_byte_source(reg) = value;
    if (!has_high || !reg.high_byte) sources_[masked_id(reg, mask)] = value;
  });
}

// x87's fxch only swaps two names.
bool GraphMaker::record_swap(const Instruction& instruction) {
  const auto& writes = instruction.writes;
  const auto is_read = [&](const Write& write) {
    return write.reg.file == RegisterFile::floating &&
           std::ranges::count(instruction.reads, write.reg, &Read::reg) != 0;
  };
  if (writes.size() != 2 || instruction.reads.size() != 2 ||
      !std::ranges::all_of(writes, is_read)) {
    return false;
  }
  std::swap(sources_[writes[0].reg.id()], sources_[writes[1].reg.id()]);
  return true;
}

void GraphMaker::connect_op(const Op& op) {
  if (op.stack_sync) [[unlikely]] {
    // Its node comes just before the blueprint's.
    const Op before{op.instruction, op.timing, op.blueprint, 0, 0, op.first_node};
    connect_register(before, {.kind = DependenceKind::value},
                     {.reg = stack_pointer(lowered_->block->isa)});
    record_sync(op);
  }
  const std::uint32_t first = own_nodes(op);
  const Read* const reads = op.instruction->reads.data();
  const std::span inputs = op.blueprint->inputs.padded<2>();
  sources_[Register().id()] = {first, 0, pass_};
  Edge* edge = edges_.room_for(inputs.size());
  for (const BlueprintInput& input : inputs) {
    const Register& reg = reads[input.read].reg;
    const Source& source = sources_[masked_id(reg, input.register_mask)];
    if ((input.irregular & source.tag.marks) != 0) [[unlikely]] {
      edges_.end_at(edge);
      connect_irregular(op, input);
      edge = edges_.room_for(inputs.size());
      continue;
    }
    edge->from = source.node + input.own_node;
    edge->to = first + input.node;
    edge->latency = source.latency + input.latency;
    edge->distance = pass_ - source.pass;
    const std::uint32_t exists = input.exists & is_written(source);
    edge->kind = input.kind;
    const std::uint32_t named = std::bit_cast<std::uint32_t>(reg) & input.register_mask;
    std::memcpy(static_cast<void*>(&edge->reg), &named, sizeof named);
    edge += exists;
  }
  edges_.end_at(edge);
}

[[gnu::noinline]] void GraphMaker::connect_irregular(const Op& op, const BlueprintInput& input) {
  const Instruction& instruction = *op.instruction;
  if (input.from == BlueprintInput::From::stores) return connect_stores(op, input);
  if (input.from == BlueprintInput::From::older_ops) {
    return connect_older_ops(op, own_nodes(op) + input.node);
  }
  if (input.from == BlueprintInput::From::read) {
    return connect_register(op, input, instruction.reads[input.read]);
  }
  const Register reg = instruction.writes[input.write].reg;
  const bool is_source = std::ranges::any_of(instruction.reads, [&](const Read& read) {
    return read.role != Read::Role::address && read.reg.id() == reg.id();
  });
  if (!is_source || op.timing->independent) connect_register(op, input, {.reg = reg});
}

void GraphMaker::connect_stores(const Op& op, const BlueprintInput& input) {
  const std::uint32_t node = own_nodes(op) + input.node;
  bool renamed = true;
  for (; !dependences_.empty() && dependences_.front().load == index_of(op);
       dependences_ = dependences_.subspan(1)) {
    const MemoryDependence& dependence = dependences_.front();
    const Op& store = lowered_->ops[dependence.store];
    const auto wait_for = [&](std::uint32_t stage) {
      add({own_nodes(store) + stage, node, dependence.latency, dependence.distance,
           dependence.kind});
    };
    wait_for(store.blueprint->store_data);
    if (dependence.kind == DependenceKind::renamed) continue;
    renamed = false;
    wait_for(store.blueprint->store_address);
  }
  // A renamed value does not wait for the load, which only checks it.
  if (!renamed) add({own_nodes(op) + input.own_node, node, input.latency, 0, input.kind});
}

// A load whose forward has failed waits until the store has reached the cache, which it does in
// order, once all before it have retired.
void GraphMaker::connect_older_ops(const Op& op, std::uint32_t node) {
  constexpr std::size_t horizon = 128;
  const Cpu& cpu = *lowered_->cpu;
  const std::size_t size = lowered_->ops.size();
  const std::size_t index = index_of(op);
  const auto whole_cycles = [](int count, double rate) {
    return rate > 0 ? static_cast<float>(std::floor(count / rate)) : 0;
  };
  int slots = op.slots;
  int stores = op.stores;
  for (std::size_t back = 1; back < std::min(size, horizon); ++back) {
    const Op& older = lowered_->ops[(index + size - back) % size];
    const float draining = std::max(whole_cycles(slots, cpu.back_end.retire_width),
                                    whole_cycles(stores, cpu.memory.stores_per_cycle));
    for (std::uint32_t from = older.first_node; from < older.first_node + older.node_count;
         ++from) {
      const Node& earlier = nodes_.data()[from];
      if (earlier.uop_count == 0 && earlier.stage == Stage::compute) continue;
      add({from, node, std::max(earlier.latency - 1 + draining, 0.0F), back > index ? 1U : 0U,
           DependenceKind::failed_forward});
    }
    slots += older.slots;
    stores += older.stores;
  }
}

bool GraphMaker::has_high_byte(Register reg) const {
  return high_bytes_apart_ && reg.file == RegisterFile::integer && reg.number < high_byte_count;
}

[[gnu::noinline]] void GraphMaker::connect_register(const Op& op, const BlueprintInput& input,
                                                    const Read& read) {
  const Source& whole = sources_[read.reg.id()];
  if (!has_high_byte(read.reg)) return connect(op, input, whole, read, 0);
  const Source& high = high_byte_source(read.reg);
  const bool apart =
      is_written(high) && op_of(high).instruction->writes[high.tag.write].reg.high_byte;
  // Extracting a high byte, or merging one in, takes a cycle.
  const bool merges = input.kind == DependenceKind::merge;
  if (read.reg.high_byte) return connect(op, input, high, read, apart || merges ? 0 : 1);
  connect(op, input, whole, read, 0);
  if (!apart || read.reg.bytes < 2 || merges) return;
  BlueprintInput merged = input;
  merged.kind = DependenceKind::merge;
  connect(op, merged, high, read, 1);
}

void GraphMaker::connect(const Op& op, const BlueprintInput& input, const Source& source,
                         const Read& read, float delay) {
  if (!is_written(source)) return;
  if (source.tag.write != Source::sync) delay += pair_adjustment(op, input, source, read);
  add({source.node, own_nodes(op) + input.node, std::max(source.latency + delay, 0.0F),
       pass_ - source.pass, input.kind, read.reg});
}

// What this pair of operands adds to the producer's latency.
float GraphMaker::pair_adjustment(const Op& op, const BlueprintInput& input, const Source& source,
                                  const Read& read) const {
  const Op& producer = op_of(source);
  if (producer.instruction->forced_latency >= 0) return 0;
  if (read.role == Read::Role::address) {
    return (source.tag.marks & Blueprint::loaded_value) != 0 ? -pointer_chase_gain(op, input) : 0;
  }
  if (producer.fused_with_next && producer.first_node + producer.node_count == op.first_node &&
      fusion_of(*lowered_->cpu, producer, op).executes == Fusion::Executes::second) {
    return -source.latency;
  }
  const std::uint8_t written = producer.instruction->writes[source.tag.write].operand;
  float lateness = 0;
  for (const LateRead& late : op.timing->late_reads) {
    const auto gives_bypass = [&](const ResultTiming& result) {
      return result.operand == written && result.bypass == late.bypass;
    };
    if (late.operand == read.operand &&
        (late.bypass == 0 || std::ranges::any_of(producer.timing->results, gives_bypass))) {
      lateness = lateness == 0 ? late.cycles : std::max(lateness, late.cycles);
    }
  }
  const int domain = op.timing->domain;
  const bool crosses = domain != 0 && source.tag.domain != 0 && domain != source.tag.domain;
  return (crosses ? lowered_->cpu->back_end.bypass_delay : 0) - lateness;
}

// A load skips the address adder when its base comes straight from another load.
float GraphMaker::pointer_chase_gain(const Op& op, const BlueprintInput& input) const {
  const MemoryPipeline& pipeline = lowered_->cpu->memory;
  const Instruction& load = *op.instruction;
  if (pipeline.pointer_chase_latency == 0 || input.node != op.blueprint->load ||
      load.accesses.empty() || load.has(Trait::vector)) {
    return 0;
  }
  const Address& address = load.accesses.front().address;
  const bool simple =
      !address.index && address.offset >= 0 && address.offset <= pipeline.pointer_chase_reach;
  return simple ? op.timing->load_latency - pipeline.pointer_chase_latency : 0;
}

const Op& GraphMaker::op_of(const Source& source) const {
  return lowered_->ops[nodes_.data()[source.node].op];
}

std::uint32_t GraphMaker::index_of(const Op& op) const {
  return static_cast<std::uint32_t>(&op - lowered_->ops.data());
}

void GraphMaker::add(const Edge& edge) {
  *edges_.room_for(1) = edge;
  edges_.take(1);
}

}  // namespace takt
