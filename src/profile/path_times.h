#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "flow/excerpt.h"
#include "profile/shares.h"

namespace takt::profile {

// Gives the cost of each step of an excerpt on the CPU that the prediction is for.
using TimeExcerpt = std::function<std::span<const PathCost>(const Excerpt&)>;

// How often a region ran, in the whole run if that was counted, and otherwise within the traces.
struct RegionWork {
  double iterations = 0;
  double own_instructions = 0;  // In all of them.
  bool is_exact = false;
};

// What the excerpts say of a region.
struct PathTime {
  // Of an iteration, with its inner loops and callees. It takes enough iterations to tell.
  std::optional<PathCost> iteration;
  // All that it runs, for each instruction that is in its own module.
  PathCost per_near_instruction;
  std::optional<double> cycles_per_own_instruction;
  bool is_met = false;  // Or else that pace is the one of all the code that excerpts hardly met.
};

// Adds up the predicted cycles of excerpts by the regions that they lie in, just as samples are.
class PathTimes {
 public:
  // Instructions in a row that lie in the same regions.
  struct Stretch {
    std::uint32_t instructions = 0;
    const std::vector<ModuleRegion>* regions = nullptr;
  };

  // Of the instructions of a block that starts at `first`.
  std::vector<Stretch> stretches_of(Place first, std::span<const Instruction> instructions,
                                    Modules& modules);

  void add(const Stretch& stretch, std::span<const Place> callers, const PathCost& cost,
           Modules& modules);
  void end_excerpt();
  // A trace starts at a random time, so its cycles get the same weight for each sample that it
  // stands for. An excerpt's weight comes from the pace of the others: its own would favour those
  // that happen to have few misses.
  void end_trace(double samples);

  std::map<ModuleRegion, PathTime> times(const std::map<ModuleRegion, RegionWork>& work) const;

 private:
  struct Tally {
    PathCost cost;
    double instructions = 0;  // Without weights.

    void add(const PathCost& more, double weight) {
      cost.add(more, weight);
      instructions += more.instructions;
    }
  };
  using Regions = std::vector<ModuleRegion>;
  static constexpr ModuleRegion unknown_region{~ModuleIndex{0}};

  const Regions* regions_at(Place place, Modules& modules);
  std::optional<PathCost> iteration_of(const ModuleRegion& region,
                                       const std::map<ModuleRegion, RegionWork>& work) const;

  std::set<Regions> known_;
  std::map<Place, const Regions*> calls_;
  // Of the present trace: by the excerpt, the regions of the code and then those of each caller.
  std::map<std::pair<std::size_t, std::vector<const Regions*>>, PathCost> pending_;
  std::vector<PathCost> excerpts_;
  PathCost latest_;
  std::vector<const Regions*> key_;
  std::map<ModuleRegion, Tally> own_;
  // By a region, and then by the region within it whose own code it is.
  std::map<ModuleRegion, std::map<ModuleRegion, Tally>> within_;
  std::size_t entries_ = 0;
};

}  // namespace takt::profile
