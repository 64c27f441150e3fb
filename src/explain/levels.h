#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "flow/conditions.h"
#include "flow/streams.h"
#include "predict/caches/data_mover.h"
#include "predict/caches/placement.h"
#include "predict/predictor.h"

// What a loop takes with its data at each level of the hierarchy, for one thread.
namespace takt {

struct Levels {
  DataPlace place;                      // That the region's own prediction is for.
  MemoryLevel level = MemoryLevel::l1;  // Where that is a size, the level that costs most.
  bool is_observed = false;             // Instead, a profile gave each access its own place.
  ByLevel<double> cycles;
  bool has_l3 = true;  // Or else its figure is memory's.

  // With the data in memory, which is where more than `cached_bytes` are.
  enum class Limit : std::uint8_t { core, bandwidth, latency };
  Limit memory_limit = Limit::core;
  std::uint64_t cached_bytes = 0;
  int saturating_cores = 0;  // That together use all of memory's bandwidth; 0 if not bound by it.
  bool is_calibrated = false;
  bool guesses_caches = false;  // The CPU's figures for L2 or L3 rest on no source.
};

struct SizePoint {
  std::uint64_t bytes = 0;
  double cycles = 0;
};

// The floating-point work of an iteration against its traffic, with the data in memory.
struct Roofline {
  struct Link {
    double bytes = 0;  // Of an iteration, both ways. For L1, those that it loads and stores.
    double bytes_per_cycle = 0;
  };
  double flops = 0;
  double core_flops_per_cycle = 0;  // What the loop reaches with its data in L1.
  ByLevel<Link> links;
};

struct DataDetails {
  StreamSet streams;
  std::vector<ReuseLimit> reuse;
  Roofline roofline;
  ByLevel<std::uint64_t> cache_bytes;
  std::vector<SizePoint> curve;  // Only if asked for.
};

// `own` is the prediction for `data`, and stands for that level.
Levels levels_of(ByLevel<Prediction> moved, const Prediction& own,
                 const ConditionTable<DataPlace>& data, const Hierarchy& caches);

// None if the block has no stream. `prediction` is the one for `lowered`, wherever its data is.
// Also fills in `details` but for its streams, unless that is null.
std::optional<Levels> find_levels(const LoweredBlock& lowered, const Prediction& prediction,
                                  const StreamSet& streams, Predictor& predictor,
                                  DataDetails* details = nullptr, bool with_curve = false,
                                  DataMover::KnownWaits* known = nullptr);

}  // namespace takt
