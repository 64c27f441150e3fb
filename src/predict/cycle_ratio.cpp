#include "predict/cycle_ratio.h"

#include <algorithm>

namespace takt {

[[gnu::flatten]] double CycleRatioSolver::solve(std::size_t node_count,
                                                std::span<const Edge> edges) {
  cycle_backwards_.clear();
  carried_to_.clear();
  for (const Edge& edge : edges) {
    if (edge.distance != 0) carried_to_.push_back(edge.to);
  }
  if (carried_to_.empty()) return 0;
  states_.assign(node_count, {});
  walks_ = 0;
  double ratio = 0;
  while (sweep(edges, ratio)) {
    const double better = best_cycle(edges, ratio);
    if (better > ratio) std::ranges::fill(states_, State{});
    ratio = better;
  }
  return ratio;
}

// Most cycles are one edge. A node of any other lies on a path from an edge between iterations, and
// on one to such an edge.
double CycleRatioSolver::largest_ratio(std::size_t node_count, std::span<const Edge> edges) {
  constexpr std::uint32_t follows = 1;
  constexpr std::uint32_t leads = 2;
  constexpr std::size_t few_nodes = 16;
  if (places_.size() < node_count + few_nodes) places_.resize(node_count + few_nodes);
  std::uint32_t* const places = places_.data();
  std::fill_n(places, few_nodes, 0);
  if (node_count > few_nodes) std::fill_n(places, node_count, 0);
  float lone = 0;
  double ratio = 0;
  std::uint32_t carried = 0;
  for (const Edge& edge : edges) {
    const bool loops = edge.from == edge.to;
    const std::uint32_t carries = (edge.distance != 0) & !loops;
    if (edge.distance > 1 && loops) [[unlikely]] {
      ratio = std::max(ratio, static_cast<double>(edge.latency) / edge.distance);
    } else {
      lone = std::max(lone, edge.latency * static_cast<float>(loops));
    }
    places[edge.to] |= (carries | places[edge.from]) & follows;
    places[edge.from] |= carries * leads;
    carried |= carries;
  }
  ratio = std::max<double>(ratio, lone);
  if (carried == 0) return ratio;
  std::uint32_t closes = 0;
  for (std::size_t i = edges.size(); i-- > 0;) {
    const Edge& edge = edges[i];
    places[edge.from] |= places[edge.to] & leads;
    closes |= static_cast<std::uint32_t>(places[edge.from] == (follows | leads));
  }
  if (closes == 0) return ratio;

  std::uint32_t count = 0;
  for (std::uint32_t& place : std::span(places, node_count)) {
    const bool is_kept = place == (follows | leads);
    count += is_kept;
    place = count * is_kept;
  }
  kept_.clear();
  Edge* kept = kept_.room_for(edges.size());
  for (const Edge& edge : edges) {
    *kept = {places[edge.from] - 1, places[edge.to] - 1, edge.latency, edge.distance};
    kept += (places[edge.from] != 0) & (places[edge.to] != 0) & (edge.from != edge.to);
  }
  kept_.end_at(kept);
  return std::max(ratio, solve(count, kept_));
}

std::vector<std::uint32_t> CycleRatioSolver::cycle(std::span<const Edge> edges) const {
  std::vector<std::uint32_t> forwards(cycle_backwards_.rbegin(), cycle_backwards_.rend());
  const auto starts_first = [&](std::uint32_t edge) { return edges[edge].from; };
  std::ranges::rotate(forwards, std::ranges::min_element(forwards, {}, starts_first));
  return forwards;
}

// True if any path grew.
bool CycleRatioSolver::sweep(std::span<const Edge> edges, double ratio) {
  constexpr double rounding_error = 1e-6;
  bool grew = false;
  for (std::uint32_t i = 0; i < edges.size(); ++i) {
    const Edge& edge = edges[i];
    const double length = states_[edge.from].length + edge.latency - ratio * edge.distance;
    State& state = states_[edge.to];
    // Within an iteration a tie is taken too, so that edges without latency can close a cycle.
    if (length > state.length + rounding_error) {
      grew = true;
    } else if (state.last_edge != no_node || edge.distance != 0) {
      continue;
    }
    state.length = std::max(state.length, length);
    state.last_edge = i;
  }
  return grew;
}

// Follows the last edges backwards, and keeps the best cycle that beats `ratio`.
double CycleRatioSolver::best_cycle(std::span<const Edge> edges, double ratio) {
  const std::uint32_t earlier_walks = walks_;
  const auto before = [&](std::uint32_t node) { return edges[states_[node].last_edge].from; };
  for (const std::uint32_t start : carried_to_) {
    const std::uint32_t walk = ++walks_;
    std::uint32_t node = start;
    for (; states_[node].walk <= earlier_walks && states_[node].last_edge != no_node;
         node = before(node)) {
      states_[node].walk = walk;
    }
    if (states_[node].walk != walk) continue;

    const auto for_each_edge = [&](auto visit) {
      std::uint32_t member = node;
      do visit(states_[member].last_edge);
      while ((member = before(member)) != node);
    };
    double latency = 0;
    double distance = 0;
    for_each_edge([&](std::uint32_t edge) {
      latency += edges[edge].latency;
      distance += edges[edge].distance;
    });
    if (latency / distance <= ratio) continue;
    ratio = latency / distance;
    cycle_backwards_.clear();
    for_each_edge([&](std::uint32_t edge) { cycle_backwards_.push_back(edge); });
  }
  return ratio;
}

}  // namespace takt
