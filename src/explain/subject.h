#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "isa/region.h"
#include "predict/chains.h"
#include "predict/lowered_block.h"
#include "predict/predictor.h"

namespace takt {

inline bool divides(const Instruction& instruction) {
  return instruction.operation == Operation::divide ||
         instruction.operation == Operation::remainder;
}

// Figures within this factor of each other count as equal.
inline constexpr double tie_tolerance = 1.01;

inline constexpr double least_advised_speedup = 1.05;

// In a larger region only what is near the bottleneck is tried, since each prediction takes long.
inline constexpr std::size_t most_ops_for_every_limit = 2000;

// The bottlenecks that have a bound, those nearest to the program's own work first.
inline constexpr std::array bound_kinds{Bottleneck::dependence, Bottleneck::memory,
                                        Bottleneck::ports, Bottleneck::issue, Bottleneck::frontend};

inline double bound_cycles(const Bounds& bounds, Bottleneck kind) {
  switch (kind) {
    case Bottleneck::dependence: return bounds.dependence;
    case Bottleneck::memory: return bounds.memory;
    case Bottleneck::ports: return bounds.ports;
    case Bottleneck::issue: return bounds.issue;
    case Bottleneck::frontend: return bounds.frontend;
    default: return 0;
  }
}

// The edge by which a chain passes to a later iteration.
inline std::uint32_t closing_edge(const LoweredBlock& lowered, const Chain& chain) {
  return std::ranges::max(chain.edges, {},
                          [&](std::uint32_t edge) { return lowered.edges[edge].distance; });
}

// The region that is being explained, with what the engines made of it.
struct Subject {
  const Region& region;
  const LoweredBlock& lowered;
  Prediction prediction;
  std::vector<Chain> chains;
  KnownTrace trace;  // If set, what lowering the block again would find.

  const Cpu& cpu() const { return *lowered.cpu; }
  // The instruction that a node is part of.
  std::uint32_t op_of(std::uint32_t node) const { return lowered.nodes[node].op; }
  const Instruction& instruction_of(std::uint32_t node) const {
    return region.block.instructions[op_of(node)];
  }

  template <typename Wanted>
  std::vector<std::uint32_t> ops_where(const Wanted& wanted) const {
    std::vector<std::uint32_t> found;
    for (std::uint32_t index = 0; index < lowered.ops.size(); ++index) {
      if (wanted(lowered.ops[index])) found.push_back(index);
    }
    return found;
  }

  // The edges of the chains that `wanted` picks, those of the slowest chain first.
  template <typename Wanted>
  std::vector<std::uint32_t> chain_edges_where(Wanted wanted) const {
    std::vector<std::uint32_t> found;
    for (const Chain& chain : chains) {
      for (const std::uint32_t index : chain.edges) {
        if (wanted(lowered.edges[index])) found.push_back(index);
      }
    }
    return found;
  }
};

}  // namespace takt
