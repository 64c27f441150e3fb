#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "profile/path_times.h"
#include "profile/replay.h"

namespace takt::profile {

// Cuts a few excerpts from each trace as it is read, has them timed, and adds up their cycles.
class ExcerptCutter {
 public:
  explicit ExcerptCutter(TimeExcerpt time) : time_(std::move(time)) {}

  // `entries` is the length of its log.
  void start_trace(std::size_t entries, std::size_t excerpts, const Callers& callers,
                   Modules& modules);
  void end_trace(double samples);

  // Each is of the latest block's last instruction. A call is known by its last byte.
  void call(Place call) { stack_.push_back(call); }
  void return_to(Place call);
  void note_guess(bool is_right, bool has_slow_target) {
    if (!is_cutting_) return;
    excerpt_.steps.back().mispredicted = !is_right;
    excerpt_.steps.back().has_slow_target = has_slow_target;
  }

  // Takes the block that starts at `entry` of the log. Gives its steps if it is in an excerpt.
  std::span<Excerpt::Step> add(std::size_t entry, Place first, const ReplayedBlock& block,
                               std::span<const std::uint64_t> addresses,
                               std::vector<PathTimes::Stretch>& stretches) {
    if (entry < next_start_ && !is_cutting_) return {};
    return cut(entry, first, block, addresses, stretches);
  }
  bool is_cutting() const { return is_cutting_; }
  // How an access of the latest block fared, by its number there.
  void note_access(const ReplayedBlock& block, std::size_t number, const AccessMix& mix);

  // Of the latest trace; 0 if it was too short.
  double cycles_per_instruction() const {
    return latest_.cycles / std::max(latest_.instructions, 1.0);
  }
  PathTimes take_times() { return std::move(times_); }

 private:
  struct Piece {
    PathTimes::Stretch stretch;
    std::size_t callers = 0;  // In stacks_.
  };

  std::span<Excerpt::Step> cut(std::size_t entry, Place first, const ReplayedBlock& block,
                               std::span<const std::uint64_t> addresses,
                               std::vector<PathTimes::Stretch>& stretches);
  void finish_excerpt();

  TimeExcerpt time_;
  PathTimes times_;
  Modules* modules_ = nullptr;
  std::vector<Place> stack_;  // The outermost call first.
  std::size_t next_start_ = 0;
  std::size_t spacing_ = 0;
  bool is_cutting_ = false;
  PathCost latest_;
  Excerpt excerpt_;
  std::vector<Piece> pieces_;
  std::vector<std::vector<Place>> stacks_;
};

}  // namespace takt::profile
