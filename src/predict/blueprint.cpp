#include "predict/blueprint.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

namespace takt {
namespace {

std::uint8_t queue_entries(const MemoryAccess& access, int widest) {
  if (widest == 0 || access.bytes <= widest || !access.contiguous) return 1;
  return std::min((access.bytes + widest - 1) / widest, 32);
}

constexpr Blueprint::Marks domain_marks = 0xfffc;
constexpr Blueprint::Marks shared_mark = 0x8000;  // Of the domains that have none of their own.

Blueprint::Marks mark_of(std::uint8_t domain) {
  return domain == 0 ? 0 : static_cast<Blueprint::Marks>(2 << std::min<int>(domain, 14));
}

class BlueprintMaker {
 public:
  BlueprintMaker(const Cpu& cpu, const Instruction& instruction, const Timing& timing,
                 const Timing& operation, Context context)
      : cpu_(cpu),
        instruction_(instruction),
        timing_(timing),
        operation_(operation),
        context_(context),
        is_forced_(instruction.forced_latency >= 0) {}

  Blueprint make() && {
    fill_op();
    add_stages();
    const bool copies =
        timing_.eliminated && instruction_.has(Trait::move) && !instruction_.reads.empty();
    if (copies)
      blueprint_.copied = std::bit_cast<std::uint32_t>(Blueprint::Tag{0, UINT8_MAX, UINT16_MAX});
    for (const Write& write : instruction_.writes) {
      Blueprint::Result result = result_of(write);
      result.tag.write = static_cast<std::uint8_t>(blueprint_.results.size());
      result.tag.domain = copies ? 0 : timing_.domain;
      result.tag.marks |= mark_of(result.tag.domain);
      blueprint_.results.push_back(result);
    }
    find_rarities();
    blueprint_.longest_list = static_cast<std::uint32_t>(
        std::max({blueprint_.nodes.size(), blueprint_.uops.size(), blueprint_.inputs.size()}));
    return std::move(blueprint_);
  }

 private:
  using Input = Blueprint::Input;

  bool front_end_makes(const Write& write) const {
    return write.role == Write::Role::address && instruction_.has(Trait::stack) &&
           cpu_.renamer.stack_engine;
  }

  void fill_op() {
    Op& op = blueprint_.op;
    op.timing = &timing_;
    op.decoded_uops = static_cast<std::uint16_t>(timing_.decoded_uops);
    op.slots = static_cast<std::uint16_t>(timing_.slots);
    op.stall = timing_.stall;
    for (const MemoryAccess& access : instruction_.accesses) {
      if (access.loads) op.loads += queue_entries(access, cpu_.memory.load_bytes);
      if (access.stores) op.stores += queue_entries(access, cpu_.memory.store_bytes);
    }
    for (const Write& write : instruction_.writes) {
      if (timing_.eliminated || front_end_makes(write)) continue;
      const RegisterFile file = write.reg.file;
      if (file == RegisterFile::integer) ++op.integer_results;
      if (file == RegisterFile::vector || file == RegisterFile::floating) ++op.vector_results;
    }
  }

  void find_rarities() {
    using enum Blueprint::Rarity;
    const Traits traits = instruction_.traits;
    const bool loads_operand =
        traits.has(Trait::load) && !traits.has_any({Trait::transfer, Trait::vector});
    const auto is_floating = [](const Write& write) {
      return write.reg.file == RegisterFile::floating;
    };
    auto& rarities = blueprint_.rarities;
    rarities.add_if(!timing_.alternatives.empty(), alternatives);
    rarities.add_if(is_forced_, forced_latency);
    rarities.add_if(std::ranges::any_of(blueprint_.inputs, &Input::irregular), irregular_input);
    rarities.add_if(traits.has(Trait::vex) || loads_operand || timing_.stall_per_count != 0,
                    situation);
    rarities.add_if(instruction_.reads.size() == 2 && instruction_.writes.size() == 2 &&
                        std::ranges::all_of(instruction_.writes, is_floating),
                    swap);
  }

  // A forced latency is that of the whole instruction.
  float load_latency() const { return is_forced_ ? 0 : timing_.load_latency; }

  float operation_latency() const {
    if (is_forced_) return static_cast<float>(instruction_.forced_latency);
    float latency = timing_.latency;
    for (const ResultTiming& result : timing_.results) latency = std::max(latency, result.latency);
    return latency;
  }

  float result_latency(const Write& write) const {
    if (is_forced_) return operation_latency();
    const auto own = std::ranges::find(timing_.results, write.operand, &ResultTiming::operand);
    return own != timing_.results.end() ? own->latency : timing_.latency;
  }

  void choose_alternative() {
    if (context_.alternative != Context::undecided) {
      alternative_ = timing_.alternatives[context_.alternative];
      return;
    }
    if (!context_.even_ports) return;
    for (const Uops& alternative : timing_.alternatives) {
      for (Uop uop : alternative) {
        uop.cycles /= static_cast<float>(timing_.alternatives.size());
        alternative_.push_back(uop);
      }
    }
  }

  EnumSet<Stage> find_stages() const {
    const Op& op = blueprint_.op;
    EnumSet<Stage> stages;
    for (const Uop& uop : timing_.uops) stages.add(uop.stage);
    for (const Uop& uop : alternative_) stages.add(uop.stage);
    stages.add_if(op.loads != 0, Stage::load);
    if (op.stores != 0) stages.add({Stage::store_address, Stage::store_data});

    bool has_result = false;
    for (const Write& write : instruction_.writes) {
      has_result |= write.role == Write::Role::result;
      stages.add_if(write.role == Write::Role::address && !front_end_makes(write),
                    Stage::writeback);
    }
    // A plain load gives its result itself, and a plain store takes its value itself.
    const bool plain_load =
        stages.has(Stage::load) && op.stores == 0 && !timing_.false_dependence &&
        std::ranges::all_of(instruction_.reads,
                            [](const Read& read) { return read.role == Read::Role::address; });
    const bool plain_store = op.stores != 0 && op.loads == 0 && !has_result;
    stages.add_if(context_.pair == Context::Pair::leads || (!plain_load && !plain_store),
                  Stage::compute);
    return stages;
  }

  void add_stages() {
    choose_alternative();
    const EnumSet<Stage> stages = find_stages();
    const bool computes = stages.has(Stage::compute);
    const float latency = operation_latency();
    if (stages.has(Stage::load)) add_load(computes ? 0 : latency);
    if (computes) {
      compute_ = add_stage(Stage::compute, latency);
      if (stages.has(Stage::load)) {
        wait_for_own(loaded_.node, loaded_.latency);
      } else if (!stages.has(Stage::store_address)) {
        wait_for_address();
      }
      wait_for_operands();
    }
    if (stages.has(Stage::store_address)) {
      blueprint_.store_address = add_stage(Stage::store_address, 1);
      wait_for_address();
    }
    if (stages.has(Stage::store_data)) {
      blueprint_.store_data = add_stage(Stage::store_data, is_forced_ && !computes ? latency : 1);
      computes ? wait_for_own(compute_, latency) : wait_for_operands();
      if (context_.blocks_a_load) {
        wait_for({.irregular = Blueprint::any_value, .from = Input::From::older_ops});
      }
    }
    if (stages.has(Stage::writeback)) {
      writeback_ = add_stage(Stage::writeback, timing_.writeback_latency);
      wait_for_address();
    }
  }

  // A value from a store has a node of its own, since it can arrive sooner than a load takes.
  void add_load(float rest) {
    blueprint_.load = add_stage(Stage::load, load_latency() + rest);
    loaded_ = {.node = blueprint_.load, .latency = load_latency()};
    wait_for_address();
    if (!context_.reads_a_store) return;
    loaded_ = {.node = add_node(Stage::load, rest, blueprint_.uops.size())};
    wait_for({.latency = load_latency(),
              .irregular = Blueprint::any_value,
              .from = Input::From::stores,
              .own_node = blueprint_.load});
  }

  std::uint8_t add_node(Stage stage, float latency, std::size_t first_uop) {
    blueprint_.nodes.push_back(
        {.stage = stage,
         .latency = latency,
         .first_uop = static_cast<std::uint32_t>(first_uop),
         .uop_count = static_cast<std::uint32_t>(blueprint_.uops.size() - first_uop)});
    return static_cast<std::uint8_t>(blueprint_.nodes.size() - 1);
  }

  // A fused pair executes as its first instruction, on the ports of whichever the rule names.
  std::uint8_t add_stage(Stage stage, float latency) {
    const std::size_t first = blueprint_.uops.size();
    const auto add_uops = [&](const Uops& uops) {
      for (const Uop& uop : uops) {
        if (uop.stage == stage && uop.ports != 0) blueprint_.uops.push_back(uop);
      }
    };
    if (stage != Stage::compute) {
      add_uops(timing_.uops);
    } else if (context_.pair != Context::Pair::after_first &&
               context_.pair != Context::Pair::after_second) {
      add_uops(operation_.uops);
    }
    add_uops(alternative_);
    return add_node(stage, latency, first);
  }

  // These give the latest node its inputs.
  void wait_for(Input input) {
    input.node = static_cast<std::uint8_t>(blueprint_.nodes.size() - 1);
    input.exists = 1;
    blueprint_.inputs.push_back(input);
  }

  void wait_for_own(std::uint32_t node, float latency) {
    wait_for({.latency = latency, .own_node = static_cast<std::uint8_t>(node)});
  }

  void wait_for_read(const Read& read, DependenceKind kind) {
    if (!read.reg) return;
    Input input{.register_mask = Blueprint::whole_register,
                .read = static_cast<std::uint8_t>(&read - instruction_.reads.data()),
                .kind = kind};
    if (read.role == Read::Role::address) {
      if (cpu_.memory.pointer_chase_latency != 0) input.irregular = Blueprint::loaded_value;
    } else {
      if (timing_.domain != 0 && cpu_.back_end.bypass_delay != 0) {
        input.irregular = (domain_marks & ~mark_of(timing_.domain)) | shared_mark;
      }
      const bool is_late =
          std::ranges::count(timing_.late_reads, read.operand, &LateRead::operand) != 0;
      if (is_late || context_.pair == Context::Pair::after_second)
        input.irregular = Blueprint::any_value;
    }
    if (context_.is_irregular) input.irregular = Blueprint::any_value;
    wait_for(input);
  }

  void wait_for_address() {
    for (const Read& read : instruction_.reads) {
      if (read.role == Read::Role::address) wait_for_read(read, DependenceKind::value);
    }
  }

  void wait_for_operands() {
    for (const Read& read : instruction_.reads) {
      const bool is_flag = read.reg.file == RegisterFile::flags;
      // Flags that merely may be kept, as by a shift of 0, do not hold the result back.
      if (is_flag && (!context_.tracks_flags || read.role == Read::Role::merge)) continue;
      if (read.role == Read::Role::merge) {
        wait_for_read(read, DependenceKind::merge);
      } else if (read.role == Read::Role::data && (is_flag || !timing_.independent)) {
        wait_for_read(read, DependenceKind::value);
      }
    }
    for (std::size_t i = 0; timing_.false_dependence && i < instruction_.writes.size(); ++i) {
      const Write& write = instruction_.writes[i];
      if (write.role != Write::Role::result || write.reg.file == RegisterFile::flags) continue;
      wait_for({.irregular = Blueprint::any_value,
                .from = Input::From::old_result,
                .write = static_cast<std::uint8_t>(i),
                .kind = DependenceKind::false_dependence});
    }
  }

  Blueprint::Result result_of(const Write& write) const {
    if (front_end_makes(write)) return {};
    Blueprint::Result result{compute_, result_latency(write), Blueprint::whole_register};
    if (write.role == Write::Role::address) {
      return {writeback_, timing_.writeback_latency, Blueprint::whole_register};
    }
    if (compute_ == Blueprint::absent) {
      result.latency += loaded_.latency;
      result.node = loaded_.node;
    } else if (context_.pair == Context::Pair::after_first) {
      result.latency = 0;
    }
    if (blueprint_.op.loads != 0 && instruction_.has(Trait::transfer)) {
      result.tag.marks |= Blueprint::loaded_value;
    }
    return result;
  }

  const Cpu& cpu_;
  const Instruction& instruction_;
  const Timing& timing_;
  const Timing& operation_;
  Context context_;
  bool is_forced_;
  Uops alternative_;
  Blueprint::Result loaded_;
  std::uint8_t compute_ = Blueprint::absent;
  std::uint8_t writeback_ = Blueprint::absent;
  Blueprint blueprint_;
};

// Sixteen bytes of a list's reads or writes, with no more of each register than its file.
template <typename Words, std::size_t start, typename Use, std::size_t N>
[[gnu::always_inline]] inline Words outline(const InlineList<Use, N>& uses) {
  static_assert(start + sizeof(Words) <= N * sizeof(Use));
  static constexpr auto mask = [] {
    constexpr Use kept{{RegisterFile{UINT8_MAX}}, typename Use::Role{UINT8_MAX}, UINT8_MAX};
    const auto one = std::bit_cast<std::array<std::uint8_t, sizeof(Use)>>(kept);
    std::array<std::uint8_t, sizeof(Words)> all{};
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = one[(start + i) % sizeof(Use)];
    return all;
  }();
  Words words;
  std::memcpy(&words, reinterpret_cast<const char*>(uses.data()) + start, sizeof words);
  return words & std::bit_cast<Words>(mask);
}

[[gnu::noinline]] Blueprint make_blueprint(const Cpu& cpu, const Instruction& instruction,
                                           const Timing& timing, const Timing& operation,
                                           Context context) {
  return BlueprintMaker(cpu, instruction, timing, operation, context).make();
}

}  // namespace

Blueprints& Blueprints::of(Model& model) {
  std::shared_ptr<void>& blueprints = model.attachment();
  if (!blueprints) blueprints = std::make_shared<Blueprints>();
  return *static_cast<Blueprints*>(blueprints.get());
}

// All that a BlueprintMaker reads. Many forms share a timing, and then mostly a blueprint.
Blueprints::Key Blueprints::key_of(const Instruction& instruction, const Timing& timing,
                                   const Timing& operation, Context context) {
  const MemoryAccess& access = *instruction.accesses.data();
  const std::uint64_t kind = access.loads + 2 * access.stores + 4 * access.contiguous;
  const std::uint64_t numbers = static_cast<std::uint32_t>(instruction.forced_latency) +
                                ((kind + 8 * std::uint64_t{access.bytes}) << 32);
  constexpr Traits read_traits{Trait::load,     Trait::stack,  Trait::move,
                               Trait::transfer, Trait::vector, Trait::vex};
  const auto& reads = instruction.reads;
  const auto& writes = instruction.writes;
  return {
      Words{reinterpret_cast<std::uintptr_t>(&timing), numbers},
      Words{reinterpret_cast<std::uintptr_t>(&operation), std::bit_cast<std::uint64_t>(context)},
      outline<Words, 0>(reads),
      outline<Words, 16>(reads),
      outline<Words, 0>(writes),
      Words{outline<Words, 20>(reads)[1], outline<Words, 8>(writes)[1]},
      Words{instruction.traits.bits() & read_traits.bits(), 0}};
}

const Blueprints::Entry*& Blueprints::slot_of(const Key& key) {
  const Words sum = key[0] + key[1] + key[2] + key[4];
  const std::uint64_t mixed = sum[0] + sum[1];
  const std::uint64_t hash = (mixed ^ mixed >> 29) * 0x9e3779b97f4a7c15;
  for (std::size_t index = hash >> 40;; ++index) {
    const Entry*& entry = slots_[index & (slots_.size() - 1)];
    if (entry == nullptr) return entry;
    Words difference{};
#pragma GCC unroll 7
    for (std::size_t i = 0; i < key.size(); ++i) difference |= entry->key[i] ^ key[i];
    if ((difference[0] | difference[1]) == 0) return entry;
  }
}

const Blueprint& Blueprints::find(const Cpu& cpu, const Instruction& instruction,
                                  const Timing& timing, const Timing& operation, Context context) {
  if (!instruction.reads.is_short() || !instruction.writes.is_short() ||
      !instruction.accesses.is_short()) [[unlikely]] {
    return *unlisted_.emplace_back(
        std::make_unique<Blueprint>(make_blueprint(cpu, instruction, timing, operation, context)));
  }
  const Key key = key_of(instruction, timing, operation, context);
  if (const Entry* known = slot_of(key)) [[likely]]
    return known->blueprint;
  return add(key_of(instruction, timing, operation, context),
             make_blueprint(cpu, instruction, timing, operation, context));
}

[[gnu::noinline]] const Blueprint& Blueprints::add(const Key& key, Blueprint blueprint) {
  entries_.push_back({key, std::move(blueprint)});
  if (8 * entries_.size() > slots_.size()) {
    slots_.assign(4 * slots_.size(), nullptr);
    for (const Entry& entry : entries_) slot_of(entry.key) = &entry;
  }
  return (slot_of(key) = &entries_.back())->blueprint;
}

}  // namespace takt
