#include "predict/port_pressure.h"

#include <algorithm>

#include "predict/port_solver.h"

namespace takt {

PortShares::PortShares(const LoweredBlock& lowered) : port_count_(lowered.cpu->ports.size()) {
  PortDemands collected;
  collected.add(lowered.uops);
  const std::span<const PortDemand> demands = collected.all();
  const auto cycles = balance_ports(demands, static_cast<int>(port_count_));
  for (std::size_t index = 0; index < demands.size(); ++index) {
    const PortDemand& demand = demands[index];
    std::vector<double>& shares = shares_.emplace_back(demand.ports, port_count_).second;
    for_each_port(demand.ports, [&](int port) {
      shares[port] = lowered.assumptions.even_ports ? 1.0 / std::popcount(demand.ports)
                                                    : cycles[index][port] / demand.cycles;
    });
  }
}

std::vector<double> PortShares::pressure_of(std::span<const Uop> uops) const {
  std::vector<double> pressure(port_count_);
  for (const Uop& uop : uops) {
    if (uop.ports == 0 || uop.cycles == 0) continue;
    const auto has_ports = [&](const auto& entry) { return entry.first == uop.ports; };
    const std::vector<double>& shares = std::ranges::find_if(shares_, has_ports)->second;
    for_each_port(uop.ports, [&](int port) { pressure[port] += shares[port] * uop.cycles; });
  }
  return pressure;
}

Uops uops_of(const LoweredBlock& lowered, const Op& op) {
  Uops uops;
  for (const Node& node : lowered.nodes_of(op)) {
    for (const Uop& uop : lowered.uops_of(node)) uops.push_back(uop);
  }
  return uops;
}

PortPressure port_pressure(const LoweredBlock& lowered) {
  const PortShares shares(lowered);
  PortPressure pressure{shares.pressure_of(lowered.uops)};
  for (const Op& op : lowered.ops) {
    const Uops uops = uops_of(lowered, op);
    pressure.by_op.push_back(shares.pressure_of({uops.data(), uops.size()}));
  }
  return pressure;
}

}  // namespace takt
