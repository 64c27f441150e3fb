#include "session/function_comparison.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <future>
#include <iterator>
#include <map>
#include <utility>

#include "explain/versions/functions.h"
#include "mc/demangle.h"
#include "support/progress.h"

namespace takt::session {
namespace {

constexpr std::size_t most_unchanged = 1000;  // Loops that are predicted all the same.

// Of a function of the new version that was timed.
struct Finding {
  TreeChange change;
  std::array<VersionLoop, 2> main_loops;
};

class FunctionComparison {
 public:
  FunctionComparison(Contents before, Contents after, const InputOptions& selection,
                     VersionsReport& report)
      : before_(std::move(before)),
        after_(std::move(after)),
        selection_(selection),
        report_(report) {
    before_.decode_changes(after_, selection.jobs);
    after_.decode_changes(before_, selection.jobs);
    for_both([](Contents& side) { link_functions(side.functions); });
    pair_functions(before_.functions, after_.functions, mc::demangle_briefly);
    if (!report.all && after_.session.input().region_count() > most_unchanged)
      find_remote_functions();
    for (std::size_t index = 0; index < after_.functions.size(); ++index) {
      VersionFunction& function = after_.functions[index];
      function.is_judged = needs_timing(index);
      if (function.partner) before_.functions[*function.partner].is_judged = function.is_judged;
    }
  }

  void compare() {
    time_changed();
    count_unchanged();
    limit_lines();
    describe_changed();
    predict_loops();
    for (std::size_t index = 0; index < before_.functions.size(); ++index) {
      if (const auto partner = before_.functions[index].partner) add_pairs(index, *partner);
    }
    add_unmatched();
    for_both([](Contents& side) { side.functions = {}; });  // Freeing them takes a while too.
  }

 private:
  template <typename Work>
  void for_both(Work work) {
    const bool is_shared = thread_count(selection_.jobs) > 1;
    auto other =
        std::async(is_shared ? std::launch::async | std::launch::deferred : std::launch::deferred,
                   [&] { work(before_); });
    work(after_);
    other.get();
  }

  std::optional<double> share_of(std::size_t old_index, std::size_t new_index) const {
    return before_.observed != nullptr ? before_.share_of(old_index) : after_.share_of(new_index);
  }

  bool is_wanted(const Contents& side, std::size_t index) const {
    return selection_.function.empty() || side.is_named[index];
  }

  bool is_unchanged(const Contents& side, std::size_t index) const {
    const VersionFunction& one = side.functions[index];
    return one.partner &&
           (&side == &before_ ? after_ : before_).functions[*one.partner].hash == one.hash;
  }

  // In a large program nearly all functions may come to call each other, and so any change.
  void find_remote_functions() {
    constexpr double vast = 1e6;
    constexpr int farthest = 2;
    const VersionFunctions& functions = after_.functions;
    for (std::size_t index = 0; index < functions.size(); ++index) {
      is_remote_.push_back(is_unchanged(after_, index));
    }
    for (int calls = 0; calls < farthest; ++calls) {
      const std::vector<bool> was_remote = is_remote_;
      for (std::size_t index = 0; index < functions.size(); ++index) {
        if (was_remote[index]) continue;
        for (const std::size_t caller : functions[index].callers) is_remote_[caller] = false;
      }
    }
    for (std::size_t index = 0; index < functions.size(); ++index) {
      if (functions[index].tree_instructions < vast) is_remote_[index] = false;
    }
  }

  // Whether a change in what is called is no reason to time the caller.
  bool leaves_caller_alone(const VersionFunction::Link& old_call,
                           const VersionFunction::Link& new_call) const {
    if (!old_call.function || !new_call.function) {
      return old_call.function == new_call.function &&
             (old_call.entry || old_call.symbol == new_call.symbol);
    }
    const VersionFunction& a = before_.functions[*old_call.function];
    const VersionFunction& b = after_.functions[*new_call.function];
    if (a.tree_hash == b.tree_hash) return true;
    if (!selection_.function.empty()) return false;
    if (!is_remote_.empty() && is_remote_[*new_call.function] && a.partner == new_call.function) {
      return true;
    }
    if (new_call.is_in_loop) return false;
    return (!a.tree_has_loops && !b.tree_has_loops) ||
           (a.partner == new_call.function && stands_alone(a, b));
  }

  bool needs_timing(std::size_t index) const {
    const VersionFunction& b = after_.functions[index];
    if (!b.partner || !is_wanted(after_, index)) return false;
    const VersionFunction& a = before_.functions[*b.partner];
    if (after_.is_named[index]) return a.tree_hash != b.tree_hash || after_.regions[index].empty();
    if (a.tree_hash == b.tree_hash || !(a.tree_has_loops || b.tree_has_loops) ||
        !stands_alone(a, b))
      return false;
    return a.hash != b.hash ||
           !std::ranges::equal(a.calls, b.calls, [&](const auto& old_call, const auto& new_call) {
             return leaves_caller_alone(old_call, new_call);
           });
  }

  // Calls consume(index, work(index, before, after)) for the new version's functions that
  // `is_wanted`.
  template <typename Wanted, typename Work, typename Consume>
  void for_functions(const char* unit, Wanted is_wanted, Work work, Consume consume) const {
    std::vector<std::size_t> indices;
    for (std::size_t index = 0; index < after_.functions.size(); ++index) {
      if (is_wanted(index)) indices.push_back(index);
    }
    Progress progress(unit, indices.size());
    const auto make_worker = [&] {
      return [&, before = Workbench(before_), after = Workbench(after_)](std::size_t i) mutable {
        stop_if_interrupted();
        return work(indices[i], before, after);
      };
    };
    parallel_map(indices.size(), thread_count(selection_.jobs), make_worker,
                 [&](std::size_t i, auto&& result) {
                   consume(indices[i], std::forward<decltype(result)>(result));
                   progress.advance();
                 });
  }

  void time_changed() {
    const auto time = [&](std::size_t index, Workbench& before, Workbench& after) {
      TreeChange change = compare_trees(before.tree(after_.functions[index].partner.value_or(0)),
                                        after.tree(index));
      change.callee = mc::demangle_briefly(change.callee);
      if (auto& point = change.break_even) point->callee = mc::demangle_briefly(point->callee);
      return change;
    };
    for_functions(
        "functions timed", [&](std::size_t index) { return after_.functions[index].is_judged; },
        time,
        [&](std::size_t index, TreeChange&& change) { findings_[index] = {std::move(change)}; });
  }

  // Whether it is unchanged and was not timed.
  bool may_skip(const Contents& side, std::size_t index) const {
    return is_unchanged(side, index) && !side.functions[index].is_judged;
  }

  void count_unchanged() {
    for (std::size_t index = 0; index < after_.functions.size(); ++index) {
      if (may_skip(after_, index)) unchanged_ += after_.regions[index].size();
    }
    if (!report_.all && unchanged_ > most_unchanged) report_.skipped = unchanged_;
  }

  // Debug information can take far longer to read than all the rest.
  void limit_lines() const {
    for (int version = 0; version < 2 && report_.skipped != 0; ++version) {
      const Contents& side = version == 0 ? before_ : after_;
      std::vector<CodeAddress> places;
      for (std::size_t index = 0; index < side.functions.size(); ++index) {
        if (!may_skip(side, index)) places.push_back(side.functions[index].entry);
      }
      for (const auto& [index, finding] : findings_) {
        if (const auto loop = finding.change.main_loops.at(version)) places.push_back(*loop);
      }
      side.session.input().limit_lines_to(places);
    }
  }

  void describe_changed() {
    const auto describe = [&](std::size_t index, Workbench& before, Workbench& after) {
      const std::optional<std::size_t> partner = after_.functions[index].partner;
      std::map<std::string, Unrunnable> lacking = after.unrunnable(index);
      if (!lacking.empty() && partner) {
        for (const auto& [feature, use] : before.unrunnable(*partner)) lacking.erase(feature);
      }
      if (const auto found = findings_.find(index); partner && found != findings_.end()) {
        auto& [change, main_loops] = found->second;
        main_loops = {before.describe(change.main_loops[0], *partner, report_.nests),
                      after.describe(change.main_loops[1], index, report_.nests)};
      }
      return lacking;
    };
    for_functions(
        "functions", [&](std::size_t index) { return !may_skip(after_, index); }, describe,
        [&](std::size_t, std::map<std::string, Unrunnable>&& lacking) {
          for (auto& [feature, use] : lacking) report_.unrunnable.push_back(std::move(use));
        });
  }

  void predict_loops() {
    for (const auto& [side, version] :
         {std::pair(&before_, &report_.before), {&after_, &report_.after}}) {
      LoopIndices regions;
      std::vector<bool> is_brief;
      for (std::size_t index = 0; index < side->functions.size(); ++index) {
        if (report_.skipped != 0 && may_skip(*side, index)) continue;
        for (const std::size_t region : side->regions[index]) {
          side->loops[index].push_back(regions.size());
          regions.push_back(region);
          is_brief.push_back(!report_.all && unchanged_ > VersionsReport::most_listed &&
                             may_skip(*side, index));
        }
      }
      predict_regions(side->session, regions, selection_.jobs, report_.nests, *version, is_brief);
    }
  }

  // A small function whose counts have another meaning now, and whose callers changed to suit.
  bool is_left_to_callers(std::size_t index, const TreeChange& change) const {
    constexpr double small = 1000;
    const VersionFunction& function = after_.functions[index];
    const bool is_renamed =
        before_.functions[function.partner.value_or(0)].symbol != function.symbol;
    return change.counts_differ && change.verdict != Verdict::unknown &&
           function.tree_instructions <
               (is_renamed && !function.is_stripped() ? small : large_tree) &&
           !function.callers.empty() &&
           std::ranges::all_of(
               function.callers,
               [&](std::size_t caller) {
                 return findings_.contains(caller) && !is_unchanged(after_, caller);
               });
  }

  // Whether the loops, each by itself, say just what the whole function does.
  bool loops_tell_all(const std::vector<VersionPair>& loops, const VersionPair& whole) const {
    double extreme = 0;
    bool fails = false;
    for (const VersionPair& pair : loops) {
      if (pair.change.verdict == Verdict::same) continue;
      if (pair.change.verdict != whole.change.verdict) return false;
      extreme = std::abs(pair.change.percent) > std::abs(extreme) ? pair.change.percent : extreme;
      fails = fails || report_.fails(pair);
    }
    if (whole.change.verdict == Verdict::same) return !loops.empty();
    const double ratio = std::log1p(whole.change.percent / 100);
    return whole.change.verdict != Verdict::unknown && extreme != 0 &&
           fails == report_.fails(whole) &&
           std::abs(std::log1p(extreme / 100) - ratio) <= 0.03 + std::abs(ratio) / 4;
  }

  void add_pairs(std::size_t old_index, std::size_t new_index) {
    const VersionFunction& function = after_.functions[new_index];
    const LoopIndices& olds = before_.loops[old_index];
    const LoopIndices& news = after_.loops[new_index];
    const bool unchanged = is_unchanged(after_, new_index) && olds.size() == news.size();
    const auto found = findings_.find(new_index);
    if (!unchanged &&
        (found == findings_.end() || is_left_to_callers(new_index, found->second.change)))
      return;

    std::vector<LoopPair> matches;
    for (std::size_t i = 0; unchanged && i < olds.size(); ++i)
      matches.push_back({olds[i], news[i], function.match});
    if (!unchanged)
      matches = pair_loops(report_.before.loops, olds, report_.after.loops, news, function.match);
    std::vector<VersionPair> loops;
    for (const LoopPair& match : matches) {
      const VersionLoop& old_loop = report_.before.loops[match.before];
      VersionLoop& new_loop = report_.after.loops[match.after];
      if (unchanged) new_loop.hash = old_loop.hash;
      loops.push_back(
          {match, change_between(old_loop, new_loop), {}, share_of(old_index, new_index)});
    }
    if (found != findings_.end()) add_function(old_index, new_index, found->second, loops);
    std::ranges::move(loops, std::back_inserter(report_.pairs));
  }

  // Among the many loops of large code, two may be paired wrongly or be timed on other paths.
  bool is_doubtful(const VersionPair& pair) const {
    constexpr double other_loop = 1.5;
    const RegionSummary& a = report_.before.loops[pair.before].summary;
    const RegionSummary& b = report_.after.loops[pair.after].summary;
    const auto [fewer, more] = std::minmax(a.instruction_count, b.instruction_count);
    if (pair.match != Match::source_line && more >= other_loop * fewer) return true;
    return (a.paths || b.paths) && std::abs(std::log1p(pair.change.percent / 100)) < rough_noise;
  }

  // Leaves in `loops` those that are still to be listed by themselves.
  void add_function(std::size_t old_index, std::size_t new_index, Finding& finding,
                    std::vector<VersionPair>& loops) {
    const VersionFunction& a = before_.functions[old_index];
    const VersionFunction& b = after_.functions[new_index];
    TreeChange change = std::move(finding.change);
    // Only constants differ, as the addresses of data do in a program that is not relocatable.
    if (change.obstacle == TreeChange::Obstacle::too_large && !a.opcodes.empty() &&
        a.opcodes == b.opcodes && a.hash != b.hash)
      change = {};
    VersionPair whole{{report_.before.loops.size(), report_.after.loops.size(), b.match},
                      {change.verdict, Change::Basis::call, change.percent()},
                      {},
                      share_of(old_index, new_index)};
    // What no dry run came to, such as the way for overlapping arrays, is compared by the loop.
    const auto idle = std::ranges::stable_partition(loops, [&](const VersionPair& pair) {
      return change.cases.empty() || pair.change.verdict == Verdict::unknown ||
             (change.is_rough && is_doubtful(pair)) ||
             std::ranges::binary_search(change.loops_run[0],
                                        report_.before.loops[pair.before].entry) ||
             std::ranges::binary_search(change.loops_run[1], report_.after.loops[pair.after].entry);
    });
    if (loops_tell_all({loops.begin(), idle.begin()}, whole)) return;
    whole.functions = {{mc::demangle_briefly(a.symbol), mc::demangle_briefly(b.symbol)},
                       std::move(change),
                       {loops.begin(), idle.begin()}};
    loops.erase(loops.begin(), idle.begin());
    report_.before.loops.push_back(std::move(finding.main_loops[0]));
    report_.after.loops.push_back(std::move(finding.main_loops[1]));
    report_.pairs.push_back(std::move(whole));
  }

  // A function that is merely new, or merely gone, is no regression.
  void add_unmatched() {
    const auto strays = [&](const Contents& side) {
      std::vector<std::string> names;
      const auto is_lone = [](const VersionFunction& one) { return one.has_loops && !one.partner; };
      if (std::ranges::none_of(side.functions, is_lone)) return names;
      const std::vector<bool> covered = side.covered();
      for (std::size_t index = 0; index < covered.size(); ++index) {
        if (!covered[index] && side.functions[index].has_loops)
          names.push_back(mc::demangle_briefly(side.functions[index].symbol));
      }
      return names;
    };
    if (!strays(before_).empty()) report_.unmatched = strays(after_);
  }

  Contents before_;
  Contents after_;
  const InputOptions& selection_;
  VersionsReport& report_;
  std::size_t unchanged_ = 0;                // The loops of the functions that may be skipped.
  std::vector<bool> is_remote_;              // Its tree is vast, and no change lies near its top.
  std::map<std::size_t, Finding> findings_;  // By the new version's function.
};

}  // namespace

void predict_regions(const Session& session, const LoopIndices& regions, int jobs, NestDetail nests,
                     Version& version, const std::vector<bool>& is_brief) {
  // Warnings read better with the instructions' text, but a library's takes long to print.
  constexpr std::size_t most_with_text = 1000;
  constexpr std::size_t regions_per_thread = 32;
  const Detail detail = regions.size() > most_with_text ? Detail::brief : Detail::full;
  Progress progress("loops", regions.size());
  const auto make_worker = [&] {
    return [&, worker = session.workers().front().clone()](std::size_t i) mutable {
      stop_if_interrupted();
      const Region& region = worker.load(session.input(), regions[i], detail);
      RegionSummary summary =
          i < is_brief.size() && is_brief[i]
              ? worker.analyze({.explanation = std::nullopt, .nests = NestDetail::ranked})
                    .explanation.summary
              : worker.summarize(session.input(), region, nests);
      VersionLoop loop = describe_version(region, std::move(summary), worker.predictor());
      loop.region = regions[i];
      return loop;
    };
  };
  parallel_map(regions.size(),
               std::min(thread_count(jobs), 1 + regions.size() / regions_per_thread), make_worker,
               [&](std::size_t, VersionLoop&& loop) {
                 version.loops.push_back(std::move(loop));
                 progress.advance();
               });
}

void compare_functions(Contents before, Contents after, const InputOptions& selection,
                       VersionsReport& report) {
  FunctionComparison(std::move(before), std::move(after), selection, report).compare();
}

}  // namespace takt::session
