#include "profile/path_times.h"

#include <algorithm>
#include <utility>

namespace takt::profile {

const PathTimes::Regions* PathTimes::regions_at(Place place, Modules& modules) {
  return &*known_.insert(place.module < modules.size() ? regions_around(place, modules) : Regions())
               .first;
}

std::vector<PathTimes::Stretch> PathTimes::stretches_of(Place first,
                                                        std::span<const Instruction> instructions,
                                                        Modules& modules) {
  std::vector<Stretch> stretches;
  for (const Instruction& instruction : instructions) {
    const Regions* regions = regions_at(first, modules);
    first.offset += instruction.length;
    if (stretches.empty() || stretches.back().regions != regions) stretches.push_back({0, regions});
    ++stretches.back().instructions;
  }
  return stretches;
}

void PathTimes::add(const Stretch& stretch, std::span<const Place> callers, const PathCost& cost,
                    Modules& modules) {
  if (cost.instructions == 0) return;
  key_.assign(1, stretch.regions);
  for (const Place caller : callers) {
    const auto [known, is_new] = calls_.try_emplace(caller);
    if (is_new) known->second = regions_at(caller, modules);
    key_.push_back(known->second);
  }
  pending_[{excerpts_.size(), key_}].add(cost);
  latest_.add(cost);
}

void PathTimes::end_excerpt() {
  if (latest_.instructions > 0) excerpts_.push_back(std::exchange(latest_, {}));
}

void PathTimes::end_trace(double samples) {
  // Beyond this, a region's new parts are not told apart.
  constexpr std::size_t most_entries = 60'000;
  PathCost all;
  for (const PathCost& excerpt : excerpts_) all.add(excerpt);
  Regions regions;
  for (const auto& [where, cost] : pending_) {
    const auto& [excerpt, lists] = where;
    PathCost others = all;
    if (excerpts_.size() > 1) others.add(excerpts_[excerpt], -1);
    const double cycles = all.instructions * others.cycles / others.instructions;
    const double weight = std::max(samples, 0.5) / std::max(cycles, 1.0);
    const ModuleRegion leaf = lists.front()->empty() ? unknown_region : lists.front()->front();
    own_[leaf].add(cost, weight);
    regions.clear();
    for (const Regions* list : lists) regions.insert(regions.end(), list->begin(), list->end());
    std::ranges::sort(regions);
    regions.erase(std::ranges::unique(regions).begin(), regions.end());
    for (const ModuleRegion& region : regions) {
      std::map<ModuleRegion, Tally>& parts = within_[region];
      const std::size_t before = parts.size();
      const bool has_room = entries_ < most_entries || leaf == region || parts.contains(leaf);
      parts[has_room ? leaf : unknown_region].add(cost, weight);
      entries_ += parts.size() - before;
    }
  }
  pending_.clear();
  excerpts_.clear();
}

// The excerpts give each part's pace, and the counts how much of it ran.
std::optional<PathCost> PathTimes::iteration_of(
    const ModuleRegion& region, const std::map<ModuleRegion, RegionWork>& work) const {
  constexpr double fewest_seen = 24;
  const auto whole = work.find(region);
  if (whole == work.end() ||
      whole->second.iterations < (whole->second.is_exact ? 1 : fewest_seen)) {
    return std::nullopt;
  }
  PathCost counted, uncounted;
  double sampled = 0;
  for (const auto& [leaf, tally] : within_.at(region)) {
    const auto part = work.find(leaf);
    if (part == work.end() || part->second.is_exact != whole->second.is_exact) {
      uncounted.add(tally.cost);
      continue;
    }
    counted.add(tally.cost, part->second.own_instructions / own_.at(leaf).cost.instructions);
    sampled += tally.cost.instructions;
  }
  if (sampled == 0 || counted.instructions == 0) return std::nullopt;
  counted.add(uncounted, counted.instructions / sampled);
  PathCost each;
  each.add(counted, 1 / whole->second.iterations);
  return each;
}

std::map<ModuleRegion, PathTime> PathTimes::times(
    const std::map<ModuleRegion, RegionWork>& work) const {
  constexpr double fewest_instructions = 200, fewest_own_instructions = 40;
  std::map<ModuleRegion, PathTime> times;
  // Code that runs so seldom is alike in being cold.
  PathCost rare;
  for (const auto& [region, own] : own_) {
    if (own.instructions < 4 * fewest_own_instructions) rare.add(own.cost);
  }
  for (const auto& [region, ran] : work) {
    const auto own = own_.find(region);
    const bool is_met = own != own_.end() && own->second.instructions >= fewest_own_instructions;
    const PathCost& cost = is_met ? own->second.cost : rare;
    if (cost.instructions == 0) continue;
    times[region] = {.cycles_per_own_instruction = cost.cycles / cost.instructions,
                     .is_met = is_met};
  }
  for (const auto& [region, parts] : within_) {
    Tally all;
    double near = 0;
    for (const auto& [leaf, tally] : parts) {
      all.cost.add(tally.cost);
      all.instructions += tally.instructions;
      near += leaf.module == region.module ? tally.cost.instructions : 0;
    }
    if (all.instructions < fewest_instructions) continue;
    times[region].iteration = iteration_of(region, work);
    if (near > 0) times[region].per_near_instruction.add(all.cost, 1 / near);
  }
  return times;
}

}  // namespace takt::profile
