#include "profile/reuse_sample.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace takt::profile {
namespace {

// At 0 and at 1 the formulas have only limits.
double inner(double skew) { return std::abs(skew - 1) < 0.001 ? 0.999 : std::max(skew, 0.001); }

}  // namespace

void ReuseSample::end_window(double cycles) {
  window_ = (window_ + 1) & window_mask;
  constexpr double fading = 0.9, fewest_cycles = 2000;
  rates_ = fading * rates_ + (lines_ + 1) / std::max(cycles, fewest_cycles);
  windows_ = fading * windows_ + 1;
  std::shift_right(marked_.begin(), marked_.end(), 1);
  marked_.front() = std::exchange(lines_, 0);
}

ReuseSample::Met ReuseSample::touch(std::uint64_t line) {
  std::uint64_t& slot = slots_[line * 0x9e37'79b9'7f4a'7c15 >> (64 - slot_bits)];
  const std::uint64_t key = line << (window_bits + 2);
  const std::uint64_t age = (window_ - slot) & window_mask;
  const bool is_held = (slot ^ key) >> (window_bits + 2) == 0 && age < popular_windows;
  if (is_held && age == 0) return Met::often;
  const std::uint64_t times = is_held ? slot >> window_bits & 3 : 0;
  slot = key | std::min<std::uint64_t>(times + 1, 3) << window_bits | window_;
  if (times > 1) return Met::often;
  ++lines_;
  return times == 1 && age <= late_windows ? Met::once_lately : Met::not_lately;
}

double Reuse::misses() const { return std::pow(1 + inner(skew) * uses, -1 / inner(skew)); }

double Reuse::distinct() const {
  const double bend = inner(skew), some = std::max(uses, 1e-6);
  return (1 - std::pow(1 + bend * some, 1 - 1 / bend)) / (1 - bend) / some;
}

}  // namespace takt::profile
