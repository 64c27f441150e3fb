#include "explain/versions/trees.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "explain/versions/plain_code.h"
#include "explain/versions/same_work.h"
#include "explain/versions/verdict.h"
#include "predict/nest.h"

namespace takt {
namespace {

using HiddenCallees =
    std::map<CodeAddress, std::string_view>;  // With their symbols in both versions.

// Code in which some callees are left out.
class ShallowCode final : public Code {
 public:
  ShallowCode(Code& code, HiddenCallees hidden) : code_(code), hidden_(std::move(hidden)) {}

  std::shared_ptr<const FunctionFlow> function_at(CodeAddress place) override {
    const auto whole = code_.function_at(place);
    auto function = std::make_shared<FunctionFlow>(*whole);
    for (Call& call : function->calls) {
      const auto hidden = call.callee.entry ? hidden_.find(*call.callee.entry) : hidden_.end();
      if (hidden != hidden_.end())
        call.callee = {hidden->second, std::nullopt, call.callee.returns};
    }
    return function;
  }
  bool has_loops(CodeAddress place) override { return code_.has_loops(place); }
  std::string symbol_at(CodeAddress place) override { return code_.symbol_at(place); }
  CodeDigest digest_at(CodeAddress place) override { return code_.digest_at(place); }
  void decode(CodeAddress begin, std::uint64_t end, std::vector<Instruction>& code) override {
    code_.decode(begin, end, code);
  }
  void finish(Block& block) override { code_.finish(block); }

 private:
  Code& code_;
  HiddenCallees hidden_;
};

// Large callees that both versions call, and that are the same or have a verdict of their own.
std::array<HiddenCallees, 2> callees_to_hide(const TreeVersion& before, const TreeVersion& after,
                                             double least_size) {
  const std::array versions{&before, &after};
  const auto may_hide = [&](const VersionFunction& old_one, const VersionFunction& new_one) {
    return std::min(old_one.tree_instructions, new_one.tree_instructions) >= least_size &&
           (old_one.tree_hash == new_one.tree_hash ||
            (old_one.tree_has_loops && stands_alone(old_one, new_one)));
  };
  std::array<std::set<std::size_t>, 2> seen{{{before.root}, {after.root}}};
  std::array<std::set<std::size_t>, 2> met;
  std::vector<std::pair<int, std::size_t>> pending{{0, before.root}, {1, after.root}};
  while (!pending.empty()) {
    const auto [side, caller] = pending.back();
    pending.pop_back();
    const VersionFunctions& functions = versions.at(side)->functions;
    for (const VersionFunction::Link& call : functions[caller].calls) {
      if (!call.function || !seen.at(side).insert(*call.function).second) continue;
      const VersionFunction& callee = functions[*call.function];
      if (callee.partner && may_hide(callee, versions.at(1 - side)->functions[*callee.partner])) {
        met.at(side).insert(*call.function);
      } else {
        pending.emplace_back(side, *call.function);
      }
    }
    // One that only this version calls may be inlined in the other.
    for (int lone = 0; lone < 2 && pending.empty(); ++lone) {
      std::erase_if(met.at(lone), [&](std::size_t index) {
        if (met.at(1 - lone).contains(versions.at(lone)->functions[index].partner.value_or(0)))
          return false;
        pending.emplace_back(lone, index);
        return true;
      });
    }
  }
  std::array<HiddenCallees, 2> hidden;
  for (const std::size_t index : met[1]) {
    const VersionFunction& callee = after.functions[index];
    hidden[0][before.functions[callee.partner.value_or(0)].entry] = hidden[1][callee.entry] =
        callee.symbol;
  }
  return hidden;
}

// One version's dry runs, and their cycles.
class Contender {
 public:
  Contender(const TreeVersion& version, int side, HiddenCallees hidden, Unknowns& unknowns,
            std::size_t most_steps)
      : code_(version.code, std::move(hidden)),
        runner_(code_, version.isa, version.functions, version.root, side, unknowns, most_steps),
        version_(version),
        nests_(version.predictor, code_, version.isa) {}

  DryRunner& runner() { return runner_; }

  // What runs once in a long call is left out, with the first few trips of its loops.
  double cycles_of(const DryRun& run, bool is_long) {
    if (!is_long)
      return run.instructions *
             pace_of({version_.functions[version_.root].entry, false}, run.conditions);
    constexpr double negligible = 1e-4;
    double cycles = 0;
    for (const DryRun::OuterLoop& loop : run.outer_loops) {
      const double instructions = loop.iterations * loop.instructions;
      if (instructions < negligible * run.instructions) continue;
      cycles += instructions * pace_of({loop.header}, loop.conditions);
    }
    return cycles;
  }

 private:
  // In cycles for each instruction, which holds even where a trace has only a sample of the paths.
  double pace_of(Nest nest, const Conditions& given) {
    auto& known = paces_[nest];
    const auto found = std::ranges::find(known, given, &std::pair<Conditions, double>::first);
    if (found != known.end()) return found->second;
    Conditions conditions = version_.predictor.assumptions().conditions;
    conditions.trips = given.trips;
    conditions.branches = given.branches;
    Trace trace = nests_.trace(nest, conditions);
    std::size_t count = 0;
    for (const std::size_t kept : lay_out_plainly(trace.block))
      trace.steps[count++] = trace.steps[kept];
    trace.steps.resize(count);
    const NestTime time = nests_.predict(trace, conditions);
    return known.emplace_back(given, time.instructions > 0 ? time.cycles() / time.instructions : 0)
        .second;
  }

  ShallowCode code_;
  DryRunner runner_;
  const TreeVersion& version_;
  NestPredictor nests_;
  std::map<Nest, std::vector<std::pair<Conditions, double>>> paces_;
};

bool runs_long(const DryRun& run, double least_instructions) {
  double instructions = 0;
  for (const DryRun::OuterLoop& loop : run.outer_loops)
    instructions += loop.iterations * loop.instructions;
  return instructions >= least_instructions;
}

// Whether going each way equally often means the same in both versions.
bool is_fair(const TimedPair& outcome) {
  const auto alike = [&](double DryRun::* count) {
    const auto [least, most] = std::minmax(outcome.runs[0].*count, outcome.runs[1].*count);
    return most <= 1.05 * least + 0.01;
  };
  if (outcome.branching == Branching::even)
    return alike(&DryRun::outer_open_branches) && alike(&DryRun::open_branches);
  const double more_branches = outcome.runs[1].data_branches - outcome.runs[0].data_branches;
  return alike(&DryRun::data_branches) || more_branches * outcome.ratio() > 0;
}

std::array<std::optional<CodeAddress>, 2> main_loops_of(const TimedPair& outcome) {
  std::array<std::optional<CodeAddress>, 2> found;
  for (std::size_t side = 0; side < 2; ++side) {
    const auto& loops = outcome.runs.at(side).loops;
    const auto heaviest =
        std::ranges::max_element(loops, {}, &std::pair<const CodeAddress, double>::second);
    if (heaviest != loops.end()) found.at(side) = heaviest->first;
  }
  return found;
}

class Trial {
 public:
  Trial(const TreeVersion& before, const TreeVersion& after, std::array<HiddenCallees, 2> hidden,
        std::size_t most_steps)
      : versions_{&before, &after},
        before_(before, 0, std::move(hidden[0]), unknowns_, most_steps),
        after_(after, 1, std::move(hidden[1]), unknowns_, most_steps) {
    survey();
    // A machine finds its registers before any other unknown.
    const auto registers =
        static_cast<UnknownId>(Register::per_file + before.isa->calls.integer_arguments.size());
    counts_differ_ = std::ranges::any_of(unknowns_.counts(), [&](UnknownId id) {
      return id <= registers && unknowns_[id].bounds_loop[0] != unknowns_[id].bounds_loop[1];
    });
    if (unknowns_.counts_have_moved()) {
      unknowns_.keep_apart();
      survey();
    }
  }

  TreeChange hold() {
    std::vector<TimedPair> outcomes;
    // Large code gets only the first few.
    constexpr std::size_t enough_steps = 200'000;
    for (const Counts& counts : plausible_counts()) {
      const bool is_first = steps_ == 0;
      std::ranges::move(outcomes_at(counts), std::back_inserter(outcomes));
      if ((!is_first && is_rough_) || steps_ > enough_steps) break;
    }
    if (outcomes.empty()) {
      return {.verdict = Verdict::depends,
              .obstacle = TreeChange::Obstacle::other_work,
              .main_loops = unlike_loops_};
    }
    const auto is_short = [](const TimedPair& outcome) { return outcome.items() == 1; };
    if (!std::ranges::all_of(outcomes, is_short)) std::erase_if(outcomes, is_short);
    TreeChange change = judge(outcomes);
    if (may_do_more_ && change.verdict != Verdict::unknown && change.verdict != Verdict::slower) {
      change = {.verdict = Verdict::depends, .obstacle = TreeChange::Obstacle::other_work};
      describe(outcomes, change);
      return change;
    }
    for (int side = 0; side < 2 && change.verdict == Verdict::depends; ++side) {
      if (versions_.at(side)->observed == nullptr) continue;
      std::vector<TimedPair> nearest =
          nearest_outcomes(outcomes, side, *versions_.at(side)->observed);
      TreeChange settled = judge(nearest);
      if (settled.verdict == Verdict::depends) continue;
      change = std::move(settled);
      change.settled_by_profile = true;
      outcomes = std::move(nearest);
    }
    if (change.verdict == Verdict::depends && !change.break_even)
      change.break_even = break_even_count(outcomes);
    describe(outcomes, change);
    return change;
  }

 private:
  void survey() {
    lacks_count_ = before_.runner().survey();
    lacks_count_ |= after_.runner().survey();
  }

  std::vector<Counts> plausible_counts() const {
    constexpr std::array<std::uint64_t, 5> few_to_many{4, 8, 19, 67, 1027};
    constexpr std::size_t most_singled_out = 3;
    std::vector<UnknownId> inner;
    std::vector<UnknownId> outer;
    bool has_square = false;
    bool has_inner = lacks_count_;
    for (const UnknownId id : unknowns_.counts()) {
      const Unknown& count = unknowns_[id];
      has_inner |= count.is_inner();
      has_square |= count.is_square() && !count.is_inner();
      if (count.bounds_loop[0] && count.bounds_loop[1])
        (count.is_inner() ? inner : outer).push_back(id);
    }
    const Condition<double>& trips =
        versions_[1]->predictor.assumptions().conditions.trips.elsewhere;
    if (trips.origin != ConditionOrigin::assumed)
      return {{.inner = static_cast<std::uint64_t>(std::ceil(trips.value))}};
    std::vector<Counts> all;
    for (const std::size_t rank : {1, 4, 0, 3, 2}) {
      if (has_inner || all.empty()) all.push_back({.inner = few_to_many.at(rank)});
    }
    if (has_square) all.push_back({.inner = few_to_many[1], .square = few_to_many[3]});
    for (std::size_t i = 0; inner.size() > 1 && i < std::min(inner.size(), most_singled_out); ++i) {
      all.push_back(
          {.inner = few_to_many.back(), .special = inner[i], .special_size = few_to_many[0]});
    }
    for (std::size_t i = 0; outer.size() > 1 && i < std::min(outer.size(), most_singled_out); ++i) {
      all.push_back(
          {.inner = few_to_many[1], .special = outer[i], .special_size = 256 * Counts::many});
    }
    return all;
  }

  TimedPair rehearse(const Counts& counts, Branching branching) {
    TimedPair outcome{
        counts,
        branching,
        {},
        {before_.runner().run(counts, branching), after_.runner().run(counts, branching)}};
    steps_ += before_.runner().steps() + after_.runner().steps();
    outcome.is_rough = outcome.runs[0].rests_on_guesses() || outcome.runs[1].rests_on_guesses();
    for (std::size_t side = 0; side < 2; ++side) {
      const TreeVersion& version = *versions_.at(side);
      outcome.is_rough &= version.functions[version.root].tree_instructions >= large_tree;
      outcome.has_loops |= version.functions[version.root].tree_has_loops;
      for (const auto& [header, work] : outcome.runs.at(side).loops)
        loops_run_.at(side).insert(header);
    }
    is_rough_ |= outcome.is_rough;
    return outcome;
  }

  // One in which the versions do not do the same work is set aside.
  bool add_if_alike(TimedPair outcome, std::vector<TimedPair>& outcomes) {
    if (!outcome.is_rough || do_same_work(outcome.runs[0], outcome.runs[1])) {
      outcomes.push_back(timed(std::move(outcome)));
      return true;
    }
    may_do_more_ |= outcome.runs[1].instructions > outcome.runs[0].instructions;
    unlike_loops_ = main_loops_of(outcome);
    return false;
  }

  TimedPair timed(TimedPair outcome) {
    constexpr double long_run = 2000;  // In instructions.
    const auto& [old_run, new_run] = outcome.runs;
    const bool both = runs_long(old_run, long_run) && runs_long(new_run, long_run);
    outcome.cycles = {before_.cycles_of(old_run, both || runs_long(old_run, 10 * long_run)),
                      after_.cycles_of(new_run, both || runs_long(new_run, 10 * long_run))};
    return outcome;
  }

  std::vector<TimedPair> outcomes_at(const Counts& counts) {
    std::vector<TimedPair> outcomes;
    TimedPair even = rehearse(counts, Branching::even);
    const auto either = [&](double DryRun::* count) {
      return even.runs[0].*count + even.runs[1].*count > 0;
    };
    const bool has_ways = either(&DryRun::open_branches) || lacks_count_;
    if (!has_ways && !either(&DryRun::outer_open_branches)) {
      even.branching = Branching::costliest;
      add_if_alike(std::move(even), outcomes);
      return outcomes;
    }
    const bool has_costliest = add_if_alike(rehearse(counts, Branching::costliest), outcomes);
    if (has_ways && add_if_alike(rehearse(counts, Branching::cheapest), outcomes) &&
        has_costliest) {
      // The rough costs that chose the ways may have misled.
      for (std::size_t side = 0; side < 2; ++side) {
        if (outcomes[1].cycles.at(side) <= outcomes[0].cycles.at(side)) continue;
        std::swap(outcomes[0].cycles.at(side), outcomes[1].cycles.at(side));
        std::swap(outcomes[0].runs.at(side), outcomes[1].runs.at(side));
      }
    }
    if (either(&DryRun::data_branches) &&
        add_if_alike(rehearse(counts, Branching::coin_flips), outcomes) &&
        !is_fair(outcomes.back())) {
      outcomes.pop_back();
    }
    if (!is_fair(even) || !add_if_alike(std::move(even), outcomes) || !has_costliest)
      return outcomes;
    // Ways that cost far less than the mean were not the costliest, and so not alike in both.
    constexpr double far = 1.5;
    const auto mean = outcomes.back().cycles;
    if (mean[0] > far * outcomes[0].cycles[0] || mean[1] > far * outcomes[0].cycles[1])
      outcomes.erase(outcomes.begin());
    return outcomes;
  }

  // By bisection, between the nearest two outcomes that differ in one count and disagree.
  std::optional<BreakEven> break_even_count(const std::vector<TimedPair>& outcomes) {
    const auto size_of = [](const Counts& counts) {
      return counts.special != 0 ? counts.special_size : std::min(counts.inner, counts.square);
    };
    const TimedPair* low = nullptr;
    const TimedPair* high = nullptr;
    for (const TimedPair& a : outcomes) {
      for (const TimedPair& b : outcomes) {
        if (a.branching != b.branching || a.ratio() * b.ratio() >= 0 || !is_noticeable(a) ||
            !is_noticeable(b) || b.counts.special != 0 || size_of(a.counts) >= size_of(b.counts))
          continue;
        if (low != nullptr && size_of(b.counts) <= size_of(high->counts)) continue;
        low = &a;
        high = &b;
      }
    }
    if (low == nullptr) return std::nullopt;
    Counts counts = low->counts;
    std::uint64_t least = size_of(counts);
    std::uint64_t most = size_of(high->counts);
    while (most > least + 1 + least / 8) {
      const auto middle = std::max(least + 1, static_cast<std::uint64_t>(std::sqrt(least * most)));
      (counts.special != 0 ? counts.special_size : counts.inner) = middle;
      rehearse(counts, Branching::even);
      (timed(rehearse(counts, low->branching)).ratio() * low->ratio() > 0 ? least : most) = middle;
    }
    return BreakEven{BreakEven::Kind::count, static_cast<double>(most), high->ratio() > 0};
  }

  void describe(const std::vector<TimedPair>& outcomes, TreeChange& change) const {
    for (const TimedPair& outcome : outcomes) {
      const double items = outcome.items();
      const auto matters = [&](auto is_other) {
        return std::ranges::any_of(outcomes, [&](const TimedPair& other) {
          return is_other(other) && other.cycles != outcome.cycles;
        });
      };
      TreeChange::Case one{.cycles = {outcome.cycles[0] / items, outcome.cycles[1] / items},
                           .items = items};
      const Counts& counts = outcome.counts;
      if (matters([&](const TimedPair& other) {
            return other.branching == outcome.branching && other.counts.inner != counts.inner;
          })) {
        one.inner_count =
            counts.special != 0 ? std::min(counts.inner, counts.special_size) : counts.inner;
      }
      if (matters([&](const TimedPair& other) { return other.counts == counts; }))
        one.branching = outcome.branching;
      if (std::ranges::count(change.cases, one.cycles, &TreeChange::Case::cycles) == 0)
        change.cases.push_back(one);
    }
    change.main_loops = main_loops_of(outcomes[0]);
    for (std::size_t side = 0; side < 2; ++side) {
      change.loops_run.at(side).assign(loops_run_.at(side).begin(), loops_run_.at(side).end());
    }
    change.is_rough = is_rough_;
    change.counts_differ = change.verdict != Verdict::same && counts_differ_;
  }

  std::array<const TreeVersion*, 2> versions_;
  Unknowns unknowns_;
  Contender before_;
  Contender after_;
  bool lacks_count_ = false;  // Of some inner loop.
  bool counts_differ_ = false;
  bool is_rough_ = false;
  std::size_t steps_ = 0;
  // Of the outcomes that were set aside.
  std::array<std::optional<CodeAddress>, 2> unlike_loops_;
  bool may_do_more_ = false;
  std::array<std::set<CodeAddress>, 2> loops_run_;
};

}  // namespace

bool stands_alone(const VersionFunction& before, const VersionFunction& after) {
  constexpr double alike = 0.6;
  return before.callers.empty() || after.callers.empty() ||
         (before.symbol == after.symbol && !after.is_stripped()) ||
         likeness(before, after) >= alike;
}

TreeChange compare_trees(const TreeVersion& before, const TreeVersion& after) {
  for (const auto& [least_hidden, most_steps] : {std::pair(1000, 300'000), {0, 3'000'000}}) {
    try {
      return Trial(before, after, callees_to_hide(before, after, least_hidden), most_steps).hold();
    } catch (const DryRunner::TooLarge&) {
      continue;
    }
  }
  return {.verdict = Verdict::unknown, .obstacle = TreeChange::Obstacle::too_large};
}

}  // namespace takt
