#include "predict/sim/outlook.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "predict/caches/data_time.h"

namespace takt {
namespace {

// Most buffers also hold whatever waits for a port, and so need room to spare.
constexpr double fullest = 0.5;

// Uops that share all of their ports or none cannot take one that another needs more.
bool compete_for_ports(const LoweredBlock& lowered) {
  PortMask used = 0;
  PortMask firsts = 0;  // The lowest port of each set.
  std::array<PortMask, most_ports> sets;
  for (const Uop& uop : lowered.uops) {
    if (uop.ports == 0) continue;
    const int first = std::countr_zero(uop.ports);
    if ((uop.ports & used) == 0) sets[first] = uop.ports;
    firsts |= (uop.ports & used) == 0 ? uop.ports & -uop.ports : 0;
    if ((firsts >> first & 1) == 0 || sets[first] != uop.ports) return true;
    used |= uop.ports;
  }
  return false;
}

// Whether a port serves operations of different latencies, whose results can clash.
bool has_uneven_ports(const LoweredBlock& lowered) {
  std::array<PortMask, 9> by_latency{};
  bool is_uneven = false;
  for (const Node& node : lowered.nodes) {
    if (node.stage != Stage::compute || node.uop_count == 0) continue;
    const auto latency = static_cast<std::size_t>(std::min(node.latency, 8.0F));
    by_latency[latency] |= lowered.uops[node.first_uop].ports;
    is_uneven |= node.uop_count > 1 && latency > 1;
  }
  PortMask used = 0;
  for (const PortMask ports : by_latency) {
    is_uneven |= (used & ports) != 0;
    used |= ports;
  }
  return is_uneven;
}

// A chain absorbs what it loses to other uops: the more of it, the busier the ports are. It loses
// next to nothing on idle ones, unless a uop has no other port to go to.
bool chains_have_slack(const LoweredBlock& lowered, const Bounds& bounds) {
  const double bound = bounds.cycles();
  if (bounds.dependence <= (bounds.ports > 0.7 * bound ? 0.5 : 0.75) * bound) return true;
  const auto has_choice = [](const Uop& uop) { return (uop.ports & (uop.ports - 1)) != 0; };
  return bounds.ports <= 0.25 * bound && std::ranges::all_of(lowered.uops, has_choice);
}

// Nothing but the widths holds up the renamer, and retirement keeps up.
bool flows_freely(const LoweredBlock& lowered, double bound) {
  int slots = 0;
  bool cuts_groups = false;
  for (const Op& op : lowered.ops) {
    slots += op.slots;
    cuts_groups |=
        op.timing->begins_group | op.timing->ends_group | op.mispredicted | (op.stall != 0);
  }
  const int width = lowered.cpu->back_end.retire_width;
  return !cuts_groups && (width == 0 || slots <= bound * width);
}

// For which a uop that starts so late is in its scheduler.
double scheduled_cycles(const BackEnd& core, float start) {
  return start + static_cast<float>(core.schedule_delay + 1 + core.scheduler_release_delay);
}

double per_entry(double cycles, int entries) { return entries > 0 ? cycles / entries : 0; }

}  // namespace

double Outlook::easy_pace(const LoweredBlock& lowered, const Bounds& bounds) {
  const double bound = bounds.cycles();
  if (!chains_have_slack(lowered, bounds) || lowered.is_trace || lowered.cpu->back_end.in_order ||
      (bounds.ports > 0.85 * bound && compete_for_ports(lowered)) ||
      (lowered.cpu->back_end.one_result_per_port && has_uneven_ports(lowered)) ||
      !flows_freely(lowered, bound)) {
    return 0;
  }
  const FullAt full = weigh_buffers(lowered, bound);
  const double pace = std::max(bound, full.load_buffer);
  if (full.others > fullest * pace) return 0;
  // In a longer block, a load is renamed well after those that it waits for.
  constexpr std::size_t renamed_together = 16;
  return lowered.ops.size() <= renamed_together || full.load_buffer < 0.9 * bound ? pace : 0;
}

Outlook::FullAt Outlook::weigh_buffers(const LoweredBlock& lowered, double bound) {
  const Cpu& cpu = *lowered.cpu;
  const BackEnd& core = cpu.back_end;
  starts_.assign(lowered.nodes.size(), 0);
  // The second sweep sees what is still on its way from earlier iterations.
  for (int sweep = 0; sweep < 2; ++sweep) {
    for (const Edge& edge : lowered.edges) {
      const auto head_start = static_cast<float>(bound * edge.distance);
      starts_[edge.to] = std::max(starts_[edge.to], starts_[edge.from] + edge.latency - head_start);
    }
  }
  const int delay = core.schedule_delay + 1;
  std::int64_t loads = 0;
  std::int64_t loading = 0;
  int addressing = 0;
  int in_flight = 0;
  double waiting = 0;  // Of all uops.
  for (std::size_t i = 0; i < lowered.nodes.size(); ++i) {
    const Node& node = lowered.nodes[i];
    const int end = static_cast<int>(std::min(starts_[i] + node.latency, 1e4F)) + delay;
    const bool is_load = (node.stage == Stage::load) & (node.uop_count != 0);
    loads += is_load;
    loading += (end + core.load_buffer_delay) * is_load;
    addressing = std::max(addressing, end * (node.stage == Stage::store_address));
    in_flight = std::max(in_flight, end + 1);
    waiting += node.uop_count * scheduled_cycles(core, starts_[i]);
  }
  CoreUse use;
  for (const Op& op : lowered.ops) use.add(op, 1);
  constexpr double passing = 0.8;  // It needs less to spare than a buffer does.
  double others = std::max({passing * per_entry(loads * addressing, core.loads_past_store),
                            per_entry((use.accesses - use.loads) * in_flight, core.store_queue),
                            use.slots != 0 ? in_flight / use.window(cpu) : 0});
  const auto weigh = [&](PortMask ports, int entries) {
    if (per_entry(waiting, entries) <= fullest * bound) return;
    others = std::max(others, waiting_for(lowered, ports) / entries);
  };
  PortMask unserved = ~cpu.units;
  for (const Scheduler& scheduler : cpu.schedulers) {
    weigh(scheduler.ports, scheduler.size);
    unserved &= ~scheduler.ports;
  }
  weigh(unserved, core.scheduler);
  return {per_entry(loading, core.load_buffer), others};
}

double Outlook::waiting_for(const LoweredBlock& lowered, PortMask ports) const {
  double waiting = 0;
  for (std::size_t i = 0; i < lowered.nodes.size(); ++i) {
    const double each = scheduled_cycles(lowered.cpu->back_end, starts_[i]);
    for (const Uop& uop : lowered.uops_of(lowered.nodes[i])) {
      waiting += each * ((uop.ports & ports) != 0);
    }
  }
  return waiting;
}

}  // namespace takt
