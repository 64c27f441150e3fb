#include "predict/sim/plan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <limits>

#include "predict/port_solver.h"
#include "predict/sim/port_binder.h"

namespace takt {
namespace {

// These stand in for sizes that a model leaves out, and keep the simulator's memory bounded.
constexpr int largest_window = 2048;
constexpr int usual_store_queue = 127;
constexpr int usual_uop_queue = 64;
// Keeps the clock of the longest run that is allowed within 64 bits.
constexpr double longest_delay = 1e6;

Ticks to_ticks(double cycles) {
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative, and lround is a library call.
  return static_cast<Ticks>(std::clamp(cycles, 0.0, longest_delay) * ticks_per_cycle + 0.5);
}

// The physical registers that are left for results in flight, or 0 if `physical` is.
int spare_registers(int physical, Isa isa) {
  return physical > 0 ? std::max(physical - isa->registers.renamed, 1) : 0;
}

// Shares `cycles` among the ops by their weights. The shares add up with no rounding error.
template <typename Weight>
void share_out(double cycles, const LoweredBlock& lowered, Weight weight, Plan& plan,
               Ticks Plan::Op::* share) {
  std::int64_t total = 0;
  for (const Op& op : lowered.ops) total += weight(op);
  if (total == 0) return;
  const double each = cycles * ticks_per_cycle / static_cast<double>(total);
  std::int64_t seen = 0;
  Ticks given = 0;
  for (std::size_t i = 0; i < lowered.ops.size(); ++i) {
    seen += weight(lowered.ops[i]);
    const auto due = static_cast<Ticks>(each * static_cast<double>(seen) + 1e-3);
    plan.ops[i].*share = due - given;
    given = due;
  }
}

// Narrows each op's window to the ops whose entries fit in a buffer together with its own.
template <typename Entries>
void fit_windows(int size, Stall cause, const LoweredBlock& lowered, Entries entries, Plan& plan) {
  const std::vector<Op>& ops = lowered.ops;
  if (size <= 0) return;
  std::int64_t total = 0;
  for (const Op& op : ops) total += std::invoke(entries, op);
  if (total == 0) return;

  // The window starts as whole iterations that are too many, and then slides along the block.
  const std::int64_t iterations = size / total + 1;
  std::int64_t held = iterations * total;
  std::int64_t length = iterations * std::ssize(ops);
  std::size_t oldest = 0;
  for (std::size_t i = 0; i < ops.size(); ++i) {
    held += std::invoke(entries, ops[i]);
    ++length;
    for (; held > size && length > 1; --length) {
      held -= std::invoke(entries, ops[oldest]);
      if (++oldest == ops.size()) oldest = 0;
    }
    if (length < plan.ops[i].window) {
      plan.ops[i].window = static_cast<std::uint32_t>(length);
      plan.ops[i].window_cause = cause;
    }
  }
}

void plan_windows(const LoweredBlock& lowered, Plan& plan) {
  const BackEnd& core = lowered.cpu->back_end;
  const Isa isa = lowered.cpu->isa;
  if (!core.in_order) {
    fit_windows(core.reorder_buffer, Stall::reorder_buffer, lowered, &Op::slots, plan);
  }
  fit_windows(core.load_queue, Stall::load_queue, lowered, &Op::loads, plan);
  fit_windows(spare_registers(core.integer_registers, isa), Stall::integer_registers, lowered,
              &Op::integer_results, plan);
  fit_windows(spare_registers(core.vector_registers, isa), Stall::vector_registers, lowered,
              &Op::vector_results, plan);
  const auto results = [](const Op& op) { return op.integer_results + op.vector_results; };
  fit_windows(core.results_in_flight, Stall::integer_registers, lowered, results, plan);
  const int store_queue =
      core.store_queue > 0 ? std::min(core.store_queue, largest_window) : usual_store_queue;
  plan.store_queue = static_cast<std::uint32_t>(store_queue);
  plan.longest_window = plan.stores = 0;
  for (Plan::Op& op : plan.ops) {
    plan.longest_window = std::max(plan.longest_window, op.window);
    plan.stores += op.stores;
    op.store_window = std::max(store_queue - op.stores, 0) + 1;
  }
}

void plan_paces(const LoweredBlock& lowered, const Bounds& bounds, Plan& plan) {
  plan.delivery_lead = 0;
  // A front end that keeps up with the renamer leaves the uop queue full.
  // The vector renamer's limit is a pace in the same way.
  const double vectors = vector_issue_bound(lowered);
  const double pace = std::max(bounds.frontend, vectors);
  if (lowered.is_trace || pace > bounds.issue || (vectors > 0 && pace >= bounds.issue)) {
    const auto delivered = [](const Op& op) { return std::max<int>(op.decoded_uops, op.slots); };
    share_out(pace, lowered, delivered, plan, &Plan::Op::delivery);
    for (std::size_t i = 0; lowered.is_trace && i < lowered.ops.size(); ++i) {
      plan.ops[i].delivery = to_ticks(lowered.ops[i].delivery_cycles);
    }
    double uops = 0;
    for (const Op& op : lowered.ops) uops += delivered(op);
    const int queue = lowered.cpu->front_end.queue_size;
    plan.delivery_lead =
        to_ticks(pace * (queue > 0 ? queue : usual_uop_queue) / std::max(uops, 1.0));
  }
  const auto accesses = [limit = bounds.memory_limit](const Op& op) {
    return (limit == MemoryLimit::stores ? 0 : op.loads) +
           (limit == MemoryLimit::loads ? 0 : op.stores);
  };
  if (bounds.memory > 0) share_out(bounds.memory, lowered, accesses, plan, &Plan::Op::access);
}

void plan_inputs(const LoweredBlock& lowered, const Node& node, Plan& plan) {
  Plan::Node& planned = plan.nodes.back();
  const std::size_t first = plan.inputs.size();
  planned.blocks = lowered.cpu->back_end.in_order;
  for (std::uint32_t i = node.first_edge; i < node.first_edge + node.edge_count; ++i) {
    const Edge& edge = lowered.edges[i];
    // A producer from beyond the window has retired.
    if (edge.distance > 1 && (edge.distance - 1) * lowered.ops.size() > largest_window) continue;
    const auto back =
        static_cast<std::uint32_t>(edge.distance * lowered.nodes.size() + edge.to - edge.from);
    plan.inputs.emplace_back() = {.latency = to_ticks(edge.latency), .back = back, .edge = i};
    plan.longest_back = std::max(plan.longest_back, back);
    planned.blocks &= edge.kind != DependenceKind::internal;
  }
  planned.inputs = std::span(plan.inputs).subspan(first);
}

// The last of an integer operation's two or three uops takes what the others have made.
void plan_lag(const LoweredBlock& lowered, const Node& node, Plan& plan) {
  const BackEnd& core = lowered.cpu->back_end;
  const std::size_t uops = plan.nodes.back().uops.size();
  if (uops < 2 || uops > 3 || node.stage != Stage::compute || !core.one_result_per_port) return;
  Plan::Uop& last = plan.uops.back();
  if (!last.vector && !last.gates_start && last.busy == ticks_per_cycle && node.latency >= 2) {
    last.lag = static_cast<int>(node.latency) - 1;
  }
}

// A fused jump executes as the instruction before it.
PortMask ports_for(const LoweredBlock& lowered, const Node& node, const Uop& uop) {
  const PortMask confined = uop.ports & lowered.cpu->back_end.taken_branch_ports;
  if (confined == 0 || node.stage != Stage::compute) return uop.ports;
  const bool fused = lowered.ops[node.op].fused_with_next;
  return lowered.ops[node.op + (fused ? 1 : 0)].taken_branch ? confined : uop.ports;
}

void plan_nodes(const LoweredBlock& lowered, const Op& op, Plan& plan) {
  const BackEnd& core = lowered.cpu->back_end;
  const std::size_t first_node = plan.nodes.size();
  int slot = 0;
  for (const Node& node : lowered.nodes_of(op)) {
    Plan::Node& planned = plan.nodes.emplace_back();
    planned.latency = to_ticks(node.latency);
    plan_inputs(lowered, node, plan);
    const std::size_t first = plan.uops.size();
    for (const Uop& uop : lowered.uops_of(node)) {
      if (uop.ports == 0) continue;
      const bool unit = (uop.ports & ~lowered.cpu->units) == 0;
      // A share of a unit's cycle is a bus that others must yield: it slows them, not this node.
      const bool waits_for_unit = unit && uop.cycles >= 1;
      const bool is_first = plan.uops.size() == first;
      Plan::Uop& added = plan.uops.emplace_back();
      added.ports = ports_for(lowered, node, uop);
      added.busy = to_ticks(uop.cycles);
      added.slot = std::min(slot, op.slots - 1);
      added.stage = node.stage;
      added.vector = op.instruction->has(Trait::vector);
      added.gates_start = is_first | waits_for_unit;
      planned.stage = node.stage;
      // What a wake-up costs is lost on any of the ports, and does not delay the result.
      if (uop.ports == core.wakeup_ports && uop.cycles > 1) {
        Plan::Uop rest = plan.uops.back();
        rest.busy -= ticks_per_cycle;
        rest.gates_start = false;
        plan.uops.back().busy = ticks_per_cycle;
        plan.uops.push_back(rest);
      }
      slot += unit ? 0 : 1;
    }
    planned.uops = std::span(plan.uops).subspan(first);
    planned.is_tracked_load =
        planned.stage == Stage::load && (core.load_buffer > 0 || core.loads_past_store != 0);
    plan_lag(lowered, node, plan);
  }
  plan.ops.back().nodes = std::span(plan.nodes).subspan(first_node);
}

// Results can clash only on a port that serves different latencies for one register file. Long
// operations, such as divisions, have units of their own.
void plan_results(Plan& plan) {
  constexpr int longest_pipelined = 7;
  std::array<std::array<PortMask, longest_pipelined + 1>, 2> ports_by_delay{};
  const auto add = [&](Plan::Uop& uop, Cycle delay) {
    uop.result_delay = static_cast<int>(delay);
    ports_by_delay.at(uop.vector ? 1 : 0).at(delay) |= delay != 0 ? uop.ports : 0;
  };
  for (const Plan::Node& node : plan.nodes) {
    const Cycle delay = cycle_of(node.latency);
    if (node.uops.empty() || node.stage != Stage::compute || delay > longest_pipelined) continue;
    Plan::Uop& last = node.uops.back();
    add(node.uops.front(), last.lag != 0 ? last.lag : delay);
    if (last.lag != 0) add(last, 1);
  }
  std::array<PortMask, 2> mixed{};
  for (std::size_t file = 0; file < mixed.size(); ++file) {
    PortMask used = 0;
    for (const PortMask ports : ports_by_delay.at(file)) {
      mixed.at(file) |= used & ports;
      used |= ports;
    }
  }
  for (Plan::Uop& each : plan.uops) {
    if ((each.ports & mixed.at(each.vector ? 1 : 0)) == 0) each.result_delay = 0;
  }
}

// A multiplication keeps one-cycle uops from its port for two cycles, and the uop that collects the
// upper half of its product, which cannot wait, keeps them from another for one.
void plan_clashes(const LoweredBlock& lowered, double cycles, Plan& plan) {
  constexpr double blocked_cycles = 2;
  const auto block = [&](const Plan::Uop& uop, double blocked) {
    const Ticks share = to_ticks(blocked / (cycles * std::popcount(uop.ports)));
    for_each_port(uop.ports, [&](int port) {
      plan.clashes[port] = std::min(plan.clashes[port] + share, ticks_per_cycle);
    });
  };
  plan.clashes.fill(0);
  bool has_long = false;
  for (std::size_t i = 0; i < plan.nodes.size(); ++i) {
    const Plan::Node& node = plan.nodes[i];
    if (node.uops.empty() || node.stage != Stage::compute || node.uops.front().vector) continue;
    Plan::Uop& first = node.uops.front();
    const Plan::Uop& last = node.uops.back();
    const bool has_halves =
        last.lag != 0 && !lowered.ops[lowered.nodes[i].op].timing->results.empty();
    if (node.latency <= ticks_per_cycle || (last.lag == 1 && !has_halves)) {
      first.length = Plan::Length::one_cycle;
    } else if (node.uops.size() == 1 || has_halves) {
      first.length = Plan::Length::several_cycles;
      has_long = true;
      block(first, blocked_cycles);
      if (has_halves) block(last, 1);
    }
  }
  if (has_long) return;
  for (Plan::Uop& uop : plan.uops) uop.length = Plan::Length::other;
}

int last_slot_for(const Op& op, const BackEnd& core) {
  if (op.slots == 0) return std::numeric_limits<int>::max();
  if (op.timing->begins_group) return 0;
  return std::max(core.issue_width - (core.in_order ? op.slots : 1), 0);
}

}  // namespace

[[gnu::flatten]] void Plan::make(const LoweredBlock& lowered, const Bounds& bounds) {
  const BackEnd& core = lowered.cpu->back_end;
  const Ticks retire_step = core.retire_width > 0 ? ticks_per_cycle / core.retire_width : 0;
  ops.clear();
  nodes.clear();
  inputs.clear();
  uops.clear();
  ops.reserve(lowered.ops.size());
  nodes.reserve(lowered.nodes.size());
  inputs.reserve(lowered.edges.size());
  uops.reserve(lowered.uops.size() * (core.wakeup_ports != 0 ? 2 : 1));
  longest_back = 0;
  for (const takt::Op& op : lowered.ops) {
    Op& planned = ops.emplace_back();
    planned.retirement = op.slots * retire_step;
    planned.commit = to_ticks(op.commit_cycles);
    planned.slots = op.slots;
    planned.stores = op.stores;
    planned.last_slot = last_slot_for(op, core);
    planned.window = largest_window;
    planned.ends_group = op.timing->ends_group;
    planned.mispredicted = op.mispredicted;
    plan_nodes(lowered, op, *this);
  }
  // Results clash only where a uop takes longer than another.
  const auto is_long = [](const Node& node) {
    return node.stage == Stage::compute && node.latency > ticks_per_cycle;
  };
  if (core.one_result_per_port && std::ranges::any_of(nodes, is_long)) {
    plan_results(*this);
    plan_clashes(lowered, std::max(bounds.cycles(), 1.0), *this);
  }
  // The branch itself takes a cycle, once it has been scheduled.
  refill = to_ticks(lowered.cpu->front_end.misprediction_cycles - 1 -
                    (core.in_order ? 0 : core.schedule_delay));
  plan_turns(*lowered.cpu, *this);
  plan_windows(lowered, *this);
  plan_paces(lowered, bounds, *this);
}

}  // namespace takt
