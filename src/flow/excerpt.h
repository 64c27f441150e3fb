#pragma once

#include <cstdint>
#include <vector>

#include "flow/conditions.h"
#include "isa/block.h"

namespace takt {

// A few thousand instructions of a real run, with the conditions under which each of them ran.
struct Excerpt {
  struct Step {
    bool mispredicted = false;
    bool has_slow_target = false;  // Of an indirect jump or call: it varies, or is far away.
    bool is_decoded = false;       // It was not in the uop cache.
    // Where its code came from, if it is the first of its line and no prefetcher foresaw that.
    MemoryLevel code_level = MemoryLevel::l1;
  };
  // An access that L1 or the first TLB does not serve. The mix is that of this one execution.
  struct Missed {
    std::uint32_t step = 0;
    std::uint64_t address = 0;
    AccessMix mix;
  };

  Block block;
  std::vector<Step> steps;               // One for each instruction.
  std::vector<std::uint64_t> addresses;  // One for each access of those, in order.
  std::vector<Missed> misses;            // In order.
};

// The cycles that some instructions keep the core from retiring others, which is also how samples
// fall on them.
struct PathCost {
  double instructions = 0;
  double cycles = 0;
  double branch_cycles = 0;  // These are parts of `cycles`.
  ByLevel<double> data_cycles;

  void add(const PathCost& other, double times = 1) {
    instructions += times * other.instructions;
    cycles += times * other.cycles;
    branch_cycles += times * other.branch_cycles;
    for (const MemoryLevel level : levels_past_l1) {
      data_cycles[level] += times * other.data_cycles[level];
    }
  }
};

}  // namespace takt
