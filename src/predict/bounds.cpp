#include "predict/bounds.h"

#include <array>
#include <bit>

#include "predict/cycle_ratio.h"
#include "predict/port_solver.h"

namespace takt {
namespace {

[[gnu::flatten]] PortDemand port_bound(const LoweredBlock& lowered) {
  PortDemands demands;
  demands.add(lowered.uops);
  return lowered.assumptions.even_ports ? busiest_port_if_even(demands.all())
                                        : busiest_ports(demands.all());
}

struct OpTotals {
  std::int64_t slots = 0;
  std::int64_t vector_ops = 0;
  std::int64_t stores = 0;
  double loads = 0;
  double vector_loads = 0;
  double commit_cycles = 0;
};

OpTotals totals_of(std::span<const Op> ops) {
  OpTotals totals;
  for (const Op& op : ops) {
    const bool is_vector = op.instruction->has(Trait::vector);
    totals.slots += op.slots;
    totals.vector_ops += is_vector & (op.slots != 0);
    totals.stores += op.stores;
    totals.loads += op.loads + op.split_loads;
    totals.vector_loads += (op.loads + op.split_loads) * is_vector;
    totals.commit_cycles += op.commit_cycles;
  }
  return totals;
}

double vector_issue_bound(const OpTotals& totals, const BackEnd& core) {
  const double width = core.vector_issue_width;
  return width == 0 ? 0 : static_cast<double>(totals.vector_ops) / width;
}

void set_memory_bound(const OpTotals& totals, const MemoryPipeline& pipeline, Bounds& bounds) {
  const auto limit = [&](double count, double per_cycle, MemoryLimit name) {
    if (per_cycle == 0 || count <= bounds.memory * per_cycle) return;
    bounds.memory = count / per_cycle;
    bounds.memory_limit = name;
  };
  limit(totals.commit_cycles, 1, MemoryLimit::stores);
  limit(totals.loads, pipeline.loads_per_cycle, MemoryLimit::loads);
  limit(totals.vector_loads, pipeline.vector_loads_per_cycle, MemoryLimit::loads);
  limit(totals.loads + static_cast<double>(totals.stores), pipeline.accesses_per_cycle,
        MemoryLimit::accesses);
}

}  // namespace

double vector_issue_bound(const LoweredBlock& lowered) {
  return vector_issue_bound(totals_of(lowered.ops), lowered.cpu->back_end);
}

std::string_view bottleneck_name(Bottleneck bottleneck) {
  static constexpr std::array<std::string_view, 10> names{
      "frontend",   "issue",  "ports",    "memory",    "dependence",
      "scheduling", "window", "in-order", "bandwidth", "misses"};
  static_assert(names.size() == static_cast<std::size_t>(Bottleneck::misses) + 1);
  return names[static_cast<std::size_t>(bottleneck)];
}

Bottleneck Bounds::bottleneck() const {
  constexpr double tolerance = 1e-5;
  const double largest = cycles() * (1 - tolerance);
  static constexpr std::array order{Bottleneck::dependence, Bottleneck::memory,
                                    Bottleneck::ports,      Bottleneck::issue,
                                    Bottleneck::dependence, Bottleneck::frontend};
  const unsigned chained = dependence >= largest;
  // Every loop has a counter, whose one cycle is no news.
  const unsigned equal = (chained & (dependence > 1)) | (memory >= largest) << 1 |
                         (ports >= largest) << 2 | (issue >= largest) << 3 | chained << 4 | 1U << 5;
  return order[std::countr_zero(equal)];
}

struct BoundsEngine::Workspace {
  CycleRatioSolver cycle_ratio;
};

BoundsEngine::BoundsEngine() : workspace_(std::make_unique<Workspace>()) {}
BoundsEngine::BoundsEngine(BoundsEngine&& other) noexcept = default;
BoundsEngine& BoundsEngine::operator=(BoundsEngine&& other) noexcept = default;
BoundsEngine::~BoundsEngine() = default;

Bounds throughput_bounds(const LoweredBlock& lowered) {
  Bounds bounds;
  bounds.front_end = front_end_bound(lowered);
  bounds.frontend = bounds.front_end.cycles;
  const OpTotals totals = totals_of(lowered.ops);
  const BackEnd& core = lowered.cpu->back_end;
  bounds.issue = std::max(static_cast<double>(totals.slots) / core.issue_width,
                          vector_issue_bound(totals, core));
  const PortDemand busiest = port_bound(lowered);
  bounds.ports = busiest.cycles;
  bounds.busiest_ports = busiest.ports;
  set_memory_bound(totals, lowered.cpu->memory, bounds);
  return bounds;
}

Bounds BoundsEngine::bounds(const LoweredBlock& lowered) {
  Bounds bounds = throughput_bounds(lowered);
  bounds.dependence = workspace_->cycle_ratio.largest_ratio(lowered.nodes.size(), lowered.edges);
  return bounds;
}

}  // namespace takt
