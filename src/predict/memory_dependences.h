#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "flow/addresses.h"
#include "model/memory_pipeline.h"
#include "predict/lowered_block.h"

namespace takt {

// A load that reads what a store wrote `distance` iterations earlier. Both are instruction indices.
struct MemoryDependence {
  std::uint32_t store = 0;
  std::uint32_t load = 0;
  std::uint32_t distance = 0;
  DependenceKind kind = DependenceKind::forwarded;
  float latency = 0;  // From the value that is stored to the value that is loaded.
};

// Keeps its buffers between blocks.
class MemoryDependenceFinder {
 public:
  // Sorted by load. Valid until the next call.
  std::span<const MemoryDependence> find(const Block& block, std::span<const TracedAccess> accesses,
                                         const MemoryPipeline& pipeline);

 private:
  struct Overlap {
    const TracedAccess* store = nullptr;
    std::uint32_t distance = 0;
    std::int64_t offset = 0;  // Of the load's first byte within the store; may be negative.
    int stores_between = 0;
  };

  // Enough of a store to rule it out at a glance.
  struct Store {
    std::uint32_t end = 0;  // The low bits of where it ends, and where it did an iteration before.
    std::uint32_t earlier_end = 0;
    std::uint32_t bytes = 0;
    std::uint32_t step = 0;
    const TracedAccess* traced = nullptr;
  };

  void collect_overlaps(const TracedAccess& load, std::size_t stores_before);
  void link(const Block& block, const TracedAccess& load, const MemoryPipeline& pipeline);
  void forget_pairs(const Block& block, const MemoryPipeline& pipeline);

  std::vector<Store> stores_;
  std::vector<Overlap> overlaps_;
  std::vector<MemoryDependence> dependences_;
  std::vector<std::size_t>
      learned_;  // Those that take room in the table of pairs, even if too far apart to gain.
};

}  // namespace takt
