#include "flow/loop_tree.h"

#include <algorithm>
#include <functional>
#include <unordered_set>
#include <utility>

namespace takt {

// Havlak's loop-nesting forest ("Nesting of reducible and irreducible loops", 1997), in almost
// linear time and without recursion. Here a loop is named by its header.
class LoopTree::Finder {
 public:
  Finder(const FlowGraph& graph, std::vector<Node>& nodes)
      : graph_(graph), nodes_(nodes), marks_(graph.size()) {
    edges_.reserve(2 * graph.size());
    preorder_.reserve(graph.size());
    stack_.reserve(graph.size());
    for (auto from = static_cast<BlockIndex>(graph.size()); from-- > 0;) {
      marks_[from].outermost = from;
      for (const BlockIndex to : graph[from].successors) add_edge(from, to);
    }
    for (BlockIndex block = 0; block < graph.size(); ++block) {
      nodes_[block].is_join = marks_[block].edges > 1;
      if (block == 0 || marks_[block].edges == 0) search_from(block);
    }
    for (BlockIndex block = 0; preorder_.size() < graph.size(); ++block) search_from(block);
    for (std::size_t i = preorder_.size(); i-- > 0;) {
      if (marks_[preorder_[i]].is_header) gather_loop(preorder_[i]);
    }
  }

  std::vector<Loop> number_loops() {
    std::vector<Loop> loops;
    for (BlockIndex block = 0; block < graph_.size(); ++block) {
      if (!marks_[block].is_header) continue;
      nodes_[block].loop = static_cast<LoopIndex>(loops.size());
      loops.push_back({.header = block});
    }
    if (loops.empty()) return loops;
    for (BlockIndex block = 0; block < graph_.size(); ++block) {
      LoopIndex& own = nodes_[block].loop;
      const BlockIndex header = marks_[block].header;
      const LoopIndex outer = header == no_block ? no_loop : nodes_[header].loop;
      if (own == no_loop) {
        own = outer;
      } else if (outer != no_loop) {
        loops[own].parent = outer;
        loops[outer].children.push_back(own);
      }
      if (own != no_loop) loops[own].own_blocks.push_back(block);
    }
    for (const BlockIndex block : preorder_) {
      if (!marks_[block].is_header) continue;
      Loop& loop = loops[nodes_[block].loop];
      if (loop.parent != no_loop) loop.depth = loops[loop.parent].depth + 1;
    }
    return loops;
  }

 private:
  static constexpr std::uint32_t no_edge = UINT32_MAX;
  // One of a list of those that lead to a block.
  struct Edge {
    BlockIndex from = no_block;
    std::uint32_t next = no_edge;
  };
  struct Marks {
    std::uint32_t first_edge = no_edge;
    std::uint32_t edges = 0;
    BlockIndex header = no_block;  // Of the smallest loop around it, other than its own.
    BlockIndex outermost = no_block;
    bool is_header = false;
  };

  void add_edge(BlockIndex from, BlockIndex to) {
    edges_.push_back({from, std::exchange(marks_[to].first_edge, edges_.size())});
    ++marks_[to].edges;
  }

  bool is_ancestor(BlockIndex a, BlockIndex b) const {
    return nodes_[a].entered <= nodes_[b].entered && nodes_[a].left >= nodes_[b].left;
  }

  void search_from(BlockIndex root) {
    const auto enter = [&](BlockIndex block, BlockIndex parent) {
      Node& node = nodes_[block];
      if (node.entered != no_block) {
        marks_[block].is_header |= node.left == no_block;
        return;
      }
      node.entered = static_cast<BlockIndex>(preorder_.size());
      node.parent = parent;
      preorder_.push_back(block);
      stack_.emplace_back(block, 0);
    };
    enter(root, no_block);
    while (!stack_.empty()) {
      auto& [block, next] = stack_.back();
      if (next < graph_[block].successors.size()) {
        enter(graph_[block].successors[next++], block);
      } else {
        nodes_[block].left = finished_++;
        stack_.pop_back();
      }
    }
  }

  // The header of the largest loop found so far around `block`, or else the block.
  BlockIndex representative(BlockIndex block) {
    while (marks_[block].outermost != block) {
      block = marks_[block].outermost = marks_[marks_[block].outermost].outermost;
    }
    return block;
  }

  void gather_loop(BlockIndex header) {
    constexpr std::size_t most_entries = 256;  // Each is looked at again for every outer loop.
    for (pending_.push_back(header); !pending_.empty();) {
      const BlockIndex block = pending_.back();
      pending_.pop_back();
      for (auto edge = marks_[block].first_edge; edge != no_edge; edge = edges_[edge].next) {
        const BlockIndex before = edges_[edge].from;
        if (!is_ancestor(header, before)) {
          // To an outer loop, an entry from the side is one more way into this loop.
          if (block != header && marks_[header].edges < most_entries) add_edge(before, header);
          continue;
        }
        const BlockIndex member = representative(before);
        if (member == header) continue;
        marks_[member].outermost = marks_[member].header = header;
        pending_.push_back(member);
      }
    }
  }

  const FlowGraph& graph_;
  std::vector<Node>& nodes_;
  std::vector<Marks> marks_;
  std::vector<Edge> edges_;
  std::vector<std::pair<BlockIndex, std::uint32_t>> stack_;  // Blocks, and their next successors.
  std::vector<BlockIndex> preorder_;
  std::vector<BlockIndex> pending_;
  BlockIndex finished_ = 0;
};

LoopTree::LoopTree(FlowGraph graph, CodeAddress section)
    : graph_(std::move(graph)),
      section_(section),
      nodes_(graph_.size()),
      loops_(Finder(graph_, nodes_).number_loops()) {}

LoopIndex LoopTree::loop_at(std::uint64_t address) const {
  const BlockIndex block = block_at(graph_, address);
  return block == no_block ? no_loop : loop_of(block);
}

CodeAddress LoopTree::place_of(LoopIndex loop) const {
  return section_.at(graph_[loops_[loop].header].address);
}

std::vector<BlockIndex> LoopTree::blocks_of(LoopIndex loop) const {
  std::vector<BlockIndex> blocks;
  for (std::vector<LoopIndex> pending{loop}; !pending.empty();) {
    const Loop& next = loops_[pending.back()];
    pending.pop_back();
    blocks.insert(blocks.end(), next.own_blocks.begin(), next.own_blocks.end());
    pending.insert(pending.end(), next.children.begin(), next.children.end());
  }
  std::ranges::sort(blocks);
  return blocks;
}

std::vector<LoopExitEdge> LoopTree::exits_of(LoopIndex loop) const {
  const std::vector<BlockIndex> members = blocks_of(loop);
  std::vector<LoopExitEdge> exits;
  for (const BlockIndex from : members) {
    const BasicBlock& block = graph_[from];
    for (const BlockIndex to : block.successors) {
      if (!std::ranges::binary_search(members, to)) exits.push_back({from, to});
    }
    if (block.flow == Flow::conditional_jump && block.successors.size() < 2) {
      exits.push_back({from, no_block});
    }
  }
  return exits;
}

bool LoopTree::holds(LoopIndex loop, BlockIndex block) const {
  LoopIndex own = loop_of(block);
  while (own != no_loop && loops_[own].depth > loops_[loop].depth) own = loops_[own].parent;
  return own == loop;
}

std::vector<BlockIndex> LoopTree::path_to(BlockIndex block) const {
  std::vector<BlockIndex> path;
  while ((block = nodes_[block].parent) != no_block) path.push_back(block);
  std::ranges::reverse(path);
  return path;
}

Body LoopTree::body_of(LoopIndex loop) const {
  Body body = extract(blocks_of(loop), loop);
  constexpr std::size_t most_outer = 64;
  for (LoopIndex outer = loops_[loop].parent;
       outer != no_loop && body.outer_loops.size() < most_outer; outer = loops_[outer].parent) {
    body.outer_loops.push_back(place_of(outer));
  }
  body.has_inner_loops = !loops_[loop].children.empty();
  body.lead_in = lead_in(loops_[loop].header);
  return body;
}

Body LoopTree::body_from(BlockIndex entry) const {
  std::vector<BlockIndex> members{entry};
  std::unordered_set<BlockIndex> seen{entry};
  bool has_loops = false;
  for (std::size_t i = 0; i < members.size(); ++i) {
    has_loops = has_loops || loop_of(members[i]) != no_loop;
    for (const BlockIndex to : graph_[members[i]].successors) {
      if (nodes_[to].left < nodes_[entry].left && seen.insert(to).second) members.push_back(to);
    }
  }
  Body body = extract(std::move(members), no_loop);
  body.has_inner_loops = has_loops;
  return body;
}

Body LoopTree::extract(std::vector<BlockIndex> members, LoopIndex own) const {
  const bool is_loop = own != no_loop;
  const auto left = [&](BlockIndex block) { return nodes_[block].left; };
  std::ranges::sort(members, std::greater(), left);
  Body body{.entry = section_.at(graph_[members[0]].address), .is_loop = is_loop};
  body.blocks.reserve(members.size());
  for (const BlockIndex member : members) {
    const std::size_t from = body.blocks.size();
    BasicBlock& block = body.blocks.emplace_back(graph_[member]);
    block.successors.clear();
    for (const BlockIndex successor : graph_[member].successors) {
      const auto place = std::ranges::lower_bound(members, left(successor), std::greater(), left);
      if (place == members.end() || *place != successor) continue;
      const auto to = static_cast<BlockIndex>(place - members.begin());
      if (to > from || (to == 0 && is_loop)) block.successors.push_back(to);
    }
  }
  for (std::size_t i = members.size(); i-- > 0;) {
    BasicBlock& block = body.blocks[i];
    const LoopIndex loop = loop_of(members[i]);
    for (const BlockIndex to : block.successors) {
      if (to != 0) block.loops_ahead = std::max(block.loops_ahead, body.blocks[to].loops_ahead);
    }
    block.in_inner_loop = loop != own;
    if (block.in_inner_loop && loop != no_loop && loops_[loop].header == members[i]) {
      ++block.loops_ahead;
    }
  }
  return body;
}

// It goes back as far as the last join, past which registers could hold either side's values.
Route LoopTree::lead_in(BlockIndex header) const {
  constexpr std::uint32_t enough_instructions = 64;
  Route route;
  std::uint32_t instructions = 0;
  for (BlockIndex block = nodes_[header].parent; block != no_block; block = nodes_[block].parent) {
    const LoopIndex loop = loop_of(block);
    if (loop != no_loop && loops_[loop].header == block && loops_[loop].children.empty()) break;
    route.push_back({section_.section, graph_[block].address, graph_[block].end});
    instructions += graph_[block].instructions;
    if (nodes_[block].is_join || instructions >= enough_instructions) break;
  }
  std::ranges::reverse(route);
  return route;
}

}  // namespace takt
