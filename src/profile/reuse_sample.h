#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

namespace takt::profile {

// The lines that windows have met, as a sample of those that a large cache has served.
//
// A line that several windows have met is popular, and so is cached. Those that one of the latest
// windows has met stand for the others. Earlier ones would not, as working sets move on.
class ReuseSample {
 public:
  enum class Met : std::uint8_t { not_lately, once_lately, often };

  void end_window(double cycles);
  Met touch(std::uint64_t line);
  // That the latest windows have met, without the popular ones.
  double marks() const { return std::reduce(marked_.begin(), marked_.end()); }
  // At which the program meets such lines. Each window stands for as much time, however short.
  double lines_per_cycle() const { return rates_ / windows_; }

 private:
  static constexpr std::uint64_t late_windows = 6, popular_windows = 256;
  static constexpr int window_bits = 14, slot_bits = 19;
  static constexpr std::uint64_t window_mask = (1 << window_bits) - 1;

  // Each has a line, two bits that count the windows that met it, and the latest of those.
  std::vector<std::uint64_t> slots_ = std::vector<std::uint64_t>(1 << slot_bits);
  std::array<double, late_windows> marked_{};  // The latest first.
  double rates_ = 1e-5, windows_ = 0.01;       // Both fade.
  std::uint64_t window_ = 0;
  double lines_ = 0;  // Of the present one.
};

// How the lines fare that are new to a window, in a cache that keeps a line for a given time.
struct Reuse {
  // The mean number of times that such a line was used within that time before.
  double uses = 0;
  // 0 if all lines are equally popular. Otherwise the misses fall as a power of the uses, as in
  // Fisher's count of unseen species: at 2 as their square root, which is typical of Zipf's law.
  double skew = 0;

  double misses() const;
  // The distinct lines, as a part of all uses within that time.
  double distinct() const;
};

}  // namespace takt::profile
