// Runs three iterations of each loop of a nest on made-up values, and skips the rest.
#include "flow/nest_streams.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <ranges>
#include <utility>

#include "flow/evaluator.h"
#include "flow/paths.h"

namespace takt {
namespace {

constexpr std::size_t deepest_nest = 4;
constexpr std::size_t most_nest_instructions = 1500;
constexpr std::size_t most_related_streams = 64;

// One way round a loop, on which the loop within it comes between two parts.
struct NestLevel {
  LoopIndex loop = no_loop;
  std::vector<const Instruction*> before;
  std::vector<const Instruction*> after;
  std::vector<bool> in_sibling;  // Of `before`: it is in another inner loop.

  std::optional<std::int64_t> count;  // That its exit's comparison gave last.
  bool count_is_fixed = true;
  // By stream: the address in its second and third iteration, with all other loops at their first.
  std::array<std::vector<std::int64_t>, 2> addresses;
};

// The n for which n * step is `distance`, where products wrap.
std::optional<std::int64_t> steps_in(std::uint64_t distance, std::uint64_t step) {
  if (step == 0) return std::nullopt;
  if (constant_step(static_cast<std::int64_t>(step))) {
    return address_difference(static_cast<std::int64_t>(distance), 0) /
           static_cast<std::int64_t>(step);
  }
  const int zeros = std::countr_zero(step);
  if (std::countr_zero(distance) < zeros) return std::nullopt;
  // Newton's method doubles the right bits of an odd number's inverse.
  const std::uint64_t odd = step >> zeros;
  std::uint64_t inverse = odd;
  for (int round = 0; round < 5; ++round) inverse *= 2 - odd * inverse;
  return static_cast<std::int64_t>(distance * inverse) >> zeros;
}

class NestRunner {
 public:
  NestRunner(Outline& outline, const Block& path, const StreamSet& set)
      : outline_(outline),
        path_(path),
        set_(set),
        evaluator_(path.isa, Interpreter::Follows::products) {}

  std::vector<NestLevel> levels;     // The innermost first.
  std::vector<std::int64_t> starts;  // By stream, with every loop at its first iteration.
  std::vector<std::int64_t>
      earlier;  // Where earlier loops started, in the parent's second iteration.

  void run(LoopIndex loop, const Conditions& conditions) {
    const LoopTree& tree = outline_.tree();
    NestLevel& own = levels.emplace_back(NestLevel{loop});
    for (const Instruction& instruction : path_.instructions) own.before.push_back(&instruction);
    while (levels.size() < deepest_nest && add_parent(conditions)) {
    }

    evaluator_.restart();
    lead_in(tree.loops()[levels.back().loop].header);
    evaluator_.enter(Evaluator::Phase::runs);
    run_loop(levels.size() - 1, &starts, true);
  }

 private:
  bool add_parent(const Conditions& conditions) {
    const LoopTree& tree = outline_.tree();
    const LoopIndex inner = levels.back().loop;
    NestLevel level{tree.loops()[inner].parent};
    if (level.loop == no_loop) return false;
    const std::uint64_t through = outline_.block(tree.loops()[inner].header).address;
    const Body& body = outline_.body_of(level.loop);
    bool has_passed = false;
    const Paths found = find_paths(body, conditions, through, true);
    for (const BlockIndex in_body : found.paths.front()) {
      const BlockIndex block = block_at(tree.graph(), body.blocks[in_body].address);
      has_passed |= tree.holds(inner, block);
      if (tree.holds(inner, block)) continue;
      instructions_ += outline_.block(block).instructions;
      if (instructions_ > most_nest_instructions) return false;
      for (const Instruction& instruction : outline_.instructions(block)) {
        (has_passed ? level.after : level.before).push_back(&instruction);
      }
      level.in_sibling.resize(level.before.size(), tree.loop_of(block) != level.loop);
    }
    if (has_passed) levels.push_back(std::move(level));
    return has_passed;
  }

  // From the end of the last loop before it, whose one iteration would make up false constants.
  void lead_in(BlockIndex header) {
    constexpr std::size_t most_instructions = 200;
    const LoopTree& tree = outline_.tree();
    const std::vector<BlockIndex> way = tree.path_to(header);
    std::size_t first = way.size();
    for (std::size_t count = 0; first > 0 && count < most_instructions; --first) {
      const LoopIndex loop = tree.loop_of(way[first - 1]);
      if (loop != no_loop && !tree.holds(loop, header)) break;
      count += outline_.block(way[first - 1]).instructions;
      if (loop == no_loop || tree.loops()[loop].header != way[first - 1]) continue;
      --first;  // What comes before an outer loop holds only in its first iteration.
      break;
    }
    for (const BlockIndex block : std::span(way).subspan(first)) {
      for (const Instruction& instruction : outline_.instructions(block))
        evaluator_.execute_alone(instruction);
    }
  }

  std::int64_t address_of(const Instruction& instruction) {
    return static_cast<std::int64_t>(
        evaluator_.values().address_of(instruction.accesses.front()).bits);
  }

  // Gives what each comparison on the way found.
  SmallVector<std::uint64_t, 4> run_iteration(std::size_t depth, std::vector<std::int64_t>* record,
                                              bool is_first) {
    NestLevel& level = levels[depth];
    SmallVector<std::uint64_t, 4> differences;
    const auto step = [&](const Instruction& instruction) {
      if (instruction.flow == Flow::conditional_jump) {
        const auto found = evaluator_.values().comparison_for(instruction);
        differences.push_back(found && !found->has(Value::loaded) ? found->a.bits - found->b.bits
                                                                  : 0);
      }
      evaluator_.execute_alone(instruction);
    };
    if (depth == 0 && record != nullptr) record->resize(set_.streams.size());
    std::size_t stream = 0;
    for (std::size_t i = 0; i < level.before.size(); ++i) {
      const Instruction& instruction = *level.before[i];
      // Streams are in the order of their first instructions.
      for (; depth == 0 && record != nullptr && stream < record->size() &&
             set_.streams[stream].instructions.front() == i;
           ++stream) {
        (*record)[stream] = address_of(instruction);
      }
      if (depth == 1 && record == level.addresses.data() && level.in_sibling[i] &&
          !instruction.accesses.empty()) {
        earlier.push_back(address_of(instruction));
      }
      step(instruction);
    }
    if (depth != 0) run_loop(depth - 1, record, is_first);
    for (const Instruction* instruction : level.after) step(*instruction);
    return differences;
  }

  // `record` gets the addresses of its first iteration. `is_first`: so it is of all loops around
  // it.
  void run_loop(std::size_t depth, std::vector<std::int64_t>* record, bool is_first) {
    NestLevel& level = levels[depth];
    auto previous = run_iteration(depth, record, is_first);
    if (is_first) previous = run_iteration(depth, level.addresses.data(), false);
    const Interpreter before = evaluator_.values();
    const auto last = run_iteration(depth, is_first ? &level.addresses[1] : nullptr, false);

    std::optional<std::int64_t> rest;
    for (std::size_t i = last.size(); !rest && i-- > 0;)
      rest = steps_in(-last[i], last[i] - previous[i]);
    const std::int64_t done = is_first ? 3 : 2;
    const bool is_constant = rest && constant_step(*rest) && *rest + done > 1;
    level.count_is_fixed &= is_constant && level.count.value_or(*rest + done) == *rest + done;
    if (is_constant) level.count = *rest + done;
    evaluator_.values().extrapolate(before, rest.value_or(Interpreter::made_up(level.loop)));
  }

  Outline& outline_;
  const Block& path_;
  const StreamSet& set_;
  Evaluator evaluator_;
  std::size_t instructions_ = path_.instructions.size();
};

// Finds the shifts from `level` on that leave little of `distance`, the nearest first.
bool find_shifts(std::span<const std::int64_t> steps, std::size_t level, std::int64_t distance,
                 Stream& stream) {
  if (level == steps.size()) return std::abs(distance) <= neighbourhood_bytes;
  const bool is_fine =
      std::abs(steps[level]) < 64 || stream.steps[level].kind == Step::Kind::scattered;
  for (int tried = 0; tried <= (is_fine ? 0 : 2 * farthest_shift); ++tried) {
    const int shift = tried % 2 == 0 ? -tried / 2 : (tried + 1) / 2;
    stream.steps[level].shift = shift;
    if (find_shifts(steps, level + 1, address_difference(distance, shift * steps[level]), stream))
      return true;
  }
  stream.steps[level].shift = 0;
  return false;
}

void relate_streams(const NestRunner& runner, StreamSet& set) {
  const auto raw_steps = [&](std::size_t stream) {
    SmallVector<std::int64_t, deepest_nest> steps;
    for (const NestLevel& level : runner.levels) {
      steps.push_back(address_difference(level.addresses[0][stream], runner.starts[stream]));
    }
    return steps;
  };
  for (std::size_t i = 0; i < std::min(set.streams.size(), most_related_streams); ++i) {
    Stream& stream = set.streams[i];
    const auto steps = raw_steps(i);
    for (std::size_t other = 0; other < i && stream.array == i; ++other) {
      if (set.streams[other].array != other || raw_steps(other) != steps) continue;
      const std::int64_t distance = address_difference(runner.starts[i], runner.starts[other]);
      if (find_shifts({steps.data(), steps.size()}, 0, distance, stream)) stream.array = other;
    }
    stream.revisits = std::ranges::any_of(runner.earlier, [&](std::int64_t address) {
      return std::abs(address_difference(address, runner.levels[1].addresses[0][i])) <=
             neighbourhood_bytes;
    });
  }
}

}  // namespace

void add_outer_loops(Outline& outline, CodeAddress header, const Block& path,
                     const Conditions& conditions, StreamSet& set) {
  const LoopIndex loop = outline.tree().loop_at(header.address);
  if (set.streams.empty() || loop == no_loop || outline.tree().loops()[loop].parent == no_loop)
    return;
  NestRunner runner(outline, path, set);
  runner.run(loop, conditions);
  if (runner.levels.size() == 1) return;

  set.loops.clear();
  for (const NestLevel& level : runner.levels) {
    const CodeAddress place = outline.tree().place_of(level.loop);
    StreamLoop& added = set.loops.emplace_back(
        StreamLoop{.elements = outline.shape_of(level.loop).elements, .header = place.address});
    const Condition<double>& given = conditions.trips.at(place);
    if (conditions.trips.places.contains(place)) {
      added.trips = std::max(given.value, 1.0);
    } else if (level.count_is_fixed) {
      added.trips = level.count;
      added.is_fixed = true;
    } else if (given.origin >= ConditionOrigin::option) {
      added.trips = std::max(given.value / added.elements, 1.0);
    }
    for (std::size_t i = 0; i < set.streams.size(); ++i) {
      auto& steps = set.streams[i].steps;
      const Step step = step_of({runner.starts[i], level.addresses[0][i], level.addresses[1][i]});
      if (set.loops.size() > 1) {
        steps.push_back(step);
      } else if (!steps.front().is_known() && step.moves() && step.kind != Step::Kind::scattered) {
        steps.front() = step;  // The code before the loop has shown what a register holds.
      }
    }
  }
  relate_streams(runner, set);
}

}  // namespace takt
