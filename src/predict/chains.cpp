#include "predict/chains.h"

#include <algorithm>
#include <functional>

#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/strong_components.hpp>
#include <boost/iterator/transform_iterator.hpp>

#include "predict/cycle_ratio.h"

namespace takt {
namespace {

// Nodes that depend on each other, renumbered from 0.
struct Component {
  std::uint32_t node_count = 0;
  std::vector<Edge> edges;
  std::vector<std::uint32_t> original_edges;
};

// Those that have an edge, which few do.
std::vector<Component> strong_components(const LoweredBlock& lowered) {
  // Reversing the edges keeps the components, and makes them sorted by source.
  using Graph =
      boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, boost::no_property,
                                         boost::no_property, std::uint32_t, std::uint32_t>;
  const auto reversed = [](const Edge& edge) { return std::pair(edge.to, edge.from); };
  const Graph graph(boost::edges_are_sorted,
                    boost::make_transform_iterator(lowered.edges.begin(), +reversed),
                    boost::make_transform_iterator(lowered.edges.end(), +reversed),
                    static_cast<std::uint32_t>(lowered.nodes.size()),
                    static_cast<std::uint32_t>(lowered.edges.size()));
  std::vector<std::uint32_t> component_of(lowered.nodes.size());
  std::vector<std::uint32_t> sizes(boost::strong_components(
      graph,
      boost::make_iterator_property_map(component_of.begin(), get(boost::vertex_index, graph))));

  std::vector<std::uint32_t> renumbered;
  renumbered.reserve(component_of.size());
  for (const std::uint32_t index : component_of) renumbered.push_back(sizes[index]++);
  std::vector<Component> components;
  std::vector<std::uint32_t> places(sizes.size(), no_node);
  for (std::uint32_t i = 0; i < lowered.edges.size(); ++i) {
    Edge edge = lowered.edges[i];
    const std::uint32_t index = component_of[edge.to];
    if (component_of[edge.from] != index) continue;
    if (places[index] == no_node) {
      places[index] = components.size();
      components.push_back({sizes[index]});
    }
    Component& component = components[places[index]];
    edge.from = renumbered[edge.from];
    edge.to = renumbered[edge.to];
    component.edges.push_back(edge);
    component.original_edges.push_back(i);
  }
  return components;
}

}  // namespace

std::vector<Chain> loop_carried_chains(const LoweredBlock& lowered) {
  std::vector<Chain> chains;
  CycleRatioSolver solver;
  for (const Component& component : strong_components(lowered)) {
    if (solver.solve(component.node_count, component.edges) == 0) continue;
    Chain& chain = chains.emplace_back(Chain{.iterations = 0});
    for (const std::uint32_t edge : solver.cycle(component.edges)) {
      chain.edges.push_back(component.original_edges[edge]);
      chain.latency += component.edges[edge].latency;
      chain.iterations += component.edges[edge].distance;
    }
  }
  std::ranges::sort(chains, {}, [](const Chain& chain) {
    return std::pair(-chain.cycles_per_iteration(), chain.edges.front());
  });
  return chains;
}

CriticalPath critical_path(const LoweredBlock& lowered) {
  CriticalPath path;
  path.latency_by_op.resize(lowered.ops.size());
  path.on_path.resize(lowered.ops.size());
  if (lowered.nodes.empty()) return path;

  std::vector<double> start(lowered.nodes.size());
  std::vector<const Edge*> latest_input(lowered.nodes.size());
  for (const Edge& edge : lowered.edges) {
    if (edge.distance != 0 || start[edge.from] + edge.latency < start[edge.to]) continue;
    start[edge.to] = start[edge.from] + edge.latency;
    latest_input[edge.to] = &edge;
  }
  std::uint32_t node = 0;
  for (std::uint32_t i = 0; i < lowered.nodes.size(); ++i) {
    if (start[i] + lowered.nodes[i].latency <= path.latency) continue;
    path.latency = start[i] + lowered.nodes[i].latency;
    node = i;
  }
  for (double added = lowered.nodes[node].latency;;) {
    path.on_path[lowered.nodes[node].op] = true;
    path.latency_by_op[lowered.nodes[node].op] += added;
    const Edge* input = latest_input[node];
    if (input == nullptr) return path;
    added = input->latency;
    node = input->from;
  }
}

}  // namespace takt
