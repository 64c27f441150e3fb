#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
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

    void note(std::uint64_t value, std::optional<std::uint64_t> before);
    std::int64_t widened(std::uint64_t bits) const;
    double steps_between(std::uint64_t before, std::uint64_t value) const {
      return static_cast<double>(widened(value - before)) / static_cast<double>(step);
    }
  };
  // How far a loop's first counter and that of the loop around it move between two samples.
  struct Laps {
    double pairs = 0;
    double inner = 0, outer = 0;  // Sums of steps, and then of their products.
    double inner_squares = 0, outer_squares = 0, products = 0;

    void note(double inner_steps, double outer_steps);
    // The outer loop's iterations for each time that the counter goes over its span, if that is
    // known to a few percent. The less the counter seems to move, the more often it has wrapped.
    std::optional<double> iterations_per_lap(double span) const;
  };
  struct WatchedLoop {
    Registers written = 0;
    std::vector<Counter> counters;
    double samples = 0;
    double pairs = 0;                     // Successive samples of a thread that were both in it.
    const WatchedLoop* around = nullptr;  // In the first such pair.
    Laps laps;
  };
  using Values = std::vector<std::uint64_t>;
  // A loop that a thread was in, with the registers of the loop's own frame.
  struct Visit {
    WatchedLoop* loop = nullptr;
    Values values;
    Registers hidden = 0;  // By a callee.
  };

  const std::vector<WatchedLoop*>& loops_around(Place place, Modules& modules);
  static void note(const Visit& visit, const Visit* earlier);
  static void note_laps(std::span<const Visit> visits, std::span<const Visit> earlier);
  static void add_laps(const WatchedLoop& loop, LoopProgress& progress);
  static WatchedLoop examine(Code& code, const FunctionFlow& function, LoopIndex loop, Isa isa);

  std::map<Place, int> pages_;  // The samples in each, up to those that make it worth a look.
  std::map<Place, std::vector<WatchedLoop*>> places_;
  std::map<ModuleRegion, WatchedLoop> loops_;
  std::unordered_map<pid_t, std::vector<Visit>> threads_;
};

}  // namespace takt::profile
