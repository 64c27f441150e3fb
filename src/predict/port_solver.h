#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "model/timing.h"
#include "support/small_vector.h"

namespace takt {

// Work that any of some ports can do, in any shares.
struct PortDemand {
  PortMask ports = 0;
  double cycles = 0;
};

// Holds one demand for each set of ports.
class PortDemands {
 public:
  void add(PortMask ports, double cycles) {
    if (ports == 0) return;
    count_ = add_to(room_for_one(), count_, ports, cycles);
  }

  void add(std::span<const Uop> uops, double times = 1) {
    std::size_t count = count_;
    auto uop = uops.begin();
    for (; uop != uops.end() && count < near_.size() && uop->ports != 0; ++uop) {
      count = add_to(near_.data(), count, uop->ports, times * uop->cycles);
    }
    count_ = count;
    for (; uop != uops.end(); ++uop) add(uop->ports, times * uop->cycles);
  }

  std::span<const PortDemand> all() const {
    return {far_.empty() ? near_.data() : far_.data(), count_};
  }

 private:
  // Gives the new count. A hash finds most sets with no branch that depends on them.
  std::size_t add_to(PortDemand* demands, std::size_t count, PortMask ports, double cycles) {
    demands[count].ports = ports;
    std::uint16_t& hint = hints_[ports * 0x9e3779b97f4a7c15 >> 59];
    std::size_t index = (hint | ((count + 1) * (hint == 0))) - 1;
    if (demands[index].ports != ports) [[unlikely]] {
      for (index = 0; demands[index].ports != ports;) ++index;
    }
    demands[index].cycles += cycles;
    hint = static_cast<std::uint16_t>(index + 1);
    return count + (index == count ? 1 : 0);
  }

  [[gnu::noinline]] PortDemand* room_for_one() {
    if (count_ < near_.size()) return near_.data();
    if (far_.empty()) far_.assign(near_.begin(), near_.end());
    far_.resize(count_ + 1);
    return far_.data();
  }

  std::size_t count_ = 0;
  std::array<std::uint16_t, 32> hints_{};  // Counting from 1.
  std::array<PortDemand, 8> near_{};
  std::vector<PortDemand> far_;  // Holds them all, once there are many.
};

// The set of ports with the most work confined to it, and that work for each of its ports. By
// duality this is the load of the busiest port under the best assignment.
PortDemand busiest_ports(std::span<const PortDemand> demands);

// The same where each demand is split evenly over its ports.
PortDemand busiest_port_if_even(std::span<const PortDemand> demands);

// The cycles that each demand gives to each of `port_count` ports, such that the busiest port is
// as idle as it can be, then the next, and so on.
std::vector<std::vector<double>> balance_ports(std::span<const PortDemand> demands, int port_count);

// Calls `visit` with the index of each port of the set.
template <typename Visit>
void for_each_port(PortMask ports, Visit visit) {
  for (; ports != 0; ports &= ports - 1) visit(std::countr_zero(ports));
}

}  // namespace takt
