#include <algorithm>
#include <bit>
#include <functional>

#include "explain/advice/advisers.h"
#include "explain/experiment.h"

namespace takt {
namespace {

// Leaves an op one uop for each of its stages, and one cycle for its own work.
void simplify(Experiment& experiment, const std::vector<bool>& chosen, const Timing& plain) {
  LoweredBlock& block = experiment.block;
  experiment.remove_uops([&](const Node& node, const Uop& uop) {
    const auto freedom = [](const Uop& other) { return std::popcount(other.ports); };
    const std::span<const Uop> uops = block.uops_of(node);
    return chosen[node.op] && &uop != &*std::ranges::max_element(uops, {}, freedom);
  });
  for (Node& node : block.nodes) {
    if (!chosen[node.op]) continue;
    if (node.uop_count != 0) block.uops[node.first_uop].cycles = 1;
    if (node.stage == Stage::compute) node.latency = std::min(node.latency, 1.0F);
    Op& op = block.ops[node.op];
    op.timing = &plain;
    op.slots = op.decoded_uops = 1;
    op.stall = 0;
  }
  for (Edge& edge : block.edges) {
    const Node& from = block.nodes[edge.from];
    if (chosen[from.op] && from.stage == Stage::compute)
      edge.latency = std::min(edge.latency, 1.0F);
  }
}

advice::Microcode::Replacement usual_replacement(const Instruction& instruction) {
  using enum advice::Microcode::Replacement;
  if (instruction.operation == Operation::count_down) return decrement_and_jump;
  if (instruction.has(Trait::gather)) return instruction.has(Trait::store) ? stores : loads;
  if (instruction.has(Trait::repeated)) return moves;
  if (instruction.traits.has_all({Trait::masked, Trait::store})) return blend_and_store;
  return instruction.operation == Operation::reduce ? shuffle_and_add : any;
}

// Whether simpler instructions can do its work. None can do that of rdrand or rdtsc.
bool is_replaceable(const Instruction& instruction) {
  return !instruction.traits.has_any({Trait::repeated, Trait::barrier, Trait::atomic}) &&
         !divides(instruction) && instruction.operation != Operation::read_state;
}

// A short copy or fill of a known size, or a store that microcode does lane by lane.
bool stalls_needlessly(const Op& op) {
  const Traits traits = op.instruction->traits;
  if (op.stall == 0 || !traits.has(Trait::store)) return false;
  return traits.has(Trait::masked) ||
         (op.situation.has(Trait::known_count) && !op.situation.has(Trait::long_count));
}

bool divides_by_constant(const Region& region, const Op& op) {
  const Elements& elements = op.instruction->elements;
  if (!divides(*op.instruction) || (elements.is_vector() && !elements.floating())) return false;
  const Register divisor = op.instruction->input(1).reg;
  const auto changes_it = [&](const Instruction& instruction) {
    return std::ranges::any_of(instruction.writes,
                               [&](const Write& write) { return write.reg.id() == divisor.id(); });
  };
  const auto keeps_it = [&](const Block& path) {
    return std::ranges::none_of(path.instructions, changes_it);
  };
  return divisor && !region.more_paths && keeps_it(region.block) &&
         std::ranges::all_of(region.other_paths, keeps_it);
}

// The gain if the ops that `picks` were as simple as any can be; nothing if it picks none.
std::optional<Advice> with_simplified(const Subject& subject, Predictor& predictor,
                                      const std::function<bool(const Op&)>& picks) {
  Advice advice{.instructions = subject.ops_where(picks), .at_most = true};
  if (advice.instructions.empty()) return {};
  std::vector<bool> chosen(subject.lowered.ops.size());
  for (const std::uint32_t index : advice.instructions) chosen[index] = true;
  const Timing plain;
  Experiment experiment(subject.lowered);
  simplify(experiment, chosen, plain);
  advice.cycles = predictor.predict(experiment.block).cycles;
  return advice;
}

}  // namespace

std::optional<Advice> replace_microcode(const Subject& subject, Predictor& predictor) {
  std::optional<Advice> advice = with_simplified(subject, predictor, [](const Op& op) {
    return (op.timing->microcoded && op.stall == 0 && is_replaceable(*op.instruction)) ||
           stalls_needlessly(op);
  });
  if (!advice) return {};
  const Op& first = subject.lowered.ops[advice->instructions.front()];
  advice->change = advice::Microcode{usual_replacement(*first.instruction)};
  return advice;
}

std::optional<Advice> avoid_division(const Subject& subject, Predictor& predictor) {
  std::optional<Advice> advice = with_simplified(
      subject, predictor, [&](const Op& op) { return divides_by_constant(subject.region, op); });
  if (!advice) return {};
  const Instruction& first = subject.region.block.instructions[advice->instructions.front()];
  advice->change = advice::ConstantDivisor{first.input(1).reg, first.elements.floating()};
  return advice;
}

}  // namespace takt
