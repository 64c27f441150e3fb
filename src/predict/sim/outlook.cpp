#include "predict/sim/outlook.h"

#include <algorithm>

namespace takt {
namespace {

// Uops that share all of their ports or none cannot take one that another needs more.
bool compete_for_ports(const Plan& plan) {
  PortMask used = 0;
  SmallVector<PortMask, 8> sets;
  for (const Plan::Uop& uop : plan.uops) {
    if ((uop.ports & used) == 0) {
      sets.push_back(uop.ports);
    } else if (std::ranges::find(sets, uop.ports) == sets.end()) {
      return true;
    }
    used |= uop.ports;
  }
  return false;
}

}  // namespace

double Outlook::easy_pace(const LoweredBlock& lowered, const Plan& plan, const Bounds& bounds) {
  // Ports that are well below their capacity build no backlog, and a short chain absorbs what it
  // loses to them.
  constexpr double idle_ports = 0.7;
  const double bound = bounds.cycles();
  const bool ports_are_busy = bounds.ports > idle_ports * bound;
  if (bounds.dependence > (ports_are_busy ? 0.5 : 0.75) * bound || lowered.is_trace ||
      lowered.cpu->back_end.in_order || (ports_are_busy && compete_for_ports(plan))) {
    return 0;
  }
  Ticks retiring = 0;
  for (const Plan::Op& op : plan.ops) retiring += op.retirement;
  if (static_cast<double>(retiring) > bound * ticks_per_cycle ||
      std::ranges::any_of(plan.uops, &Plan::Uop::result_delay)) {
    return 0;
  }
  const FullAt full = weigh_buffers(*lowered.cpu, plan);
  const double pace = std::max(bound, full.load_buffer);
  // These also hold whatever waits for a port, and so need room to spare.
  if (std::max(full.loads_past_store, full.scheduler) > 0.5 * pace) return 0;
  // In a longer block, a load is renamed well after those that it waits for.
  constexpr std::size_t renamed_together = 16;
  return plan.ops.size() <= renamed_together || full.load_buffer < 0.9 * bound ? pace : 0;
}

Outlook::FullAt Outlook::weigh_buffers(const Cpu& cpu, const Plan& plan) {
  const BackEnd& core = cpu.back_end;
  const Cycle delay = core.schedule_delay + 1;
  Cycle loads = 0;
  Cycle loading = 0;
  Cycle addressing = 0;
  starts_.resize(std::max(starts_.size(), plan.nodes.size()));
  std::size_t index = 0;
  for (const Plan::Node& node : plan.nodes) {
    Ticks start = 0;
    for (const Plan::Input& input : node.inputs) {
      if (input.back <= index) start = std::max(start, starts_[index - input.back] + input.latency);
    }
    starts_[index++] = start;
    if (node.stage == Stage::load) {
      ++loads;
      loading += delay + cycle_of(start + node.latency) + core.load_buffer_delay;
    } else if (node.stage == Stage::store_address) {
      addressing = std::max(addressing, core.schedule_delay + cycle_of(start + address_check));
    }
  }
  const auto per_entry = [](Cycle cycles, int entries) {
    return entries > 0 ? static_cast<double>(cycles) / entries : 0;
  };
  const auto scheduler_pace = [&](PortMask ports, int entries) {
    Cycle waiting = 0;
    for (std::size_t i = 0; i < plan.nodes.size(); ++i) {
      const Cycle each = delay + cycle_of(starts_[i]) + core.scheduler_release_delay;
      for (const Plan::Uop& uop : plan.nodes[i].uops)
        waiting += (uop.ports & ports) != 0 ? each : 0;
    }
    return per_entry(waiting, entries);
  };
  FullAt full{per_entry(loading, core.load_buffer),
              per_entry(loads * addressing, core.loads_past_store)};
  PortMask unserved = ~cpu.units;
  for (const Scheduler& scheduler : cpu.schedulers) {
    full.scheduler = std::max(full.scheduler, scheduler_pace(scheduler.ports, scheduler.size));
    unserved &= ~scheduler.ports;
  }
  full.scheduler = std::max(full.scheduler, scheduler_pace(unserved, core.scheduler));
  return full;
}

}  // namespace takt
