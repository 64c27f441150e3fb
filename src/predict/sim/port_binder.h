#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "model/cpu.h"
#include "predict/sim/plan.h"
#include "predict/sim/ports.h"

namespace takt {

// Sets Plan::turns, and that of each uop.
void plan_turns(const Cpu& cpu, Plan& plan);

// Chooses each uop's port, by the policy that BackEnd::port_binding names.
class PortBinder {
 public:
  void reset(const Cpu& cpu, const Plan& plan);

  bool binds_at_rename() const { return policy_ != PortBinding::at_issue; }

  // Intel's renamers see the counts as they were before the group, or a cycle before that.
  void begin_group(const Buffers::Counts& waiting) {
    if (policy_ >= PortBinding::by_slot) remember(waiting);
  }

  // One of `open`, for a uop whose instruction is renamed from `slot` of its group on.
  int bind(const Plan::Uop& uop, PortMask open, int slot, const Buffers::Counts& waiting) {
    PortSet& set = sets_[uop.turn];
    if (!set.rotates) {
      const bool has_choice = (open & (open - 1)) != 0;
      return has_choice ? by_load(set, open, slot + uop.slot, waiting) : std::countr_zero(open);
    }
    int port = std::countr_zero(next_of(set.later, open));
    if (waiting[port] > imbalance_) port = next_balanced(set, open, waiting);
    const PortMask next = set.steps != 0 ? next_of(set.later, set.steps) : port_bit(port);
    set.later = next ^ -next;
    return port;
  }

  // One of `ports` that is free in `cycle`: the one that the block's other uops need least.
  int pick(PortMask ports, Cycle cycle, const PortCalendar& calendar) const;

 private:
  // What the renamer remembers about one set of ports.
  struct PortSet : Plan::Turn {
    int uses = 0;  // In the last group that used it.
    std::uint64_t group = 0;
    PortMask later = 0;  // The ports after the last.
  };

  // A set whose lowest port is the next in turn.
  static PortMask next_of(PortMask later, PortMask ports) {
    return (ports & later) != 0 ? ports & later : ports;
  }
  static int next_after(int port, PortMask ports) {
    return std::countr_zero(next_of(~PortMask{1} << port, ports));
  }

  void remember(const Buffers::Counts& waiting);
  void weigh_demand(const Plan& plan);
  int next_balanced(const PortSet& set, PortMask open, const Buffers::Counts& waiting) const;
  int by_load(PortSet& set, PortMask open, int slot, const Buffers::Counts& waiting) const;
  int by_slot(PortMask open, int slot) const;
  int two_least_loaded(PortMask open, int slot) const;
  int near_least_loaded(PortSet& set, PortMask open, int slot) const;

  PortBinding policy_ = PortBinding::at_issue;
  int width_ = 1;
  int imbalance_ = 0;
  std::vector<PortSet> sets_;
  std::uint64_t group_ = 0;
  Buffers::Counts seen_{};
  Buffers::Counts previous_{};
  ByPort<float> demand_{};
};

}  // namespace takt
