#pragma once

#include <vector>

#include "predict/bounds.h"
#include "predict/lowered_block.h"

namespace takt {

// Tells the pace of a block in which nothing is near enough to a limit for a run to show more.
class Outlook {
 public:
  // The cycles of an iteration, or 0 if it takes a run.
  double easy_pace(const LoweredBlock& lowered, const Bounds& bounds);

 private:
  // By Little's law, the pace at which each buffer is just full if no uop waits for a port.
  struct FullAt {
    double load_buffer = 0;
    double others = 0;
  };

  FullAt weigh_buffers(const LoweredBlock& lowered, double bound);
  double waiting_for(const LoweredBlock& lowered, PortMask ports) const;

  std::vector<float> starts_;  // By node, from the start of its iteration.
};

}  // namespace takt
