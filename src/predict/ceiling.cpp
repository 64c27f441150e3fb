#include "predict/ceiling.h"

#include <algorithm>
#include <array>
#include <limits>

namespace takt {

// The core is taken to finish a few instructions before it looks at the next few, so that no
// buffer fills, and then to wait in turn for each part of it that has a limited rate.
double ceiling_of(const LoweredBlock& lowered, const Bounds& bounds) {
  if (!lowered.misses.empty()) return std::numeric_limits<double>::infinity();
  const BackEnd& core = lowered.cpu->back_end;
  const auto is_small = [](int size) { return size != 0 && size < 24; };
  const bool is_cramped = std::ranges::any_of(
      std::array{core.reorder_buffer, core.scheduler, core.load_queue, core.store_queue,
                 core.integer_registers, core.vector_registers, core.results_in_flight,
                 core.load_buffer},
      is_small);
  const std::size_t together = core.in_order || is_cramped ? 1 : 8;
  const double refill = 3 + core.schedule_delay;
  double waits = bounds.frontend + bounds.issue + bounds.ports + bounds.memory;
  SmallVector<double, 128> starts;
  double first = 0;
  double end = 0;
  for (std::size_t i = 0; i < lowered.ops.size(); ++i) {
    const Op& op = lowered.ops[i];
    if (i % together == 0) end = first = end + refill;
    waits += op.stall + (together == 1 ? op.slots : 0);
    for (const Node& node : lowered.nodes_of(op)) {
      double start = first;
      for (const Edge& edge : lowered.edges_to(node)) {
        start = std::max(start, (edge.distance == 0 ? starts[edge.from] : first) + edge.latency);
      }
      // Its uops may follow each other, and an instruction's hold on a unit may delay any other.
      for (const Uop& uop : lowered.uops_of(node)) waits += std::max(uop.cycles - 1, 0.0F);
      start += std::max<int>(node.uop_count, 1) - 1;
      if (is_cramped) waits += refill + core.load_buffer_delay;
      starts.push_back(start);
      end = std::max(end, start + node.latency);
    }
  }
  return end + waits;
}

}  // namespace takt
