#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "isa/instruction.h"
#include "support/inline_list.h"
#include "support/small_vector.h"

namespace takt {

using BlockIndex = std::uint32_t;
inline constexpr BlockIndex no_block = ~BlockIndex{0};

// Instructions that run together. A call that returns does not end them.
struct BasicBlock {
  std::uint64_t address = 0;
  std::uint64_t end = 0;
  std::uint64_t last = 0;  // The address of its last instruction.
  std::uint32_t instructions = 0;
  Flow flow = Flow::next;  // Of the last instruction; `trap` for a call that never returns.
  bool has_call : 1 = false;
  bool tests_unequal : 1 = false;
  // Only in a Body: whether an inner loop holds it, and the most of those that a path from it
  // enters.
  bool in_inner_loop : 1 = false;
  std::uint16_t loops_ahead = 0;
  InlineList<BlockIndex, 2> successors;  // Those within the graph; the next block first.
};

// Blocks in the order of their addresses. The first is the entry.
using FlowGraph = std::vector<BasicBlock>;
using Predecessors = std::vector<SmallVector<BlockIndex, 2>>;

Predecessors predecessors_of(const FlowGraph& graph);

// The block that holds `address`, or no_block.
BlockIndex block_at(const FlowGraph& graph, std::uint64_t address);

struct CodeRange {
  std::size_t section = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};
using Route = std::vector<CodeRange>;  // In the order of execution.

// The entries of a sorted list whose addresses are in [begin, end).
template <typename Entry>
std::span<const Entry> entries_between(const std::vector<Entry>& entries, std::uint64_t begin,
                                       std::uint64_t end) {
  const auto first = std::ranges::lower_bound(entries, begin, {}, &Entry::address);
  return {first, std::ranges::lower_bound(first, entries.end(), end, {}, &Entry::address)};
}

// The last entry of such a list at or before `address`, or null.
template <typename Entry>
const Entry* entry_before(const std::vector<Entry>& entries, std::uint64_t address) {
  const auto after = std::ranges::upper_bound(entries, address, {}, &Entry::address);
  return after == entries.begin() ? nullptr : &*(after - 1);
}

}  // namespace takt
