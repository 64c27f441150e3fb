#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "predict/lowered_block.h"

namespace takt {

// Finds the cycle with the most latency for each iteration that it spans.
//
// This is policy iteration. With each edge weighed as latency - ratio * distance, a cycle of
// positive weight has a higher ratio. Longest-path sweeps either expose one or settle, which proves
// the ratio. Edges within an iteration point forward, so one sweep crosses a whole iteration.
class CycleRatioSolver {
 public:
  // `edges` are sorted by `to`. Gives 0 if no cycle has any latency.
  double solve(std::size_t node_count, std::span<const Edge> edges);

  // The same figure, for a graph that may be large and mostly off its cycles. It has no cycle().
  double largest_ratio(std::size_t node_count, std::span<const Edge> edges);

  // The edges of the cycle that solve() found, each ending where the next starts.
  std::vector<std::uint32_t> cycle(std::span<const Edge> edges) const;

 private:
  struct State {
    double length = 0;
    std::uint32_t last_edge = no_node;
    std::uint32_t walk = 0;
  };

  bool sweep(std::span<const Edge> edges, double ratio);
  double best_cycle(std::span<const Edge> edges, double ratio);

  std::vector<std::uint32_t> places_;  // By node: see largest_ratio().
  Tray<Edge> kept_;
  std::vector<State> states_;
  std::vector<std::uint32_t> carried_to_;  // Every cycle passes through one of these nodes.
  std::vector<std::uint32_t> cycle_backwards_;
  std::uint32_t walks_ = 0;
};

}  // namespace takt
