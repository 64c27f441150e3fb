#pragma once

#include <span>
#include <utility>
#include <vector>

#include "predict/lowered_block.h"

namespace takt {

// Cycles per iteration that each port is busy, under the most even assignment there is: the
// busiest port is as idle as it can be, then the next, and so on.
class PortShares {
 public:
  explicit PortShares(const LoweredBlock& lowered);

  // Of some of the block's uops, by port.
  std::vector<double> pressure_of(std::span<const Uop> uops) const;

 private:
  std::size_t port_count_;
  std::vector<std::pair<PortMask, std::vector<double>>> shares_;  // Of each set of ports, by port.
};

struct PortPressure {
  std::vector<double> total;               // By port.
  std::vector<std::vector<double>> by_op;  // By op, then by port.
};

Uops uops_of(const LoweredBlock& lowered, const Op& op);
PortPressure port_pressure(const LoweredBlock& lowered);

}  // namespace takt
