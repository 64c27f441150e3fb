#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "isa/block.h"
#include "model/cpu.h"
#include "model/timing.h"
#include "predict/options.h"
#include "support/tray.h"

namespace takt {

inline constexpr std::uint32_t no_node = UINT32_MAX;

// One stage of an instruction: a vertex of the dependence graph. It starts when its inputs are
// ready and its first uop has a port. A node without uops starts as soon as its inputs are ready.
struct Node {
  std::uint32_t op = 0;
  Stage stage = Stage::compute;
  float latency = 0;  // From its start until it is complete.
  std::uint32_t first_uop = 0;
  std::uint32_t uop_count = 0;
  std::uint32_t first_edge = 0;  // The edges that lead to it.
  std::uint32_t edge_count = 0;
};

enum class DependenceKind : std::uint8_t {
  internal,  // Between two stages of one instruction.
  value,     // Through a register or a flag group.
  merge,     // On the old value of a register that is written in part.
  false_dependence,
  forwarded,  // Through memory, from a store that holds the whole load.
  renamed,    // Through memory, linked by the renamer.
  failed_forward,
};

constexpr bool through_memory(DependenceKind kind) { return kind >= DependenceKind::forwarded; }

// Node `to` starts at least `latency` cycles after node `from`, of `distance` iterations earlier,
// started. Where the distance is 0, from < to.
struct Edge {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  float latency = 0;  // Never negative; fractions stand for averages.
  std::uint32_t distance = 0;
  DependenceKind kind = DependenceKind::value;
  Register reg;  // What carries it, unless that is memory.
};

struct Blueprint;

// An instruction on one CPU, in its place in the block.
struct Op {
  const Instruction* instruction = nullptr;
  const Timing* timing = nullptr;
  const Blueprint* blueprint = nullptr;  // Only while it is being lowered.

  // Both are 0 for the second instruction of a fused pair. `slots` includes sync and merge uops.
  std::uint16_t decoded_uops = 0;
  std::uint16_t slots = 0;

  std::uint32_t first_node = 0;
  std::uint32_t node_count = 0;

  std::uint8_t integer_results = 0;  // Physical registers that it takes.
  std::uint8_t vector_results = 0;
  std::uint8_t loads = 0;  // Entries of the load queue and of the store queue.
  std::uint8_t stores = 0;
  float split_loads = 0;      // Further cache reads, on average, for straddling a boundary.
  float miss_latency = 0;     // What its load waits beyond a hit in L1, on average.
  float commit_cycles = 0;    // Its share of the in-order path from the store queue to the cache.
  float delivery_cycles = 0;  // Only in a trace: its share of the front end's time.
  float split_pages = 0;      // The part of its stores that cross into another page.
  float stall = 0;            // Timing::stall, with what its count adds.
  Traits situation;           // Those that come from the instructions before it.

  bool fused_with_next = false;
  bool taken_branch = false;
  bool stack_sync = false;
  bool mispredicted = false;
  bool in_short_loop = false;  // All its trips fit in the branch predictor's history.
};

// An access, or several that share lines, whose data is not all in L1.
struct Miss {
  AccessMix mix;
  SmallVector<std::uint32_t, 4> ops;
  bool is_loaded = false;
};

// A block as both engines see it. It points into its Block and its Model, and is otherwise plain
// data: a what-if edits a copy.
struct LoweredBlock {
  const Block* block = nullptr;
  const Cpu* cpu = nullptr;
  Assumptions assumptions;
  bool is_trace = false;  // It runs through loops and calls, whose paces differ.

  std::vector<Op> ops;  // One for each instruction.
  Tray<Node> nodes;
  Tray<Uop> uops;    // Of an instruction with alternatives, the best choice for the block.
  Tray<Edge> edges;  // Sorted by `to`.
  std::vector<Miss> misses;

  std::span<const Node> nodes_of(const Op& op) const {
    return {nodes.data() + op.first_node, op.node_count};
  }
  std::span<const Uop> uops_of(const Node& node) const {
    return {uops.data() + node.first_uop, node.uop_count};
  }
  std::span<const Edge> edges_to(const Node& node) const {
    return {edges.data() + node.first_edge, node.edge_count};
  }
};

}  // namespace takt
