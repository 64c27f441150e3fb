#include "predict/sim/port_binder.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

namespace takt {
namespace {

enum class Ties { lowest_port, highest_port };

template <Ties Winner>
int emptiest(PortMask ports, const Buffers::Counts& waiting) {
  constexpr int flip = Winner == Ties::highest_port ? most_ports - 1 : 0;
  int best = std::numeric_limits<int>::max();
  for (; ports != 0; ports &= ports - 1) {
    const int port = std::countr_zero(ports);
    best = std::min(best, waiting[port] * most_ports + (port ^ flip));
  }
  return (best & (most_ports - 1)) ^ flip;
}

// Under the rotating policy, the uops of one scheduler share a turn; its loads and stores have
// another.
PortMask ports_sharing_a_turn(const Cpu& cpu, PortMask ports) {
  if ((ports & ~cpu.units) == 0) return ports;
  const std::size_t index = scheduler_of(cpu, std::countr_zero(ports));
  const PortMask served = index < cpu.schedulers.size() ? cpu.schedulers[index].ports : ~cpu.units;
  return served & ((ports & ~cpu.memory_ports) == 0 ? cpu.memory_ports : ~cpu.memory_ports);
}

// Intel's loads take their ports in turn, and from Ice Lake on its stores do too.
bool takes_turns(PortBinding policy, Stage stage) {
  switch (policy) {
    case PortBinding::rotating: return true;
    case PortBinding::by_slot:
    case PortBinding::two_least_loaded: return stage == Stage::load;
    case PortBinding::near_least_loaded:
      return stage == Stage::load || stage == Stage::store_address || stage == Stage::store_data;
    default: return false;
  }
}

}  // namespace

void plan_turns(const Cpu& cpu, Plan& plan) {
  const PortBinding policy = cpu.back_end.port_binding;
  plan.turns.clear();
  if (cpu.back_end.in_order || policy == PortBinding::at_issue) return;
  const bool all_rotate = policy == PortBinding::rotating;
  for (Plan::Uop& uop : plan.uops) {
    Plan::Turn wanted{.ports = all_rotate ? ports_sharing_a_turn(cpu, uop.ports) : uop.ports,
                      .rotates = takes_turns(policy, uop.stage)};
    // Only the turn of the integer pipes goes on from the port that was taken.
    const bool accesses = (uop.ports & ~cpu.memory_ports) == 0;
    if (all_rotate && (accesses || uop.vector)) wanted.steps = wanted.ports;
    const auto known = std::ranges::find_if(plan.turns, [&](const Plan::Turn& turn) {
      return turn.ports == wanted.ports && turn.rotates == wanted.rotates;
    });
    uop.turn = static_cast<std::uint32_t>(known - plan.turns.begin());
    if (known == plan.turns.end()) plan.turns.push_back(wanted);
  }
}

void PortBinder::reset(const Cpu& cpu, const Plan& plan) {
  const BackEnd& core = cpu.back_end;
  policy_ = core.in_order ? PortBinding::at_issue : core.port_binding;
  sets_.clear();
  if (!binds_at_rename()) return weigh_demand(plan);

  for (const Plan::Turn& turn : plan.turns) sets_.push_back({turn});
  width_ = core.issue_width;
  imbalance_ = policy_ == PortBinding::rotating && core.port_imbalance > 0
                   ? core.port_imbalance
                   : std::numeric_limits<std::int16_t>::max();
  group_ = 1;
  seen_.fill(0);
  previous_.fill(0);
}

[[gnu::noinline]] void PortBinder::remember(const Buffers::Counts& waiting) {
  seen_ = policy_ == PortBinding::near_least_loaded ? previous_ : waiting;
  previous_ = waiting;
  ++group_;
}

// A uop weighs the more on a port, the fewer others it has.
void PortBinder::weigh_demand(const Plan& plan) {
  demand_.fill(0);
  for (const Plan::Uop& uop : plan.uops) {
    const auto choices = static_cast<float>(std::popcount(uop.ports));
    const float weight = static_cast<float>(uop.busy) / (choices * choices);
    for_each_port(uop.ports, [&](int port) { demand_[port] += weight; });
  }
}

int PortBinder::next_balanced(const PortSet& set, PortMask open,
                              const Buffers::Counts& waiting) const {
  int fewest = std::numeric_limits<std::int16_t>::max();
  for_each_port(open, [&](int port) { fewest = std::min<int>(fewest, waiting[port]); });
  const int most = fewest + imbalance_;
  int port = std::countr_zero(next_of(set.later, open));
  while (waiting[port] > most) port = next_after(port, open);
  return port;
}

int PortBinder::by_load(PortSet& set, PortMask open, int slot,
                        const Buffers::Counts& waiting) const {
  slot = slot < width_ ? std::max(slot, 0) : slot % width_;
  switch (policy_) {
    case PortBinding::by_slot: return by_slot(open, slot);
    case PortBinding::two_least_loaded: return two_least_loaded(open, slot);
    case PortBinding::near_least_loaded: return near_least_loaded(set, open, slot);
    default: return emptiest<Ties::highest_port>(open, waiting);
  }
}

int PortBinder::by_slot(PortMask open, int slot) const {
  constexpr int imbalance = 3;
  const int best = emptiest<Ties::lowest_port>(open, seen_);
  int port = best;
  for (; slot > 0; --slot) port = next_after(port, open);
  return seen_[port] - seen_[best] >= imbalance ? best : port;
}

int PortBinder::two_least_loaded(PortMask open, int slot) const {
  constexpr int imbalance = 3;
  const int best = emptiest<Ties::highest_port>(open, seen_);
  if (slot % 2 == 0) return best;
  const int second = emptiest<Ties::highest_port>(open & ~port_bit(best), seen_);
  return seen_[second] - seen_[best] >= imbalance ? best : second;
}

int PortBinder::near_least_loaded(PortSet& set, PortMask open, int slot) const {
  constexpr int near = 4;
  constexpr int fourth_slot = 3;
  constexpr int fifth_slot = 4;
  if (std::exchange(set.group, group_) != group_) set.uses = 0;
  int rank = set.uses++;
  if (slot == fourth_slot && rank == 0) rank = 1;
  if (slot == fifth_slot) rank = 0;

  const int best = emptiest<Ties::highest_port>(open, seen_);
  if (rank == 0) return best;
  PortMask candidates = 0;
  int count = 0;
  for (; open != 0; open &= open - 1) {
    const int port = std::countr_zero(open);
    if (seen_[port] - seen_[best] > near) continue;
    candidates |= port_bit(port);
    ++count;
  }
  int port = best;
  for (rank %= count; rank > 0; --rank) {
    candidates &= ~port_bit(port);
    port = emptiest<Ties::highest_port>(candidates, seen_);
  }
  return port;
}

int PortBinder::pick(PortMask ports, Cycle cycle, const PortCalendar& calendar) const {
  int best = 0;
  float least = std::numeric_limits<float>::infinity();
  for (; ports != 0; ports &= ports - 1) {
    const int port = std::countr_zero(ports);
    if (calendar.is_free(port, cycle) && demand_[port] < least) {
      best = port;
      least = demand_[port];
    }
  }
  return best;
}

}  // namespace takt
