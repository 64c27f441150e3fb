#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string_view>

#include "predict/front_end.h"
#include "predict/lowered_block.h"

namespace takt {

enum class Bottleneck : std::uint8_t {
  frontend,
  issue,
  ports,
  memory,
  dependence,
  // Only the simulator finds these, where it is slower than every bound.
  scheduling,  // Uops that are ready together, or bound to a busy port, delay each other.
  window,      // A buffer is too small to overlap the iterations.
  in_order,    // An in-order core stalls on an operand or a unit.
  // Where data is not in L1.
  bandwidth,  // Of the links between the levels.
  misses,     // Too few are in flight to hide their latency.
};

// The name in JSON and CSV.
std::string_view bottleneck_name(Bottleneck bottleneck);

enum class MemoryLimit : std::uint8_t { none, loads, stores, accesses };

// Cycles per iteration that each part of the core needs on its own.
struct Bounds {
  double frontend = 0;
  double issue = 0;
  double ports = 0;
  double memory = 0;  // The rates of loads and stores.
  double dependence = 0;

  FrontEndBound front_end;
  PortMask busiest_ports = 0;  // The set that gives `ports`.
  MemoryLimit memory_limit = MemoryLimit::none;

  double cycles() const {
    return std::max(std::max(std::max(frontend, issue), std::max(ports, memory)), dependence);
  }
  // The largest. Of equal ones, the one that is nearest to the program's own work.
  Bottleneck bottleneck() const;
};

// Keeps its buffers between blocks, and serves one thread.
class BoundsEngine {
 public:
  BoundsEngine();
  BoundsEngine(BoundsEngine&& other) noexcept;
  BoundsEngine& operator=(BoundsEngine&& other) noexcept;
  ~BoundsEngine();

  Bounds bounds(const LoweredBlock& lowered);

 private:
  struct Workspace;
  std::unique_ptr<Workspace> workspace_;
};

// All but the dependences.
Bounds throughput_bounds(const LoweredBlock& lowered);

// The part of the issue bound that BackEnd::vector_issue_width sets.
double vector_issue_bound(const LoweredBlock& lowered);

}  // namespace takt
