#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "predict/sim/plan.h"

namespace takt {

// Tells the steady pace of a run from the ends of its iterations, as early as it can.
class PaceFinder {
 public:
  struct Pace {
    double cycles = 0;
    int period = 0;  // 0 for an estimate.
  };

  // No pace is faster than the bounds.
  void reset(const LoweredBlock& lowered, const Plan& plan, const Bounds& bounds);

  // Takes the next iteration, and whether anything but the front end has yet held the renamer up.
  // Gives the pace after a bounded number of them.
  std::optional<Pace> add(Ticks finish, Ticks in_flight, std::uint64_t fingerprint,
                          bool has_stalled);

  int iterations() const { return iterations_; }

 private:
  struct Sample {
    Ticks finish = 0;
    Ticks in_flight = 0;
    std::uint64_t fingerprint = 0;
  };

  std::optional<Pace> repetition();
  std::optional<Pace> estimate();
  double recent_pace() const {
    return slope(std::min(iterations() / 2, iterations() - 2), iterations());
  }
  bool is_at_bound(double cycles) const;
  bool may_yet_fill(const Sample& sample, double cycles) const;
  double slope(int first, int end) const;

  double bound_ = 0;
  double window_ = 0;  // The fewest iterations that fill a buffer.
  int quick_look_ = 0;
  int checkpoint_ = 0;
  int warm_ = 0;  // The iterations after which the buffers can have filled.
  int limit_ = 0;
  int iterations_ = 0;
  int ops_ = 0;
  bool has_stalled_ = false;
  Ticks afterlife_ = 0;  // For which a buffer may hold an instruction that has retired.
  int period_ = 0;
  int repeats_ = 0;
  std::vector<Sample> samples_;
  std::array<std::uint16_t, 256> last_seen_{};  // By fingerprint, counting from 1.
};

}  // namespace takt
