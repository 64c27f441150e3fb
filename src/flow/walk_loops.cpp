// Counts the trips of a nest's loops, and lets a few stand for many.

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "flow/walk.h"

namespace takt {
namespace {

// Beyond this depth, loops whose counts are unknown are more often the cycles of a state machine.
constexpr int deepest_assumed = 4;
// Up to this many trips, a loop with several exits is left as often as its edges say.
constexpr double most_sampled_trips = 24;
constexpr double most_trips = 1e15;

}  // namespace

void Walk::move_to(Frame& frame, const Branch* branch, BlockIndex to) {
  const LoopTree& tree = frame.outline.tree();
  while (!frame.runs.empty() && !tree.holds(frame.runs.back().loop, to)) leave_loop(frame, *branch);
  const LoopIndex inside = frame.runs.empty() ? no_loop : frame.runs.back().loop;
  if (inside != no_loop && tree.loops()[inside].header == to) return next_trip(frame.runs.back());
  SmallVector<LoopIndex, 2> entered;
  for (LoopIndex loop = tree.loop_of(to); loop != inside; loop = tree.loops()[loop].parent) {
    entered.push_back(loop);
  }
  for (std::size_t i = entered.size(); i-- > 0;) enter_loop(frame, entered[i]);
}

void Walk::enter_loop(Frame& frame, LoopIndex loop) {
  Outline& outline = frame.outline;
  const CodeAddress header = outline.tree().place_of(loop);
  Run run{.loop = loop,
          .part = part_for(frame.inner_part(), TracePart::Kind::loop, header, outline, header),
          .first_step = steps_.size(),
          .branches_before = taken_branches_};
  const bool has_own = conditions_.trips.places.contains(header);
  auto [trips, origin] = conditions_.trips.at(header);

  int exits = 0;
  if (!conditions_.branches.places.empty()) {
    for (const auto& [from, to] : outline.exits_of(loop)) {
      const auto& given = conditions_.branches.at(header.at(outline.block(from).last));
      if (given.origin != ConditionOrigin::profile || to == no_block) continue;
      exits += given.value.frequency_of(outline.place_of(to)) > 0 ? 1 : 0;
    }
  }
  if (has_own ? exits > 1 && trips <= most_sampled_trips : exits > 0) {
    run.rule = Run::Rule::by_edges;
    origin = ConditionOrigin::profile;
    trips = 64 * most_sampled_trips;
  } else if (has_own) {
    run.rule = Run::Rule::given;
    if (exits > 1) run.exit_bias = trips / 2;
  } else {
    const Outline::Shape& shape = outline.shape_of(loop);
    int depth = 0;
    for (std::uint32_t part = run.part; part != 0; part = trace_.parts[part].parent) {
      depth += trace_.parts[part].kind == TracePart::Kind::loop ? 1 : 0;
    }
    const bool is_remainder = frame.vector_elements > shape.elements;
    if (is_remainder) trips = std::fmod(trips, frame.vector_elements);
    if (shape.elements > 1) trips = std::floor(trips / shape.elements);
    // With no counter, it is more often a retry or a `continue` than a pass over the data.
    if (origin == ConditionOrigin::assumed && !shape.is_leaf &&
        !stepping_parts_.contains(run.part)) {
      trips = 2;
    }
    if (shape.retries || depth > deepest_assumed) trips = 1;
    // A step shows in two trips.
    if (surveys_) trips = std::max(trips, 2.0);
  }
  trips = std::clamp(trips, 1.0, most_trips);
  const double fraction = trips > 8 * most_sampled_trips ? 0 : trips - std::floor(trips);
  run.wanted = static_cast<std::int64_t>(
      std::floor(trips) + static_cast<double>(draw(header, 2, std::array{1 - fraction, fraction})));
  trace_.parts[run.part].origin = origin;
  starts_.push_back({.part = run.part, .is_entry = true});
  frame.runs.push_back(std::move(run));
}

void Walk::leave_loop(Frame& frame, const Branch& branch) {
  const Run& run = frame.runs.back();
  const Loop& loop = frame.outline.tree().loops()[run.loop];
  TracePart& part = trace_.parts[run.part];
  part.exit_is_mispredicted = steps_[branch.step].miss_rate >= 0.5;
  if (run.rule == Run::Rule::assumed) {
    // The way to an exit at its top or in its middle is no whole trip.
    const auto& ways = frame.outline.block(branch.from).successors;
    const bool is_partial = std::ranges::count(ways, loop.header) == 0 &&
                            (branch.from == loop.header || run.trip == run.wanted + 1);
    if (is_partial && run.trip > 1) starts_[run.last_start].weight = 0;
    if (branch.decided != no_block && !frame.outline.tree().holds(run.loop, branch.decided)) {
      const bool is_own = run.count ? run.trip == *run.count : std::abs(run.trip - run.wanted) > 1;
      if ((is_own || run.trip == 1) && !branch.comparison->has(Value::supposed)) {
        part.origin = ConditionOrigin::proved;
      }
      const auto last = last_counts_.try_emplace(run.part, run.trip).first;
      if (std::exchange(last->second, run.trip) != run.trip && frame.runs.size() > 1) {
        frame.runs[frame.runs.size() - 2].inner_counts_vary = true;
      }
    }
    frame.vector_elements = frame.outline.shape_of(run.loop).elements;
  }
  frame.runs.pop_back();
}

void Walk::next_trip(Run& run) {
  ++run.trip;
  const std::size_t settling = options_.settling_instructions;
  const std::int64_t last = !run.count          ? run.wanted
                            : run.has_open_exit ? std::min(*run.count, run.wanted)
                                                : *run.count;
  if (run.sample && steps_.size() - run.sample->step >= settling / (has_drawn_ ? 1 : 2)) {
    const Sample& sample = *run.sample;
    const std::int64_t sampled = run.trip - sample.trip;
    // Where inner loops grow or shrink, the trips in the middle are the typical ones.
    const bool centres = run.inner_counts_vary && run.skipped == 0 && last - run.trip > 4 * sampled;
    const std::int64_t times =
        std::max<std::int64_t>(last - run.trip, 0) / sampled / (centres ? 2 : 1);
    evaluator_.values().extrapolate(sample.before, times);
    run.trip += times * sampled;
    run.skipped += times * sampled;
    run.tests.clear();
    if (!centres) {
      const double factor = 1 + static_cast<double>(std::exchange(run.skipped, 0)) / sampled;
      for (Step& step : std::span(steps_).subspan(sample.step)) step.weight *= factor;
      for (Start& start : std::span(starts_).subspan(sample.start)) start.weight *= factor;
      taken_branches_ += (taken_branches_ - run.sample_branches) * (factor - 1);
    }
    run.sample.reset();
  }
  if (run.exit_bias > 1 && run.rule == Run::Rule::given && run.trip + 1 >= run.wanted) {
    run.rule = Run::Rule::by_edges;
    run.wanted += static_cast<std::int64_t>(most_sampled_trips);
    run.sample.reset();
  }
  const bool is_due = run.skipped != 0 || last - run.trip >= 2;
  if (!run.sample && is_due && run.rule != Run::Rule::by_edges &&
      steps_.size() - run.first_step >= settling) {
    run.sample = Sample{evaluator_.values(), steps_.size(), starts_.size(), run.trip};
    run.sample_branches = taken_branches_;
  }
  run.last_start = starts_.size();
  starts_.push_back({.part = run.part});
}

// Reads a loop's count from how the comparison of an exit changes, or finds the input behind it.
void Walk::observe_exit(Frame& frame, const Branch& branch) {
  Run& run = frame.runs.back();
  Outline& outline = frame.outline;
  const auto& ways = outline.block(branch.from).successors;
  if (run.rule == Run::Rule::endless || run.rule == Run::Rule::by_edges || ways.size() != 2) return;
  const bool stays_if_taken = outline.tree().holds(run.loop, ways[1]);
  if (stays_if_taken == outline.tree().holds(run.loop, ways[0])) return;
  const bool is_plain = outline.is_plain_exit(run.loop, ways[stays_if_taken ? 0 : 1]);
  const bool is_assumed = run.rule == Run::Rule::assumed;
  (branch.decided == no_block ? run.has_open_exit : run.has_fixed_exit) |= is_plain && is_assumed;
  if (!branch.comparison || !is_plain || !is_assumed) return;

  const ExitTest now{branch.jump, branch.comparison->difference(), run.trip};
  const auto known = std::ranges::find(run.tests, branch.jump, &ExitTest::jump);
  if (known == run.tests.end()) return run.tests.push_back(now);
  const ExitTest before = std::exchange(*known, now);
  const std::int64_t step =
      constant_step(
          static_cast<std::int64_t>(static_cast<std::uint64_t>(now.difference) - before.difference))
          .value_or(0);
  if (step == 0 || before.trip + 1 != now.trip) return;
  stepping_parts_.insert(run.part);
  const bool stays_at_zero = condition_holds(branch.jump->condition, 0, 0, 8) == stays_if_taken;
  const std::int64_t end = stays_at_zero ? (step > 0 ? 1 : -1) : 0;
  if (branch.decided != no_block) {
    const double rest = std::ceil((static_cast<double>(end) - static_cast<double>(now.difference)) /
                                  static_cast<double>(step));
    if (rest < 0 || rest > most_trips) return;
    const std::int64_t count = run.trip + static_cast<std::int64_t>(rest);
    run.count = std::min(run.count.value_or(count), count);
  } else if (surveys_ && run.trip == 2) {
    const Outline::Shape& shape = outline.shape_of(run.loop);
    const BlockIndex header = outline.tree().loops()[run.loop].header;
    const bool tests_first = branch.from == header && ways[stays_if_taken ? 1 : 0] != header;
    const std::int64_t elements = std::llround(std::min(conditions_.trips.elsewhere.value, 1e7));
    const std::int64_t span = step * elements / shape.elements - (tests_first ? 0 : step);
    found_count_ |= evaluator_.give_count(
        before.difference, {(stays_at_zero ? step : 0) - span, elements, shape.element_bytes});
  }
}

std::optional<BlockIndex> Walk::due_exit(Frame& frame, const Branch& branch) {
  Outline& outline = frame.outline;
  const auto& ways = outline.block(branch.from).successors;
  for (const Run& run : frame.runs) {
    if (run.rule == Run::Rule::endless) continue;
    const std::int64_t limit =
        run.count ? *run.count : std::max<std::int64_t>(run.wanted, run.has_fixed_exit ? 2 : 1);
    // A count that the code fixes in no linear way gets some slack.
    const std::int64_t slack = run.has_fixed_exit && !run.count && !run.has_open_exit ? 64 : 0;
    if (run.trip <= std::max(limit, slack) && !is_full()) continue;
    if (is_full() && run.trip < limit && run.rule != Run::Rule::by_edges) is_cut_short_ = true;
    return std::ranges::min(ways, {},
                            [&](BlockIndex to) { return outline.distance_out(run.loop, to); });
  }
  if (frame.runs.empty()) return std::nullopt;
  const Run& run = frame.runs.back();
  if (run.rule == Run::Rule::endless || run.trip < run.wanted) return std::nullopt;
  if (run.rule == Run::Rule::assumed) {
    const bool closes = std::ranges::count(ways, outline.tree().loops()[run.loop].header) != 0;
    const bool waits = run.trip == run.wanted && (run.count == run.wanted || !closes);
    if (branch.decided != no_block || waits) return std::nullopt;
  }
  for (const BlockIndex to : ways) {
    const bool is_never = branch.given->origin == ConditionOrigin::profile &&
                          branch.given->value.frequency_of(outline.place_of(to)) == 0;
    if (outline.is_plain_exit(run.loop, to) && !is_never) return to;
  }
  return std::nullopt;
}

double Walk::miss_rate_of(const Frame& frame, const Branch& branch, BlockIndex to) {
  const double given = branch.given->value.mispredicted;
  const Run* run = frame.runs.empty() ? nullptr : &frame.runs.back();
  if (run == nullptr || run->rule == Run::Rule::endless) return given;
  const LoopTree& tree = frame.outline.tree();
  const bool leaves = !tree.holds(run->loop, to);
  if (given > 0 || branch.given->origin == ConditionOrigin::profile) {
    // Of an exit's mispredictions, as many as can be fall on the trip that takes it.
    double leaving = 0;
    for (const BlockIndex way : frame.outline.block(branch.from).successors) {
      if (tree.holds(run->loop, way)) continue;
      leaving += branch.given->value.frequency_of(frame.outline.place_of(way));
    }
    if (leaving <= 0 || leaving >= 1) return given;
    return leaves ? given / leaving : (given - leaving) / (1 - leaving);
  }
  if (!leaves || run->rule == Run::Rule::by_edges) return 0;
  if (branch.is_data) data_branches_.insert(branch.place);
  // A count that the first iteration fixes and later ones do not follows an outer counter.
  const bool varies = branch.decided == no_block && last_counts_.contains(run->part);
  const bool is_long = options_.branch_history > 0 &&
                       taken_branches_ - run->branches_before > options_.branch_history;
  return varies || is_long || (branch.is_data && options_.coin_flips) ? 1 : 0;
}

}  // namespace takt
