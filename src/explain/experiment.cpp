#include "explain/experiment.h"

#include <algorithm>
#include <utility>

namespace takt {

Experiment::Experiment(const LoweredBlock& original) : cpu(*original.cpu), block(original) {
  block.cpu = &cpu;
}

void Experiment::remove_edges(std::span<const std::uint32_t> indices) {
  for (const std::uint32_t index : indices) block.edges[index].to = no_node;
  remove_edges_if([](const Edge& edge) { return edge.to == no_node; });
}

void Experiment::remove_edges_if(const std::function<bool(const Edge&)>& unwanted) {
  block.edges.end_at(std::ranges::remove_if(block.edges, unwanted).begin());
  index_edges();
}

void Experiment::add_edges(std::span<const Edge> edges) {
  block.edges.append(edges);
  std::ranges::sort(block.edges, {}, &Edge::to);
  index_edges();
}

void Experiment::remove_uops(const std::function<bool(const Node&, const Uop&)>& unwanted) {
  Tray<Uop> kept;
  kept.room_for(block.uops.size());
  for (Node& node : block.nodes) {
    const auto first = static_cast<std::uint32_t>(kept.size());
    for (const Uop& uop : block.uops_of(node)) {
      if (!unwanted(node, uop)) kept.push_back(uop);
    }
    node.first_uop = first;
    node.uop_count = kept.size() - first;
  }
  block.uops = std::move(kept);
}

void Experiment::index_edges() {
  std::uint32_t next = 0;
  for (std::uint32_t index = 0; index < block.nodes.size(); ++index) {
    Node& node = block.nodes[index];
    node.first_edge = next;
    while (next < block.edges.size() && block.edges[next].to == index) ++next;
    node.edge_count = next - node.first_edge;
  }
}

}  // namespace takt
