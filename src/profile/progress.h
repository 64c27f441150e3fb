#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "profile/recorder.h"
#include "profile/shares.h"

namespace takt::profile {

// What the sampled registers say of a loop that lasts for several samples.
struct LoopProgress {
  std::optional<double> iterations_per_sample;
  // The steps from the lowest value of its counter to the highest. They are its trips if it always
  // covers the same range.
  std::optional<double> span;
  // The iterations again, if each iteration of a counted loop around it runs it once over its span.
  std::optional<double> driven_per_sample;
};

// Counts iterations from how far a loop's counter or pointer moves from one sample to the next.
class ProgressMeter {
 public:
  void see(const Sample& sample, Modules& modules);
  std::map<ModuleRegion, LoopProgress> results() const;

 private:
  using Registers = std::uint32_t;  // A bit for each integer register.

  struct Counter {
    Register reg;
    std::int64_t step = 0;
    double samples = 0;
    double forward = 0;  // Pairs of samples with the same invariants, by how it moved.
    double otherwise = 0;
    double still = 0;  // Of the forward ones.
    double steps = 0;
    std::int64_t lowest = std::numeric_limits<std::int64_t>::max();
    std::int64_t highest = std::numeric_limits<std::int64_t>::min();
    double mean = 0;
    double squares = 0;  // Of the distances from that.

    void note(std::uint64_t value, std::optional<std::uint64_t> before);
    double range() const { return static_cast<double>(highest) - static_cast<double>(lowest); }
    // As it does if the loop goes over the same range each time.
    bool is_spread_evenly() const;
  };
  struct WatchedLoop {
    Registers written = 0;
    std::vector<Counter> counters;
    double samples = 0;
    double pairs = 0;  // Successive samples of a thread that were both in it.
    // The samples in which it was entered from the place that has most of them, by Boyer and
    // Moore's vote, and the loop that comes to that place in each iteration.
    double votes = 0;
    const void* entrance = nullptr;
    const WatchedLoop* driver = nullptr;
  };
  struct Surroundings {
    std::vector<WatchedLoop*> loops;  // That have counters, the innermost first.
    // The loop whose every iteration comes to this place once, or else to its innermost loop.
    const WatchedLoop* driver_of_place = nullptr;
    const WatchedLoop* driver_of_loop = nullptr;
    WatchedLoop* innermost = nullptr;
    bool is_outermost = false;  // Of that one, in its function.
  };
  using Values = std::vector<std::uint64_t>;
  // A loop that a thread was in, with the registers of the loop's own frame.
  struct Visit {
    WatchedLoop* loop = nullptr;
    Values values;
    Registers hidden = 0;  // By a callee.
  };

  const Surroundings& surroundings_of(Place place, Modules& modules);
  void note_entrance(const Sample& sample, Modules& modules);
  static void note(const Visit& visit, const Visit* earlier);
  static WatchedLoop examine(Code& code, const FunctionFlow& function, LoopIndex loop, Isa isa);

  std::map<Place, int> pages_;  // The samples in each, up to those that make it worth a look.
  std::map<Place, Surroundings> places_;
  std::map<ModuleRegion, WatchedLoop> loops_;
  std::unordered_map<pid_t, std::vector<Visit>> threads_;
};

}  // namespace takt::profile
