#include "profile/estimates.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <optional>
#include <vector>

namespace takt::profile {
namespace {

// The samples of one function's blocks.
struct SampledFunction {
  std::shared_ptr<const FunctionFlow> flow;
  std::vector<double> samples;
};

void estimate_branches_in(const SampledFunction& function, Conditions& conditions) {
  constexpr double fewest_samples = 12;
  const LoopTree& tree = *function.flow->tree;
  const FlowGraph& graph = tree.graph();
  const Predecessors predecessors = predecessors_of(graph);
  const auto density = [&](BlockIndex block) {
    return function.samples[block] / graph[block].instructions;
  };
  for (BlockIndex block = 0; block < graph.size(); ++block) {
    const CodeAddress branch = function.flow->entry.at(graph[block].last);
    const auto& ways = graph[block].successors;
    if (graph[block].flow != Flow::conditional_jump || ways.size() != 2 ||
        conditions.branches.places.contains(branch) ||
        std::ranges::any_of(ways,
                            [&](auto way) { return tree.loop_of(way) != tree.loop_of(block); }) ||
        function.samples[block] + function.samples[ways[0]] + function.samples[ways[1]] <
            fewest_samples) {
      continue;
    }
    // A block that others lead to has their samples too.
    const auto weight = [&](BlockIndex way, BlockIndex other) {
      if (predecessors[way].size() == 1) return density(way);
      return std::max(density(block) - density(other), 0.0);
    };
    const double first = weight(ways[0], ways[1]), second = weight(ways[1], ways[0]);
    if (first + second == 0 ||
        (predecessors[ways[0]].size() > 1 && predecessors[ways[1]].size() > 1))
      continue;
    const Destinations destinations{
        {{branch.at(graph[ways[0]].address), first / (first + second)},
         {branch.at(graph[ways[1]].address), second / (first + second)}}};
    conditions.branches.offer(branch, {destinations, ConditionOrigin::profile});
  }
}

// The iterations of `region` for each one of `anchor`, if that is known to a few percent.
std::optional<double> ratio_of(const SeenRegion& region, const SeenRegion& anchor) {
  constexpr double plenty = 200, some = 3;
  if (std::min(region.iterations, anchor.iterations) >= plenty) {
    return region.iterations / anchor.iterations;
  }
  // One is seen to start as the other goes round.
  if (std::min(region.entries, anchor.iterations) >= some && region.trips_are_span &&
      std::abs(region.entries / anchor.iterations - 1) < 0.3) {
    return region.trips;
  }
  if (std::min(anchor.entries, region.iterations) >= some && anchor.trips_are_span &&
      std::abs(anchor.entries / region.iterations - 1) < 0.3) {
    return 1 / anchor.trips;
  }
  return std::nullopt;
}

}  // namespace

SeenRegion seen_loop(double iterations, double entries, const LoopProgress& progress) {
  constexpr double plenty = 400;
  if (progress.span && entries < plenty) {
    const double expected = iterations / *progress.span;
    if (std::abs(entries - expected) <= 2.5 * std::sqrt(expected) + 0.5) {
      return {iterations, entries, *progress.span, true};
    }
  }
  return {iterations, entries, std::max(iterations / std::max(entries, 0.5), 1.0)};
}

void estimate_counts(const std::map<ModuleRegion, SeenRegion>& seen,
                     const std::map<ModuleRegion, LoopProgress>& progress, const Nestings& nestings,
                     Profile& profile) {
  constexpr double least_share = 0.001;
  const auto weight_of = [&](const ModuleRegion& region) -> RegionWeight& {
    return profile.modules[region.module].regions[region.key];
  };
  const auto samples = static_cast<double>(profile.samples);
  std::map<ModuleRegion, std::vector<const Nestings::value_type*>> nestings_with;
  for (const auto& nesting : nestings) {
    for (const ModuleRegion& region : nesting.first) nestings_with[region].push_back(&nesting);
  }
  std::deque<ModuleRegion> anchors;
  for (const auto& [region, measured] : progress) {
    if (!measured.iterations_per_sample || !nestings_with.contains(region)) continue;
    RegionWeight& weight = weight_of(region);
    if (weight.iterations) continue;
    weight.iterations = *measured.iterations_per_sample * weight.share * samples;
    anchors.push_back(region);
  }
  // A count passes to each region that runs hardly anywhere but with the one that has it.
  for (; !anchors.empty(); anchors.pop_front()) {
    const ModuleRegion anchor = anchors.front();
    if (!seen.contains(anchor)) continue;
    std::map<ModuleRegion, double> shared;
    for (const auto* nesting : nestings_with[anchor]) {
      for (const ModuleRegion& region : nesting->first) {
        shared[region] += static_cast<double>(nesting->second) / samples;
      }
    }
    for (const auto& [region, share] : shared) {
      RegionWeight& weight = weight_of(region);
      if (weight.iterations || share < std::max(0.9 * weight.share, least_share) ||
          !seen.contains(region)) {
        continue;
      }
      if (const std::optional<double> ratio = ratio_of(seen.at(region), seen.at(anchor))) {
        weight.iterations = *ratio * weight_of(anchor).iterations.value_or(0);
        anchors.push_back(region);
      }
    }
  }
}

void estimate_branches(Recording& recording, Profile& profile) {
  std::map<Place, double> samples;
  for (const auto& [callers, places] : recording.samples.table()) {
    for (const auto& [place, count] : places) samples[place] += static_cast<double>(count);
  }
  std::map<std::pair<ModuleIndex, CodeAddress>, SampledFunction> functions;
  for (const auto& [place, count] : samples) {
    Module& module = recording.modules[place.module];
    const std::optional<CodeAddress> address = module.locate(place.offset);
    if (!address) continue;
    const std::shared_ptr<const FunctionFlow> flow = module.code()->function_at(*address);
    SampledFunction& function = functions[{place.module, flow->entry}];
    function.flow = flow;
    function.samples.resize(flow->tree->graph().size());
    const BlockIndex block = block_at(flow->tree->graph(), address->address);
    if (block != no_block) function.samples[block] += count;
  }
  for (const auto& [key, function] : functions) {
    estimate_branches_in(function, profile.modules[key.first].conditions);
  }
}

}  // namespace takt::profile
