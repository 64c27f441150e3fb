#include "explain/nest_summary.h"

#include <algorithm>
#include <span>
#include <utility>

#include "explain/interval.h"
#include "explain/warnings.h"
#include "flow/variation.h"
#include "isa/diagnostic_kind.h"

namespace takt {
namespace {

bool runs_other_code(const Block& path) {
  const Flow last = path.instructions.back().flow;
  return makes_call(path) || (!path.is_loop && (last == Flow::jump || last == Flow::indirect_jump));
}

bool masks_counter(const Block& block) {
  const auto masks = [](const Instruction& instruction) {
    return (instruction.operation == Operation::test ||
            instruction.operation == Operation::bit_and) &&
           instruction.input(1).kind == Argument::Kind::constant;
  };
  if (!block.is_loop || std::ranges::none_of(block.instructions, masks)) return false;
  const std::vector<Variation> variations = variations_of(block);
  for (std::size_t i = 0; i < variations.size(); ++i) {
    if (variations[i] == Variation::counter && masks(block.instructions[i])) return true;
  }
  return false;
}

// It says no more than the region's own path does.
bool is_plain(const Trace& trace) { return trace.parts.size() == 1 && !trace.follows_counter; }

// Whether a ranking follows any call that it makes.
bool enters_callee(const Body& body, Code& code) {
  const auto is_entered = [&](const Callee& callee) {
    return callee.entry && callee.returns && !code.has_loops(*callee.entry);
  };
  return std::ranges::any_of(body.blocks, [&](const BasicBlock& block) {
    return block.has_call &&
           std::ranges::any_of(code.callees_in(body.entry.at(block.address), block.end),
                               is_entered);
  });
}

bool has_cases(NestDetail detail) {
  return detail == NestDetail::ranked_cases || detail == NestDetail::every_case;
}

// For the figures beside a region's cycles, of which it may have over a dozen.
TraceOptions briefly(TraceOptions options) {
  options.settling_instructions = 32;
  options.kept_instructions = 520;  // Just enough to fill the window in one pass.
  return options;
}

class NestSummarizer {
 public:
  NestSummarizer(const Region& region, NestPredictor& nests, const Conditions& conditions,
                 NestDetail detail, RegionSummary& summary)
      : region_(region),
        nests_(nests),
        conditions_(conditions),
        detail_(detail),
        summary_(summary) {}

  void add_whole() {
    const bool expands = region_.has_inner_loops || runs_other_code(region_.block);
    const bool observed = has_observed_branches(region_, conditions_);
    if (!expands && !observed && !masks_counter(region_.block)) return;
    const bool is_brief =
        detail_ == NestDetail::ranked || (is_ranked() && !region_.has_inner_loops);
    Traced brief;
    if (is_brief) brief.trace = trace_of(region_.block, {.instructions = 256});
    auto& [conditions, trace, cycles] = is_brief ? brief : traced_once(region_.block);
    if (expands) name_omitted(trace.omitted_calls);
    if (is_plain(trace) && !observed) return;
    summary_.nest = nests_.predict(trace, conditions_);
    if (trace.parts.size() > 1) cycles = summary_.nest->cycles();
    summary_.nest_limit = limit_of(summary_.nest->prediction, *nests_.lowered().cpu);
    add_unlisted_warnings(nests_.lowered(), summary_);
    summary_.levels.reset();
    if (const auto moved =
            has_cases(detail_) ? nests_.predict_levels(trace, conditions_) : std::nullopt) {
      summary_.levels =
          levels_of(*moved, summary_.whole(), conditions_.data, nests_.lowered().cpu->caches);
    }
    if (summary_.paths && expands) {
      summary_.paths = {summary_.paths->choices, summary_.cycles(), summary_.cycles(), 1, true};
    }
  }

  void add_own_paths(Predictor& predictor) {
    if (!summary_.paths || summary_.nest || !leaves_paths_to_nest(region_)) return;
    summary_.paths->with_calls = 0;
    for (const Block& path : region_.other_paths) add_path(predictor.predict(path).cycles);
  }

  void add_paths(Predictor& predictor) {
    constexpr std::size_t most_around_loops = 3;
    if (!summary_.paths) return;
    PathRange& paths = *summary_.paths;
    if (paths.with_calls == 0 && !region_.has_inner_loops && !runs_other_code(region_.block) &&
        std::ranges::none_of(region_.other_paths, runs_other_code)) {
      return;
    }
    std::span<const Block> others = region_.other_paths;
    if (region_.has_inner_loops) others = others.first(std::min(others.size(), most_around_loops));
    paths = {paths.choices, summary_.cycles(), summary_.cycles(), 1,
             region_.more_paths || others.size() < region_.other_paths.size()};
    for (const Block& path : others) {
      const bool expands = region_.has_inner_loops || runs_other_code(path);
      Traced none;
      auto& [conditions, trace, nest_cycles] = expands ? traced_once(path) : none;
      if (only_skips_loops(trace)) continue;
      if (!trace.omitted_calls.empty() && summary_.omitted_calls.empty()) {
        ++paths.with_calls;
        continue;
      }
      if (trace.parts.size() > 1 && !nest_cycles)
        nest_cycles = nests_.predict(trace, conditions_).cycles();
      add_path(nest_cycles ? *nest_cycles : predictor.predict(path).cycles);
    }
  }

  void add_unpredictable() {
    if (region_.choices.empty() && !summary_.nest) return;
    // It would take most of the time, and advice on branches is seldom for such a loop.
    if (is_ranked() && (region_.has_inner_loops || runs_other_code(region_.block))) return;
    const Trace trace =
        trace_of(region_.block, briefly({.coin_flips = true, .instructions = 1024}));
    if (trace.data_branches.empty()) return;
    summary_.data_branches = trace.data_branches;
    summary_.has_profiled_branches = std::ranges::any_of(trace.data_branches, [&](auto place) {
      return conditions_.branches.at(place).origin == ConditionOrigin::profile;
    });
    summary_.unpredictable_cycles = nests_.predict(trace, conditions_).cycles();
  }

 private:
  struct Traced {
    Conditions conditions;
    Trace trace;
    std::optional<double> cycles;
  };

  void add_path(double cycles) {
    PathRange& paths = *summary_.paths;
    paths.fewest_cycles = std::min(paths.fewest_cycles, cycles);
    paths.most_cycles = std::max(paths.most_cycles, cycles);
    ++paths.count;
  }

  bool is_ranked() const { return detail_ < NestDetail::whole; }

  Trace trace_of(const Block& path, TraceOptions options = {.instructions = 2048}) {
    options.enters_looping_callees = !is_ranked();
    return nests_.trace({region_.entry, region_.block.is_loop}, conditions_of(path), options);
  }

  Conditions conditions_of(const Block& path) const {
    Conditions conditions = conditions_;
    follow_path(path, region_.entry, ConditionOrigin::assumed, conditions);
    return conditions;
  }

  // Half of all paths differ from an earlier one only at branches that the code decides.
  Traced& traced_once(const Block& path) {
    Conditions conditions = conditions_of(path);
    for (Traced& earlier : traced_) {
      const auto agrees = [&](CodeAddress place) {
        return std::ranges::equal(earlier.conditions.branches.at(place).value.shares,
                                  conditions.branches.at(place).value.shares, {},
                                  &Destinations::Share::place, &Destinations::Share::place);
      };
      if (std::ranges::all_of(earlier.trace.open_branches, agrees)) return earlier;
      // Its time is known by now, if that is wanted.
      earlier.trace.block = {};
    }
    Trace trace =
        &path == &region_.block ? trace_of(path) : trace_of(path, briefly({.instructions = 2048}));
    return traced_.emplace_back(Traced{std::move(conditions), std::move(trace)});
  }

  // A loop's guard going the other way is a matter of its trips.
  bool only_skips_loops(const Trace& trace) const {
    if (!region_.has_inner_loops || !summary_.nest) return false;
    const auto is_known = [&](const TracePart& part) {
      return std::ranges::count(summary_.nest->parts, part.entry, &TracePart::entry) != 0;
    };
    const auto loops = [](const auto& parts) {
      return std::ranges::count(parts, TracePart::Kind::loop, &TracePart::kind);
    };
    return std::ranges::all_of(trace.parts, is_known) &&
           loops(trace.parts) < loops(summary_.nest->parts);
  }

  // The region's own path has warned of every call that it makes.
  void name_omitted(const std::vector<OmittedCall>& calls) {
    using enum OmittedCall::Reason;
    Diagnostics& warnings = summary_.warnings;
    auto own = std::ranges::find(warnings, DiagnosticKind::unseen_callee, &Diagnostic::kind);
    if (own == warnings.end()) own = warnings.insert(own, {DiagnosticKind::unseen_callee});
    std::erase_if(own->instructions, [&](const Mention& mention) {
      const CodeAddress place = region_.entry.at(region_.block.instructions[mention.index].address);
      return std::ranges::none_of(calls, [&](const OmittedCall& call) {
        return call.place == place && (call.reason == unseen || call.reason == has_loops);
      });
    });
    const auto has = [&](OmittedCall::Reason reason) {
      return std::ranges::count(calls, reason, &OmittedCall::reason) != 0;
    };
    summary_.has_call = has(unseen) || has(has_loops);
    if (!summary_.has_call) warnings.erase(own);
    if (has(recursive)) warnings.push_back({DiagnosticKind::recursion});
    if (has(too_large)) warnings.push_back({DiagnosticKind::too_many_callees});
    summary_.omitted_calls = calls;
  }

  const Region& region_;
  NestPredictor& nests_;
  const Conditions& conditions_;
  NestDetail detail_;
  RegionSummary& summary_;
  std::vector<Traced> traced_;
};

}  // namespace

bool has_observed_branches(const Region& region, const Conditions& conditions) {
  constexpr double seldom = 0.01;
  if (!region.is_graph || conditions.branches.places.empty()) return false;
  return std::ranges::any_of(region.block.instructions, [&](const Instruction& instruction) {
    const auto& [ways, origin] = conditions.branches.at(region.entry.at(instruction.address));
    const auto is_usual = [](const Destinations::Share& way) { return way.frequency > seldom; };
    return origin == ConditionOrigin::profile &&
           (instruction.flow == Flow::indirect_jump || ways.mispredicted > seldom ||
            std::ranges::count_if(ways.shares, is_usual) > 1);
  });
}

bool may_nest(const Region& region) {
  return region.is_graph &&
         (region.has_inner_loops || !region.choices.empty() || runs_other_code(region.block));
}

bool leaves_paths_to_nest(const Region& region) {
  return region.is_graph && makes_call(region.block);
}

void add_nest(const Region& region, NestPredictor& nests, const Conditions& conditions,
              NestDetail detail, RegionSummary& summary) {
  NestSummarizer summarizer(region, nests, conditions, detail, summary);
  if (detail == NestDetail::none) return summarizer.add_own_paths(nests.predictor());
  summarizer.add_whole();
  if (!summary.interval.kinds.empty()) {
    set_interval(summary.interval.kinds, nests.predictor().model(), summary);
  }
  detail == NestDetail::every_case ? summarizer.add_paths(nests.predictor())
                                   : summarizer.add_own_paths(nests.predictor());
  if (has_cases(detail)) summarizer.add_unpredictable();
}

void add_figures(const Region& region, const Body& body, NestPredictor& nests, NestDetail detail,
                 bool warns, RegionSummary& summary) {
  Predictor& predictor = nests.predictor();
  const Conditions& conditions = predictor.assumptions().conditions;
  summary.has_call = makes_call(region.block);
  const auto is_surely_plain = [&] {
    return detail == NestDetail::ranked && region.kind == Region::Kind::loop &&
           !region.has_inner_loops && conditions.calls.places.empty() &&
           !(summary.has_call && enters_callee(body, nests.code())) && !masks_counter(region.block);
  };
  if (has_observed_branches(region, conditions) || (may_nest(region) && !is_surely_plain())) {
    NestSummarizer(region, nests, conditions, detail, summary).add_whole();
  }
  warns = warns && !summary.is_lower_bound() && summary.warnings.empty();
  if (summary.nest && !warns) return;
  const LoweredBlock& lowered = predictor.lower(region.block);
  if (!summary.nest) {
    summary.prediction = predictor.predict(lowered);
    summary.limit = limit_of(summary.prediction, predictor.cpu());
  }
  if (!warns) return;
  add_warnings(region, lowered, summary);
  summary.has_call = false;
  std::erase_if(summary.warnings,
                [](const Diagnostic& one) { return one.kind == DiagnosticKind::unseen_callee; });
}

}  // namespace takt
