#include "session/hardware/profile_regions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <span>
#include <tuple>

#include "explain/interval.h"
#include "explain/warnings.h"
#include "isa/diagnostic_kind.h"
#include "mc/demangle.h"
#include "session/session.h"
#include "support/error.h"

namespace takt::session {
namespace {

constexpr double share_worth_advice = 0.02;
constexpr double least_outer_share = 0.05;
constexpr std::size_t fewest_detailed = 30, most_detailed = 200;
constexpr double samples_worth_detail = 8;

const RegionWeight& weight_of(const Profile& profile, const profile::ModuleRegion& region) {
  return profile.modules[region.module].regions.at(region.key);
}

std::set<profile::ModuleRegion> hottest_regions(const Profile& profile) {
  constexpr double enough = 0.98;
  constexpr double enough_for_strays = 0.93;  // Each has a sample or two, which says little.
  constexpr double always_listed = 0.005;
  constexpr std::size_t most = 5000;
  std::vector<std::pair<double, profile::ModuleRegion>> all;
  double placed = 0;
  for (profile::ModuleIndex module = 0; module < profile.modules.size(); ++module) {
    for (const auto& [key, weight] : profile.modules[module].regions) {
      if (weight.own_share > 0) all.push_back({weight.own_share, {module, key}});
      placed += weight.own_share;
    }
  }
  std::ranges::sort(all, std::greater());
  std::set<profile::ModuleRegion> hottest;
  double covered = 0;
  for (const auto& [share, region] : all) {
    const bool is_stray = share * static_cast<double>(profile.samples) < 2.5;
    const bool has_enough = covered >= placed * (is_stray ? enough_for_strays : enough);
    if (hottest.size() == most || (has_enough && share < always_listed)) break;
    hottest.insert(region);
    covered += share;
  }
  return hottest;
}

// The debug information of a large library can be gigabytes, of which only a few units matter.
void limit_source_lines(const Profile& profile, const profile::Modules& modules) {
  constexpr double share_worth_lines = 0.01;
  for (std::size_t index = 0; index < profile.modules.size(); ++index) {
    std::vector<std::uint64_t> addresses;
    double share = 0;
    for (const auto& [key, weight] : profile.modules[index].regions) {
      addresses.push_back(key.entry.address);
      share += weight.own_share;
    }
    if (addresses.empty() || !modules[index].image().limit_lines_to) continue;
    if (share < share_worth_lines) addresses.clear();
    modules[index].image().limit_lines_to(addresses);
  }
}

// The data or the branches limit a region where they make up a good part of its time.
void find_limit(const PathCost& cost, const Conditions& conditions, ProfiledRegion& region) {
  constexpr double good_part = 0.3;
  const auto& by_level = cost.data_cycles.values;
  const double for_data = std::reduce(by_level.begin(), by_level.end());
  if (std::max(for_data, cost.branch_cycles) < good_part * cost.cycles) return;
  constexpr std::array limits{LimitedBy::core, LimitedBy::l2, LimitedBy::l3, LimitedBy::memory};
  region.limited_by = for_data > cost.branch_cycles
                          ? limits[std::ranges::max_element(by_level) - by_level.begin()]
                          : LimitedBy::branches;

  const std::vector<ExplainedInstruction>& code = region.explanation.instructions;
  for (std::uint32_t index = 0; index < code.size(); ++index) {
    const CodeAddress place = region.key.entry.at(code[index].address);
    const double mispredicted = conditions.branches.at(place).value.mispredicted;
    if (mispredicted <= region.mispredicted) continue;
    region.worst_branch = index;
    region.mispredicted = mispredicted;
  }
}

// The parts of a region's cycles as they were predicted from its conditions.
PathCost cost_by_conditions(NestPredictor& nests, const Conditions& conditions,
                            const ProfiledRegion& region) {
  const RegionSummary& summary = region.explanation.summary;
  PathCost cost{.cycles = region.cycles(),
                .branch_cycles = summary.nest ? summary.nest->branch_cycles : 0};
  const MemoryLevel level =
      std::max(summary.whole().data.costliest, summary.prediction.data.costliest);
  if (level == MemoryLevel::l1) return cost;
  Conditions in_l1 = conditions;
  in_l1.data = {};
  const NestTime near =
      nests.predict({region.key.entry, region.key.is_loop}, in_l1, {.instructions = 1024});
  cost.data_cycles[level] = cost.cycles - near.cycles();
  cost.branch_cycles = std::min(cost.branch_cycles, near.branch_cycles);
  return cost;
}

// A trace is a sample of the region's work, and of an interpreter's only a small part. So its pace
// is applied to the instructions that really ran.
double own_cycles_of(const ProfiledRegion& region, std::optional<double> pace) {
  const RegionSummary& summary = region.explanation.summary;
  if (pace && region.weight.own_instructions) return *pace * *region.weight.own_instructions;
  const double cycles = summary.nest ? summary.nest->parts.front().cycles : region.cycles();
  const double traced = summary.nest ? summary.nest->parts.front().instructions
                                     : static_cast<double>(summary.instruction_count);
  return traced > 0 ? cycles * region.weight.own_instructions.value_or(traced) / traced : cycles;
}

// A long loop with one path reaches a steady state, which says more than any excerpt of it.
bool is_steady(const ProfiledRegion& profiled, const Region& region, const Conditions& conditions) {
  constexpr double fewest_trips = 64;
  return profiled.trips.value_or(0) > fewest_trips && !region.has_inner_loops &&
         !makes_call(region.block) && !has_observed_branches(region, conditions);
}

// An iteration's cost as the excerpts have it. Of a loop whose iterations are too long for traces
// to count, they give only the pace.
std::optional<PathCost> cost_by_paths(const profile::PathTime& time, const RegionSummary& summary) {
  if (time.iteration) return time.iteration;
  const auto is_elsewhere = [](const OmittedCall& call) {
    return call.reason == OmittedCall::Reason::unseen;
  };
  if (!summary.nest || time.per_near_instruction.cycles == 0 ||
      !std::ranges::all_of(summary.omitted_calls, is_elsewhere)) {
    return std::nullopt;
  }
  PathCost cost;
  cost.add(time.per_near_instruction, summary.nest->instructions);
  return cost;
}

// Real paths have every callee, and the overlap of a short loop or function with what is around it.
void adopt(const PathCost& cost, bool nests, Explanation& explanation) {
  constexpr double least_gain = 1.05, same_path = 2;
  RegionSummary& summary = explanation.summary;
  if (nests && !summary.nest) {
    summary.nest_limit = summary.limit;
    summary.nest = {.prediction = summary.prediction, .instructions = cost.instructions};
    const bool is_loop = summary.kind == Region::Kind::loop;
    summary.nest->parts = {{{.kind = is_loop ? TracePart::Kind::loop : TracePart::Kind::call,
                             .entry = summary.entry,
                             .symbol = summary.function,
                             .entries = 1,
                             .iterations = 1},
                            summary.cycles()}};
  }
  // The figures under other conditions are of the path that was traced from the code.
  if (std::max(cost.cycles / summary.cycles(), summary.cycles() / cost.cycles) > same_path) {
    summary.levels.reset();
    summary.unpredictable_cycles.reset();
  }
  if (summary.nest) {
    for (NestTime::Part& part : summary.nest->parts) {
      part.cycles *= cost.cycles / std::max(summary.cycles(), 1e-9);
    }
    summary.nest->branch_cycles = cost.branch_cycles;
    summary.nest->omitted_calls.clear();
  }
  (summary.nest ? summary.nest->prediction : summary.prediction).cycles = cost.cycles;
  summary.has_call = false;
  summary.omitted_calls.clear();
  std::erase_if(summary.warnings, [](const Diagnostic& warning) {
    using enum DiagnosticKind;
    return warning.kind == unseen_callee || warning.kind == recursion ||
           warning.kind == too_many_callees || warning.kind == indirect_update;
  });
  if (!summary.nest) explanation.what_ifs.clear();
  for (Advice& advice : explanation.advice) {
    advice.speedup = std::min(advice.speedup, cost.cycles / advice.cycles);
  }
  std::erase_if(explanation.advice, [](const Advice& one) { return one.speedup < least_gain; });
}

// Holds what one thread needs. It is quickest with the regions of each module in a row.
class RegionPredictor {
 public:
  RegionPredictor(const ProfileRequest& request, const Profile& profile,
                  const profile::Modules& modules, const PathTimesByRegion& paths)
      : request_(request), profile_(profile), modules_(modules), paths_(paths) {}

  ProfiledRegion operator()(ProfiledRegion region) {
    const profile::Module& module = modules_[region.module];
    const Input& input = module.opened();
    RegionSummary& summary = region.explanation.summary;
    summary = {.kind = region.key.is_loop ? Region::Kind::loop : Region::Kind::whole,
               .file = module.path(),
               .address = region.key.entry.address};
    if (!module.has_bytes(region.key.entry)) {
      summary.name = summary.function =
          module.image().sections[region.key.entry.section].labels.front().name;
      summary.warnings.push_back({DiagnosticKind::unread_jit_code});
      return region;
    }
    try {
      predict(input, region);
    } catch (const Error& error) {
      summary.warnings.push_back({DiagnosticKind::not_predicted, {std::string(error.what())}});
    }
    return region;
  }

 private:
  void predict(const Input& input, ProfiledRegion& region) {
    // A worker keeps all the code that it has decoded, which in a large program is too much.
    constexpr int regions_per_set = 12;
    constexpr int regions_per_release = 64;
    if (++predicted_ % regions_per_release == 0) profile::release_pages(modules_);
    if (!worker_ || module_ != region.module) {
      PredictionRequest request = request_.prediction;
      request.assumptions.conditions.merge(profile_.modules[region.module].conditions);
      module_ = region.module;
      worker_.emplace(request, input.isa());
    }
    Worker& worker = *worker_;
    if (region.is_detailed && ++detailed_ % regions_per_set == 0) worker.forget_code();
    const CodeAddress entry = region.key.entry;
    const std::shared_ptr<const FunctionFlow> function =
        worker.nests(input).code().function_at(entry);
    region.explanation.summary.name = mc::demangle_briefly(function->symbol);
    region.explanation.summary.function = mc::demangle(function->symbol);

    const LoopTree& tree = *function->tree;
    const BlockIndex first = block_at(tree.graph(), entry.address);
    if (first == no_block) fail("its code cannot be decoded");
    const Detail detail = region.is_detailed ? Detail::full : Detail::headline;
    const Region& loaded = worker.load(
        input, region.key.is_loop ? tree.body_of(tree.loop_of(first)) : tree.body_from(first),
        worker.predictor().assumptions().conditions, detail);
    explain(input, loaded, worker, region);
    region.is_predicted = true;
  }

  void explain(const Input& input, const Region& loaded, Worker& worker, ProfiledRegion& region) {
    const Conditions& conditions = worker.predictor().assumptions().conditions;
    const auto known = paths_.find({static_cast<profile::ModuleIndex>(region.module), region.key});
    const bool steady = is_steady(region, loaded, conditions);
    const profile::PathTime* time = known == paths_.end() || steady ? nullptr : &known->second;

    Parts parts{.explanation = request_.parts.explanation.value_or(ExplainOptions()),
                .outer_loop = true};
    parts.explanation->what_ifs = region.weight.own_share >= share_worth_advice;
    if (!parts.explanation->what_ifs) {
      const bool is_timed = time != nullptr && time->iteration;
      parts.nests = is_timed || !region.is_detailed ? NestDetail::none : NestDetail::whole;
    }
    if (!region.is_detailed) parts.explanation.reset();
    region.explanation = worker.analyze(parts).explanation;
    const bool has_pace = time != nullptr && (time->is_met || !region.is_detailed);
    region.own_cycles =
        own_cycles_of(region, has_pace ? time->cycles_per_own_instruction : std::nullopt);

    std::optional<PathCost> cost =
        time != nullptr ? cost_by_paths(*time, region.explanation.summary) : std::nullopt;
    if (cost) {
      adopt(*cost, loaded.has_inner_loops || makes_call(loaded.block), region.explanation);
      PredictionKinds kinds;
      kinds.add(PredictionKind::nest);
      region.explanation.summary.interval = interval_of(kinds, worker.predictor().model());
    } else if (parts.nests != NestDetail::none) {
      cost = cost_by_conditions(worker.nests(input), conditions, region);
    } else if (loaded.has_inner_loops) {
      RegionSummary& summary = region.explanation.summary;
      summary.has_call = true;
      set_interval(summary.interval.kinds, worker.predictor().model(), summary);
    }
    if (cost) find_limit(*cost, conditions, region);
  }

  const ProfileRequest& request_;
  const Profile& profile_;
  const profile::Modules& modules_;
  const PathTimesByRegion& paths_;
  std::size_t module_ = 0;
  std::optional<Worker> worker_;  // For that module.
  int predicted_ = 0;
  int detailed_ = 0;
};

}  // namespace

std::vector<ProfiledRegion> choose_regions(const Profile& profile,
                                           const profile::Nestings& nestings) {
  const std::set<profile::ModuleRegion> hottest = hottest_regions(profile);
  // The loops of a hot region's own function, and those of its caller.
  std::set<profile::ModuleRegion> chosen = hottest;
  for (const auto& [regions, count] : nestings) {
    if (!hottest.contains(regions.front())) continue;
    int functions = 0;
    for (const profile::ModuleRegion& region : regions) {
      if (!region.key.is_loop && ++functions == 2) break;
      if (region.key.is_loop && weight_of(profile, region).share >= least_outer_share) {
        chosen.insert(region);
      }
    }
  }

  std::vector<ProfiledRegion> regions;
  regions.reserve(chosen.size());
  for (const profile::ModuleRegion& one : chosen) {
    ProfiledRegion& region =
        regions.emplace_back(ProfiledRegion{one.module, one.key, weight_of(profile, one)});
    const auto& trips = profile.modules[one.module].conditions.trips.at(one.key.entry);
    if (one.key.is_loop && trips.origin == ConditionOrigin::profile) region.trips = trips.value;
    if (const double iterations = region.weight.iterations.value_or(0);
        iterations > 0 && profile.observed_cycles) {
      region.observed = *profile.observed_cycles * region.weight.share / iterations;
    }
  }
  const auto samples_of = [&](const ProfiledRegion& region) {
    return static_cast<double>(profile.samples) *
           (region.weight.own_share + (region.key.is_loop ? region.weight.share / 16 : 0));
  };
  std::ranges::stable_sort(regions, std::greater(), samples_of);
  for (std::size_t rank = 0; rank < std::min(most_detailed, regions.size()); ++rank) {
    regions[rank].is_detailed =
        rank < fewest_detailed || samples_of(regions[rank]) >= samples_worth_detail;
  }
  std::ranges::stable_sort(regions, std::greater(), [](const ProfiledRegion& region) {
    // Sums of the same samples in another order differ in their last bits.
    return std::tuple(static_cast<float>(region.weight.share), region.weight.own_share);
  });
  return regions;
}

void predict_regions(const ProfileRequest& request, std::size_t threads,
                     const profile::Modules& modules, const PathTimesByRegion& paths,
                     ProfileResult& result) {
  constexpr std::size_t regions_per_thread = 8;
  constexpr std::size_t most_threads = 4;  // Each takes tens of megabytes.
  threads = std::min(threads, result.regions.size() > most_detailed ? 2 : most_threads);
  std::vector<ProfiledRegion*> order;
  for (ProfiledRegion& region : result.regions) order.push_back(&region);
  std::ranges::sort(order, {}, [](const ProfiledRegion* region) {
    return std::pair(region->module, region->key);
  });
  limit_source_lines(result.profile, modules);
  const auto make_worker = [&] {
    return [&, predictor = RegionPredictor(request, result.profile, modules, paths)](
               std::size_t index) mutable { return predictor(*order[index]); };
  };
  parallel_map(
      result.regions.size(), std::min(threads, 1 + result.regions.size() / regions_per_thread),
      make_worker,
      [&](std::size_t index, ProfiledRegion&& region) { *order[index] = std::move(region); });
}

}  // namespace takt::session
