#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "model/hierarchy.h"

// What this machine gives a program just now. None of it looks at the program.
namespace takt::profile {

// In cycles per second. It takes some tens of microseconds.
std::optional<double> measure_clock_rate();

// Finds how long L3 keeps a line that has been useful, and is then left alone. In a virtual
// machine, the program's traffic and that of others may push it out within milliseconds.
class L3Lifetime {
 public:
  explicit L3Lifetime(const Hierarchy& hierarchy);

  // Looks at the lines that it left last time, if that was on this CPU, and leaves them again. It
  // takes about a tenth of a millisecond.
  void look();
  // Whether now is the time for a look that would tell the most.
  bool is_due() const;
  double seconds() const { return waited_ / losses_; }

 private:
  using Clock = std::chrono::steady_clock;

  double seconds_to_load() const;
  void push_out_of_l2() const;

  std::vector<std::uint8_t> memory_;  // The lines that wait, and then enough to flush L2.
  Clock::time_point left_at_;
  int cpu_ = -1;
  double hit_seconds_ = 1;
  double miss_seconds_ = 0;
  // Both fade. They start as for a machine that is fairly quiet.
  double waited_ = 0.002;
  double losses_ = 0.04;
};

}  // namespace takt::profile
