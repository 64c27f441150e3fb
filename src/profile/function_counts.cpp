#include "profile/function_counts.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace takt::profile {

double Traffic::executions_at(CodeAddress place) const {
  const auto after = executions.upper_bound(place);
  return after == executions.begin() ? 0 : std::prev(after)->second;
}

FunctionCounts::FunctionCounts(std::shared_ptr<const FunctionFlow> function, const Traffic& traffic)
    : function_(std::move(function)), sides_(2 * function_->tree->graph().size()) {
  const FlowGraph& graph = function_->tree->graph();
  const CodeAddress entry = function_->entry;
  add_edge(no_block, entry, traffic.executions_at(entry));
  for (BlockIndex block = 0; block < graph.size(); ++block) {
    blocks_.push_back(traffic.executions_at(entry.at(graph[block].address)));
    add_edges(block, traffic);
  }
  Edge& calls = edges_.front();
  for (const Edge& edge : edges_) {
    if (edge.from != no_block && edge.to == calls.to) calls.count -= edge.count;
  }
  calls.count = std::max(calls.count, 0.0);
}

void FunctionCounts::add_edge(BlockIndex from, std::optional<CodeAddress> target, double count) {
  const bool is_near = target && target->at(0) == function_->entry.at(0);
  const BlockIndex to = is_near ? block_at(function_->tree->graph(), target->address) : no_block;
  if (from != no_block) sides_[2 * from].push_back(edges_.size());
  if (to != no_block) sides_[2 * to + 1].push_back(edges_.size());
  edges_.push_back({from, to, target, count});
}

void FunctionCounts::add_edges(BlockIndex from, const Traffic& traffic) {
  const FlowGraph& graph = function_->tree->graph();
  const BasicBlock& block = graph[from];
  const CodeAddress last = function_->entry.at(block.last);
  const double executions = traffic.executions_at(last);
  const bool is_conditional = block.flow == Flow::conditional_jump;
  double taken = 0;
  bool has_target = false;
  // The graph's edges for a jump table are only guesses.
  if (const auto seen = traffic.taken.find(last);
      seen != traffic.taken.end() && (is_conditional || block.flow == Flow::indirect_jump)) {
    for (const auto& [target, count] : seen->second) {
      add_edge(from, target, count);
      taken += count;
    }
    has_target = true;
  }
  const auto successor = [&](std::size_t index) {
    return index < block.successors.size()
               ? std::optional(last.at(graph[block.successors[index]].address))
               : std::nullopt;
  };
  if (is_conditional) {
    if (!has_target) add_edge(from, successor(1), 0);
    add_edge(from, last.at(block.end), std::max(executions - taken, 0.0));
  } else if (!has_target) {
    add_edge(from, block.flow == Flow::indirect_jump ? std::nullopt : successor(0), executions);
  }
}

// As much flows into a block as out of it, so a side with one open edge is settled.
class FunctionCounts::Solver {
 public:
  explicit Solver(FunctionCounts& counts)
      : counts_(counts), blocks_(counts.blocks_.size()), edges_(counts.edges_.size()) {}

  void set_block(BlockIndex block, double count) {
    blocks_[block] = count;
    pending_.push_back(block);
  }

  // `scale` takes what was seen to the whole run.
  void solve(double scale) {
    propagate();
    std::vector<BlockIndex> order(blocks_.size());
    std::iota(order.begin(), order.end(), 0);
    // A guess at a rare block is off by little, and settles the exits of the loops that it guards.
    std::ranges::stable_sort(order, {}, [&](auto at) { return blocks_[at].value_or(0); });
    for (const bool may_estimate : {false, true}) {
      for (const BlockIndex block : order) {
        if (!blocks_[block] && may_estimate) set_block(block, scale * counts_.blocks_[block]);
        for (std::size_t way = 0; way < (may_estimate ? 1 : 2); ++way) {
          const std::optional<double> count = blocks_[block];
          if (count) divide(*count, counts_.sides_[std::size_t{2} * block + way]);
          propagate();
        }
      }
      std::ranges::sort(order, {}, [&](auto at) { return std::pair(-counts_.blocks_[at], at); });
    }
    for (std::size_t i = 0; i < blocks_.size(); ++i) counts_.blocks_[i] = blocks_[i].value_or(0);
    for (std::size_t i = 0; i < edges_.size(); ++i) counts_.edges_[i].count = edges_[i].value_or(0);
  }

 private:
  using Side = std::vector<std::size_t>;

  double settled(const Side& side) const {
    double sum = 0;
    for (const std::size_t edge : side) sum += edges_[edge].value_or(0);
    return sum;
  }

  void divide(double count, const Side& side) {
    // Where traces saw nothing, the way to the block that runs more often is the likelier.
    const auto weight = [&](const Edge& edge) {
      const bool to_hotter = edge.to != no_block && blocks_[edge.to].value_or(0) > 2 * count;
      return edge.count + (to_hotter ? 1 : 0.01);
    };
    const double rest = std::max(count - settled(side), 0.0);
    double seen = 0;
    for (const std::size_t edge : side) {
      if (!edges_[edge]) seen += weight(counts_.edges_[edge]);
    }
    for (const std::size_t index : side) {
      if (edges_[index]) continue;
      const Edge& edge = counts_.edges_[index];
      edges_[index] = rest * weight(edge) / seen;
      for (const BlockIndex end : {edge.from, edge.to}) {
        if (end != no_block) pending_.push_back(end);
      }
    }
  }

  void propagate() {
    while (!pending_.empty()) {
      const BlockIndex block = pending_.back();
      pending_.pop_back();
      // Control can come in by ways that the graph lacks, so the way out is trusted first.
      for (const std::size_t way : {0, 1}) {
        const Side& side = counts_.sides_[std::size_t{2} * block + way];
        const auto open = std::ranges::count_if(side, [&](auto edge) { return !edges_[edge]; });
        const std::optional<double> count = blocks_[block];
        if (!count && open == 0 && !side.empty()) set_block(block, settled(side));
        if (count && (open == 1 || *count == 0)) divide(*count, side);
      }
    }
  }

  FunctionCounts& counts_;
  std::vector<std::optional<double>> blocks_;
  std::vector<std::optional<double>> edges_;
  std::vector<BlockIndex> pending_;
};

bool FunctionCounts::complete(const std::map<CodeAddress, double>& counted) {
  const FlowGraph& graph = function_->tree->graph();
  Solver solver(*this);
  std::optional<double> whole;
  double seen = 0;
  for (BlockIndex block = 0; block < graph.size(); ++block) {
    const auto count = counted.find(function_->entry.at(graph[block].address));
    if (count == counted.end()) continue;
    solver.set_block(block, count->second);
    whole = whole.value_or(0) + count->second;
    seen += blocks_[block];
  }
  // Blocks that the traces hardly met say nothing of a cycle that had no room for probes.
  constexpr double plenty = 1000, least_part = 0.001;
  const double all_seen = std::reduce(blocks_.begin(), blocks_.end());
  if (!whole || (all_seen > plenty && seen < least_part * all_seen)) return false;
  solver.solve(seen > 0 ? *whole / seen : 0);
  return true;
}

double FunctionCounts::iterations_of(LoopIndex loop) const {
  return blocks_[function_->tree->loops()[loop].header];
}

bool FunctionCounts::is_within(BlockIndex block, LoopIndex loop) const {
  const LoopTree& tree = *function_->tree;
  LoopIndex around = block == no_block ? no_loop : tree.loop_of(block);
  while (around != no_loop && around != loop) around = tree.loops()[around].parent;
  return around == loop;
}

double FunctionCounts::own_instructions_of(LoopIndex loop) const {
  const LoopTree& tree = *function_->tree;
  double instructions = 0;
  for (BlockIndex block = 0; block < blocks_.size(); ++block) {
    if (tree.loop_of(block) == loop)
      instructions += blocks_[block] * tree.graph()[block].instructions;
  }
  return instructions;
}

double FunctionCounts::entries_of(LoopIndex loop) const {
  double entries = 0, exits = 0;
  for (const Edge& edge : edges_) {
    if (edge.count > 0 && is_within(edge.from, loop) != is_within(edge.to, loop)) {
      (is_within(edge.to, loop) ? entries : exits) += edge.count;
    }
  }
  // Traces end early in a loop that touches many pages, and so see it start more often than end.
  // A loop may also be left by longjmp or exit().
  return exits > 0 || entries < 8 ? std::min(entries, exits) : entries;
}

}  // namespace takt::profile
