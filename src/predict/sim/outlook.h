#pragma once

#include <vector>

#include "predict/sim/plan.h"

namespace takt {

// What can be told of a run before it starts.
class Outlook {
 public:
  // The cycles of an iteration if nothing is near enough to its limit to slow the run later on, so
  // that a few iterations can confirm them. Otherwise 0.
  double easy_pace(const LoweredBlock& lowered, const Plan& plan, const Bounds& bounds);

 private:
  // By Little's law, the pace at which each buffer is just full if no uop waits for a port.
  struct FullAt {
    double load_buffer = 0;
    double loads_past_store = 0;
    double scheduler = 0;
  };

  FullAt weigh_buffers(const Cpu& cpu, const Plan& plan);

  std::vector<Ticks> starts_;  // By node, from the start of its iteration.
};

}  // namespace takt
