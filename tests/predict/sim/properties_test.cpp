#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "predict/bounds.h"
#include "predict/ceiling.h"
#include "predict/sim/run_summary.h"
#include "predict/sim/simulator.h"
#include "predict/sim/statistics.h"
#include "predict/sim/timeline.h"

namespace takt {
namespace {

// From `low` to `high`, both included, at every size of test.
int between(int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); }
int size_or_none(int most) { return between(0, 1) * between(1, most); }

// A made-up core with a made-up block. `plain` keeps to one pipelined uop on one port for each
// instruction, and to whole latencies.
class RandomCase {
 public:
  explicit RandomCase(bool plain = false) : plain_(plain) {
    make_cpu();
    const int count = between(1, 9);
    block_.instructions.resize(count);
    timings_.resize(count);
    for (int i = 0; i < count; ++i) add_op(i);
    for (std::uint32_t node = 0; node < lowered.nodes.size(); ++node) add_edges(node);
    lowered.block = &block_;
    lowered.cpu = &cpu;
  }

  Cpu cpu;
  LoweredBlock lowered;

 private:
  static constexpr int port_count = 5;

  void make_cpu() {
    cpu.ports.assign(port_count, "p");
    cpu.back_end = {.issue_width = between(1, 6),
                    .retire_width = between(1, 8),
                    .reorder_buffer = between(1, 60),
                    .scheduler = between(1, 30)};
    if (plain_) return;
    BackEnd& core = cpu.back_end;
    core.in_order = between(0, 3) == 0;
    core.retire_width *= between(0, 1);
    core.reorder_buffer *= between(0, 1);
    core.scheduler *= between(0, 1);
    core.load_queue = size_or_none(8);
    core.store_queue = size_or_none(8);
    core.integer_registers = size_or_none(40);
    core.port_binding = static_cast<PortBinding>(between(0, 5));
    core.port_imbalance = size_or_none(4);
    core.one_result_per_port = between(0, 1) == 0;
    core.load_buffer = size_or_none(6);
    core.load_buffer_delay = between(0, 5);
    core.schedule_delay = between(0, 5);
    cpu.units = between(0, 1) << (port_count - 1);
    cpu.schedulers.push_back({"some", static_cast<PortMask>(between(0, 7)), size_or_none(6)});
    cpu.front_end.decoders = size_or_none(4);
    cpu.memory.loads_per_cycle = size_or_none(4) / 2.0;
  }

  void add_op(int index) {
    block_.instructions[index].length = 1;
    block_.instructions[index].address = index;
    Op op{.instruction = &block_.instructions[index],
          .timing = &timings_[index],
          .decoded_uops = 1,
          .slots = 1,
          .first_node = static_cast<std::uint32_t>(lowered.nodes.size()),
          .node_count = 1};
    if (!plain_) {
      op.slots = op.decoded_uops = between(0, 4) == 0 ? between(2, 12) : 1;
      op.node_count = between(1, 2);
      op.integer_results = between(0, 2);
      op.loads = between(0, 1);
      op.stores = between(0, 3) / 2;
      op.commit_cycles = op.stores * between(0, 4) / 2.0F;
      timings_[index].begins_group = between(0, 9) == 0;
      timings_[index].ends_group = between(0, 9) == 0;
    }
    lowered.ops.push_back(op);
    for (std::uint32_t i = 0; i < op.node_count; ++i) add_node(index);
  }

  void add_node(std::uint32_t op) {
    const auto uops = static_cast<std::uint32_t>(plain_ ? 1 : between(0, 3));
    lowered.nodes.push_back({.op = op,
                             .stage = plain_ ? Stage::compute : static_cast<Stage>(between(1, 3)),
                             .latency = plain_ ? between(1, 6) : between(0, 20) / 4.0F,
                             .first_uop = static_cast<std::uint32_t>(lowered.uops.size()),
                             .uop_count = uops});
    for (std::uint32_t i = 0; i < uops; ++i) {
      const int ports = plain_ ? 1 << between(0, 2) : between(1, (1 << port_count) - 1);
      const float cycles = plain_ || between(0, 3) != 0 ? 1 : between(1, 18) / 4.0F;
      lowered.uops.push_back({static_cast<PortMask>(ports), cycles});
    }
  }

  void add_edges(std::uint32_t to) {
    Node& node = lowered.nodes[to];
    node.first_edge = lowered.edges.size();
    node.edge_count = between(0, 2);
    for (std::uint32_t i = 0; i < node.edge_count; ++i) {
      const auto from = static_cast<std::uint32_t>(between(0, std::ssize(lowered.nodes) - 1));
      const auto distance = static_cast<std::uint32_t>(from < to ? between(0, 1) : between(1, 3));
      lowered.edges.push_back({from, to, lowered.nodes[from].latency, distance});
    }
  }

  bool plain_;
  Block block_;
  std::vector<Timing> timings_;
};

RC_GTEST_PROP(SimulatorProperty, StaysBelowTheCeiling, ()) {
  const RandomCase random;
  const Bounds bounds = BoundsEngine().bounds(random.lowered);
  RC_ASSERT(Simulator().steady_state(random.lowered, bounds).cycles <=
            ceiling_of(random.lowered, bounds));
}

// The textbook way, for plain cases: each cycle renames, issues the oldest ready uops, and retires.
class CycleByCycleCore {
 public:
  struct Row {
    Cycle dispatched = 0;
    std::optional<Cycle> issued;
    Cycle retired = 0;
  };

  CycleByCycleCore(const LoweredBlock& lowered, int iterations)
      : lowered_(lowered), core_(lowered.cpu->back_end), total_(iterations * lowered.ops.size()) {
    for (; retired_ < total_; ++cycle_) {
      rename();
      issue();
      retire();
    }
  }

  std::vector<Row> rows;

 private:
  const Node& node_of(std::size_t row) const { return lowered_.nodes[row % lowered_.nodes.size()]; }

  void rename() {
    for (int i = 0; i < core_.issue_width && rows.size() < total_; ++i) {
      if (std::cmp_equal(rows.size() - retired_, core_.reorder_buffer)) return;
      if (waiting_ == core_.scheduler) return;
      rows.push_back({.dispatched = cycle_});
      ++waiting_;
    }
  }

  bool is_ready(std::size_t row) const {
    return std::ranges::all_of(lowered_.edges_to(node_of(row)), [&](const Edge& edge) {
      const std::size_t back = edge.distance * lowered_.nodes.size() + edge.to - edge.from;
      if (back > row) return true;
      const std::optional<Cycle> start = rows[row - back].issued;
      return start && *start + static_cast<Cycle>(edge.latency) <= cycle_;
    });
  }

  void issue() {
    PortMask taken = 0;
    for (std::size_t row = retired_; row < rows.size(); ++row) {
      const PortMask port = lowered_.uops[node_of(row).first_uop].ports;
      if (rows[row].issued || rows[row].dispatched == cycle_) continue;
      if ((taken & port) != 0 || !is_ready(row)) continue;
      taken |= port;
      rows[row].issued = cycle_;
      --waiting_;
    }
  }

  void retire() {
    for (int i = 0; i < core_.retire_width && retired_ < rows.size(); ++i, ++retired_) {
      Row& row = rows[retired_];
      if (!row.issued || *row.issued + static_cast<Cycle>(node_of(retired_).latency) >= cycle_) {
        return;
      }
      row.retired = cycle_;
    }
  }

  const LoweredBlock& lowered_;
  const BackEnd& core_;
  std::size_t total_;
  std::size_t retired_ = 0;
  int waiting_ = 0;
  Cycle cycle_ = 0;
};

RC_GTEST_PROP(SimulatorProperty, AgreesWithACycleByCycleCore, ()) {
  const RandomCase random(true);
  constexpr int iterations = 20;
  const CycleByCycleCore core(random.lowered, iterations);
  const Timeline timeline = record_timeline(random.lowered, {iterations, 0});
  RC_ASSERT(timeline.rows.size() == core.rows.size());
  for (std::size_t i = 0; i < core.rows.size(); ++i) {
    RC_ASSERT(timeline.rows[i].dispatched == core.rows[i].dispatched);
    RC_ASSERT(timeline.rows[i].issued.value() == core.rows[i].issued.value());
    RC_ASSERT(timeline.rows[i].retired == core.rows[i].retired);
  }
}

// The textbook core knows nothing of the bounds, to which the search for a pace is held.
RC_GTEST_PROP(SimulatorProperty, FindsThePaceOfACycleByCycleCore, ()) {
  const RandomCase random(true);
  constexpr int iterations = 400;
  const CycleByCycleCore core(random.lowered, 3 * iterations);
  const auto end_of = [&](int iteration) {
    return static_cast<double>(core.rows[iteration * random.lowered.ops.size()].retired);
  };
  const double pace = (end_of(2 * iterations) - end_of(iterations)) / iterations;
  const Bounds bounds = BoundsEngine().bounds(random.lowered);
  RC_ASSERT(bounds.cycles() < 1.02 * pace);
  RC_ASSERT(std::abs(Simulator().steady_state(random.lowered, bounds).cycles / pace - 1) < 0.05);
}

RC_GTEST_PROP(SimulatorProperty, EndsWithTheSameAnswerWhateverRanBefore, ()) {
  const RandomCase random;
  const RandomCase other;
  const Bounds bounds = BoundsEngine().bounds(random.lowered);
  const SteadyState fresh = Simulator().steady_state(random.lowered, bounds);
  Simulator used;
  used.steady_state(other.lowered, BoundsEngine().bounds(other.lowered));
  const SteadyState again = used.steady_state(random.lowered, bounds);
  RC_ASSERT(again.cycles == fresh.cycles);
  RC_ASSERT(again.bottleneck == fresh.bottleneck);
  RC_ASSERT(again.iterations == fresh.iterations);
  RC_ASSERT(fresh.iterations * random.lowered.ops.size() < 10'000U);
}

// On the run itself, which nothing holds to the bounds. Stores commit after the run has ended.
RC_GTEST_PROP(SimulatorProperty, NeverBeatsABound, ()) {
  const RandomCase random;
  constexpr int iterations = 3000;
  constexpr int unfinished = 140;
  const double bound = BoundsEngine().bounds(random.lowered).cycles();
  RC_ASSERT(summarize_run(random.lowered, iterations).cycles >= bound * (iterations - unfinished));
}

bool finds_pace_of_long_run(const RandomCase& random) {
  constexpr int iterations = 1500;
  const auto long_run = static_cast<double>(summarize_run(random.lowered, 2 * iterations).cycles -
                                            summarize_run(random.lowered, iterations).cycles);
  const SteadyState steady =
      Simulator().steady_state(random.lowered, BoundsEngine().bounds(random.lowered));
  return std::abs(steady.cycles * iterations / long_run - 1) < 0.05;
}

// About one made-up case in 300 changes its pace after hundreds of iterations, or never settles.
RC_GTEST_PROP(SimulatorProperty, FindsThePaceOfALongRun, ()) {
  int found = 0;
  for (int i = 0; i < 3; ++i) found += finds_pace_of_long_run(RandomCase()) ? 1 : 0;
  RC_ASSERT(found >= 2);
}

RC_GTEST_PROP(SimulatorProperty, ListsEachInstructionsCyclesInOrder, ()) {
  const RandomCase random;
  Execution previous;
  for (const Execution& row : record_timeline(random.lowered, {20, 0}).rows) {
    const std::vector<Cycle> cycles{previous.dispatched,
                                    row.dispatched,
                                    row.ready.value_or(row.dispatched),
                                    row.issued.value_or(row.dispatched),
                                    row.executed,
                                    row.retired};
    RC_ASSERT(std::ranges::is_sorted(cycles));
    RC_ASSERT(row.retired >= previous.retired);
    previous = row;
  }
}

RC_GTEST_PROP(SimulatorProperty, StatisticsAccountForEveryCycleAndInstruction, ()) {
  const RandomCase random;
  const Statistics statistics = gather_statistics(random.lowered, 30);
  const auto events = [](const CycleHistogram& histogram) {
    std::uint64_t sum = 0;
    for (std::size_t count = 0; count < histogram.size(); ++count) sum += count * histogram[count];
    return sum;
  };
  RC_ASSERT(events(statistics.dispatched) == statistics.run.slots);
  RC_ASSERT(events(statistics.retired) == statistics.run.instructions);
  RC_ASSERT(std::ranges::min(statistics.dispatched) >= 0);
  RC_ASSERT(std::ranges::min(statistics.issued) >= 0);
  const BackEndPressure& pressure = statistics.pressure;
  RC_ASSERT(pressure.ports + pressure.registers + pressure.memory == pressure.cycles);
  RC_ASSERT(pressure.cycles <= statistics.run.cycles);
}

}  // namespace
}  // namespace takt
