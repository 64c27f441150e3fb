#include "predict/loop_ceiling.h"

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

namespace takt {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

struct SoleCost {
  double hold = 0;     // For which it keeps all later instructions waiting.
  double latency = 0;  // From then until its last result.
};

SoleCost cost_alone(const Timing& timing, const Cpu& cpu) {
  if (timing.stall_per_count != 0) return {unbounded};
  float latency = timing.latency;
  for (const ResultTiming& result : timing.results) latency = std::max(latency, result.latency);
  SoleCost cost{std::max({timing.decoded_uops, timing.slots, 1}) + timing.stall,
                timing.load_latency + latency};
  const auto hold = [&](const Uops& uops) {
    for (const Uop& uop : uops) cost.hold += std::max(uop.cycles - 1, 0.0F);
  };
  hold(timing.uops);
  std::ranges::for_each(timing.alternatives, hold);
  if (timing.microcoded) {
    cost.hold += std::max(cpu.front_end.microcode_switch_from_cache,
                          cpu.front_end.microcode_switch_from_decoders);
  }
  return cost;
}

SoleCost worst_cost(Instruction& instruction, Isa isa, Model& model) {
  // The code before it then chooses its timing, as RISC-V's vsetvli does.
  if (instruction.timed_opcode != instruction.opcode) return {unbounded};
  const Cpu& cpu = model.cpu();
  SoleCost cost = cost_alone(model.timing(instruction, isa), cpu);
  if (instruction.has(Trait::vector)) {
    instruction.traits.add_if(!instruction.has(Trait::vex), Trait::dirty_upper_halves);
    instruction.traits.add(Trait::changes_encoding);
    const SoleCost other = cost_alone(model.timing(instruction, isa), cpu);
    cost = {std::max(cost.hold, other.hold), std::max(cost.latency, other.latency)};
  }
  cost.latency += std::max(instruction.forced_latency, 0);
  const FrontEnd& front_end = cpu.front_end;
  if (instruction.has(Trait::length_changing_prefix)) {
    cost.hold += front_end.length_changing_prefix_stall;
  }
  if (instruction.flow != Flow::next) {
    cost.hold += std::max({front_end.taken_branch_cycles, front_end.several_taken_branches_cycles,
                           front_end.call_cycles, front_end.slow_target_cycles});
  }
  return cost;
}

// Only on the stack does the code itself show that two accesses cannot overlap in part.
bool is_stack_word(const MemoryAccess& access, Isa isa) {
  const Address& address = access.address;
  return address.base.id() == stack_pointer(isa).id() && !address.index &&
         access.bytes == isa->pointer_bytes && address.offset % isa->pointer_bytes == 0;
}

// On a core that starts one instruction at a time, in order, and is empty before and after.
double cycles_in_order(Block& block, Model& model) {
  const MemoryPipeline& memory = model.cpu().memory;
  std::array<float, Register::id_count> ready{};
  double now = 0;
  double end = 0;
  double stored = 0;    // When a word of the stack can be loaded.
  double in_cache = 0;  // When anything can.
  for (Instruction& instruction : block.instructions) {
    SoleCost cost = worst_cost(instruction, block.isa, model);
    for (const Read& read : instruction.reads) now = std::max<double>(now, ready[read.reg.id()]);
    bool stores_odd = false;
    for (const MemoryAccess& access : instruction.accesses) {
      const bool is_word = is_stack_word(access, block.isa);
      if (access.loads) now = std::max(now, is_word ? stored : in_cache);
      stores_odd |= access.stores && !is_word;
      // Only by its offset from a mask can a store be known to cross a page each time.
      if (access.stores && (access.address.offset & (access.bytes - 1)) != 0) {
        cost.hold += memory.page_split_store_cycles;
      }
    }
    // A result may wait for the register's old value.
    for (const Write& write : instruction.writes) {
      now = std::max<double>(now, ready[write.reg.id()]);
    }
    now += cost.hold;
    const double done = now + cost.latency - 1;
    for (const Write& write : instruction.writes) {
      const bool is_step = write.role == Write::Role::address && instruction.has(Trait::stack);
      ready[write.reg.id()] = static_cast<float>(is_step ? now : done);
    }
    if (instruction.has(Trait::store)) {
      in_cache = std::max(in_cache, done + 1 + memory.failed_forwarding_latency);
      stored = std::max(stored, stores_odd ? in_cache : done + 1);
    }
    end = std::max({end, now, done, in_cache});
  }
  return end;
}

}  // namespace

bool LoopCeiling::is_below(const Body& loop, double cycles) {
  const Conditions& conditions = predictor_.assumptions().conditions;
  const bool can_miss = !conditions.data.elsewhere.value.is_l1() ||
                        !conditions.data.places.empty() || !conditions.branches.places.empty() ||
                        !conditions.calls.places.empty();
  limit_ = cycles;
  return !can_miss && !loop.blocks.empty() && loop.is_loop && longest_way(loop, 0) < cycles;
}

double LoopCeiling::longest_way(const Body& body, int depth) {
  if (body.has_inner_loops) return unbounded;
  std::vector<double> starts(body.blocks.size());
  double longest = 0;
  for (std::size_t index = 0; index < starts.size(); ++index) {
    const BasicBlock& block = body.blocks[index];
    block_.instructions.clear();
    code_.decode(body.entry.at(block.address), block.end, block_.instructions);
    code_.finish(block_);
    double end = starts[index] + cycles_in_order(block_, predictor_.model());
    Callees callees;
    if (block.has_call) callees = code_.callees_in(body.entry.at(block.address), block.end);
    if (block.successors.empty() && block.flow != Flow::next && block.flow != Flow::ret &&
        block.flow != Flow::trap) {
      const auto function = code_.function_at(body.entry.at(block.last));
      for (const Call& tail : entries_between(function->calls, block.last, block.end)) {
        callees.push_back(tail.callee);
      }
    }
    for (const Callee& callee : callees) {
      if (end < limit_) end += callee_cycles(callee, depth);
    }
    if (end >= limit_) return unbounded;
    for (const BlockIndex to : block.successors) starts[to] = std::max(starts[to], end);
    longest = std::max(longest, end);
  }
  return longest;
}

double LoopCeiling::callee_cycles(const Callee& callee, int depth) {
  constexpr double stub_cycles = 16;  // A load and a jump, and a little arithmetic.
  if (!callee.entry || !callee.returns) return 0;
  return (callee.stub ? stub_cycles : 0) +
         (code_.has_loops(*callee.entry) ? 0 : function_cycles(*callee.entry, depth + 1));
}

double LoopCeiling::function_cycles(CodeAddress entry, int depth) {
  constexpr int deepest = 8;
  constexpr double worth_retrying = 1.5;
  if (depth > deepest) return unbounded;
  Known& known = functions_.try_emplace(entry, unbounded, 0).first->second;
  if (known.cycles != unbounded || limit_ <= worth_retrying * known.limit) return known.cycles;
  known.limit = limit_;  // So a way that leads back here is unbounded.
  const auto function = code_.graph_at(entry);
  const BlockIndex first = block_at(function->tree->graph(), entry.address);
  // A cold part jumps into the middle of its function.
  if (first == no_block || function->entry != entry) return unbounded;
  return known.cycles = longest_way(function->tree->body_from(first), depth);
}

}  // namespace takt
