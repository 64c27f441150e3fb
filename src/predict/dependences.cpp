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
  constexpr std::size_t padding = 4;
  room_ = contents.entries + lowered.ops.size() + padding;  // Each op may have a sync.
  lowered.nodes.clear();
  lowered.uops.clear();
  lowered.edges.clear();

  if (has_odd_writes_ || contents.rarities.has(Blueprint::Rarity::irregular_input)) {
    // Only an exchange lets a value outlive the next iteration.
    constexpr int oldest = 3;
    make_as<false>(may_swap ? oldest : 1);
  } else {
    make_as<true>(1);
  }
  std::uint32_t first_edge = 0;
  for (Node& node : lowered.nodes) {
    node.first_edge = first_edge;
    first_edge += node.edge_count;
  }
}

// The first passes find what earlier iterations leave in each register.
template <bool is_regular>
void GraphMaker::make_as(int passes) {
  add_nodes<is_regular>();
  for (int age = 1; age < passes; ++age) {
    ++pass_;
    for (const Op& op : lowered_->ops) {
      if (op.stack_sync) record_sync(op);
      record_odd_writes(op);
    }
  }
  ++pass_;
  connect_ops<is_regular>();
}

template <bool is_regular>
void GraphMaker::add_nodes() {
  Node* next_node = lowered_->nodes.room_for(room_);
  Uop* const uops = lowered_->uops.room_for(room_);
  std::uint32_t node_count = 0;
  std::uint32_t uop_count = 0;
  std::uint32_t index = 0;
  const std::uint32_t pass = pass_;
  for (Op& op : lowered_->ops) {
    const std::uint32_t first_node = op.first_node = node_count;
    if (op.stack_sync) [[unlikely]] {
      const PortMask ports = lowered_->cpu->renamer.sync_ports;
      *next_node++ = {index, Stage::stack_sync, 1, uop_count, ports != 0 ? 1U : 0U};
      uops[uop_count] = {ports, 1, Stage::stack_sync};
      ++node_count;
      uop_count += ports != 0 ? 1 : 0;
      record_sync(op);
    }
    const Blueprint& blueprint = *op.blueprint;
    record_writes<is_regular>(op, node_count, pass);
    blueprint.nodes.visit_padded<2>([&, place = next_node](const Node& node) mutable {
      const std::uint32_t first_uop = node.first_uop;
      *place = node;
      place->op = index;
      (place++)->first_uop = uop_count + first_uop;
    });
    blueprint.uops.visit_padded(
        [place = uops + uop_count](const Uop& uop) mutable { *place++ = uop; });
    next_node += blueprint.nodes.size();
    node_count += blueprint.nodes.size();
    uop_count += blueprint.uops.size();
    op.node_count = node_count - first_node;
    ++index;
  }
  lowered_->nodes.take(node_count);
  lowered_->uops.take(uop_count);
}

void GraphMaker::record_sync(const Op& op) {
  sources_[stack_pointer(lowered_->block->isa).id()] = {op.first_node, 1, pass_, {Source::sync}};
}

// Gives each of an op's writes, with its value. `first` is the first of its own nodes.
template <bool is_regular>
void GraphMaker::visit_results(const Op& op, std::uint32_t first, std::uint32_t pass, auto visit) {
  const Instruction& instruction = *op.instruction;
  const Blueprint& blueprint = *op.blueprint;
  std::uint32_t inherited = 0;
  if constexpr (!is_regular) {
    const Source& copied = sources_[instruction.reads.data()->reg.id()];
    inherited = std::bit_cast<std::uint32_t>(copied.tag) & blueprint.copied &
                -static_cast<std::uint32_t>(is_written(copied));
  }
  const Write* write = instruction.writes.data();
  blueprint.results.visit_padded([&](const Blueprint::Result& result) {
    const std::uint32_t tag = std::bit_cast<std::uint32_t>(result.tag) | inherited;
    visit((write++)->reg, result.register_mask,
          Source{first + result.node, result.latency, pass, std::bit_cast<Blueprint::Tag>(tag)});
  });
}

template <bool is_regular>
void GraphMaker::record_writes(const Op& op, std::uint32_t first, std::uint32_t pass) {
  if (!is_regular && has_odd_writes_) [[unlikely]]
    return record_odd_writes(op);
  visit_results<is_regular>(op, first, pass,
                            [&](const Register& reg, std::uint32_t mask, const Source& value) {
                              Source& source = sources_[masked_id(reg, mask)];
                              source.node = value.node;
                              source.latency = value.latency;
                              source.pass = value.pass;
                              if constexpr (!is_regular) source.tag = value.tag;
                            });
}

[[gnu::noinline]] void GraphMaker::record_odd_writes(const Op& op) {
  if (record_swap(*op.instruction)) return;
  const auto record = [&](const Register& reg, std::uint32_t mask, const Source& value) {
    const bool has_high = mask != 0 && has_high_byte(reg);
    if (has_high && (reg.high_byte || reg.bytes > 1)) high_byte_source(reg) = value;
    if (!has_high || !reg.high_byte) sources_[masked_id(reg, mask)] = value;
  };
  visit_results<false>(op, own_nodes(op), pass_, record);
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

template <bool is_regular>
void GraphMaker::connect_ops() {
  Tray<Edge>& edges = lowered_->edges;
  Node* const nodes = lowered_->nodes.data();
  Edge* edge = edges.room_for(room_);
  const auto aside = [&](auto connect) {
    edges.end_at(edge);
    connect();
    edge = edges.room_for(room_);
  };
  const std::uint32_t pass = pass_;
  const std::uint32_t first_pass = first_pass_;
  for (const Op& op : lowered_->ops) {
    std::uint32_t first = op.first_node;
    if (op.stack_sync) [[unlikely]] {
      aside([&] { connect_sync(op); });
      ++first;
    }
    const Read* const reads = op.instruction->reads.data();
    sources_[Register().id()] = {first, 0, pass};
    op.blueprint->inputs.visit_padded<2>([&](const BlueprintInput& input) {
      const Register reg = reads[input.read].reg;
      const Source& source = sources_[masked_id(reads[input.read].reg, input.register_mask)];
      if (!is_regular && (input.irregular & source.tag.marks) != 0) [[unlikely]]
        return aside([&] { connect_irregular(op, input); });
      const std::uint32_t exists = input.exists & (source.pass >= first_pass);
      const std::uint32_t to = first + input.node;
      const std::uint32_t named = std::bit_cast<std::uint32_t>(reg) & input.register_mask;
      edge->from = source.node + input.own_node;
      edge->to = to;
      edge->latency = source.latency + input.latency;
      edge->distance = pass - source.pass;
      edge->kind = input.kind;
      std::memcpy(static_cast<void*>(&edge->reg), &named, sizeof named);
      edge += exists;
      nodes[to].edge_count += exists;
    });
    record_writes<is_regular>(op, first, pass);
  }
  edges.end_at(edge);
}

[[gnu::noinline]] void GraphMaker::connect_sync(const Op& op) {
  // Its node comes just before the blueprint's.
  const Op before{op.instruction, op.timing, op.blueprint, 0, 0, op.first_node};
  connect_register(before, {.kind = DependenceKind::value},
                   {.reg = stack_pointer(lowered_->block->isa)});
  record_sync(op);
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
      const Node& earlier = lowered_->nodes[from];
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
  return lowered_->ops[lowered_->nodes[source.node].op];
}

std::uint32_t GraphMaker::index_of(const Op& op) const {
  return static_cast<std::uint32_t>(&op - lowered_->ops.data());
}

void GraphMaker::add(const Edge& edge) {
  lowered_->edges.push_back(edge);
  ++lowered_->nodes[edge.to].edge_count;
}

}  // namespace takt
