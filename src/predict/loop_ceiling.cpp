#include "predict/loop_ceiling.h"

#include <algorithm>
#include <limits>
#include <vector>

namespace takt {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

// From its delivery until its last result, with nothing else in the core.
double cycles_alone(const Timing& timing, const Cpu& cpu) {
  if (timing.stall_per_count != 0) return unbounded;
  float latency = timing.latency;
  for (const ResultTiming& result : timing.results) latency = std::max(latency, result.latency);
  double cycles = std::max({timing.decoded_uops, timing.slots, 1}) + timing.stall;
  cycles += timing.load_latency + latency;
  const auto hold = [&](const Uops& uops) {
    for (const Uop& uop : uops) cycles += std::max(uop.cycles - 1, 0.0F);
  };
  hold(timing.uops);
  std::ranges::for_each(timing.alternatives, hold);
  if (timing.microcoded) {
    cycles += std::max(cpu.front_end.microcode_switch_from_cache,
                       cpu.front_end.microcode_switch_from_decoders);
  }
  return cycles;
}

// What its surroundings can add. A chain passes through a store once, however many loads read it.
double mishap_cycles(const Instruction& instruction, const Cpu& cpu) {
  const FrontEnd& front_end = cpu.front_end;
  double cycles = std::max(instruction.forced_latency, 0);
  if (instruction.has(Trait::store)) {
    cycles += std::max(cpu.memory.failed_forwarding_latency,
                       instruction.has(Trait::stack) ? 0 : cpu.memory.page_split_store_cycles);
  }
  if (instruction.has(Trait::length_changing_prefix)) {
    cycles += front_end.length_changing_prefix_stall;
  }
  if (instruction.flow != Flow::next) {
    cycles += std::max({front_end.taken_branch_cycles, front_end.several_taken_branches_cycles,
                        front_end.call_cycles, front_end.slow_target_cycles});
  }
  return cycles;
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
    double end = starts[index];
    for (Instruction& instruction : block_.instructions) end += instruction_cycles(instruction);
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
  const auto function = code_.function_at(entry);
  const BlockIndex first = block_at(function->tree->graph(), entry.address);
  // A cold part jumps into the middle of its function.
  if (first == no_block || function->entry != entry) return unbounded;
  return known.cycles = longest_way(function->tree->body_from(first), depth);
}

double LoopCeiling::instruction_cycles(Instruction& instruction) {
  // The code before it then chooses its timing, as RISC-V's vsetvli does.
  if (instruction.timed_opcode != instruction.opcode) return unbounded;
  Model& model = predictor_.model();
  const Cpu& cpu = model.cpu();
  double cycles = cycles_alone(model.timing(instruction, block_.isa), cpu);
  if (instruction.has(Trait::vector)) {
    instruction.traits.add_if(!instruction.has(Trait::vex), Trait::dirty_upper_halves);
    instruction.traits.add(Trait::changes_encoding);
    cycles = std::max(cycles, cycles_alone(model.timing(instruction, block_.isa), cpu));
  }
  return cycles + mishap_cycles(instruction, cpu);
}

}  // namespace takt
