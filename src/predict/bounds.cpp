#include "predict/bounds.h"

#include <array>
#include <bit>

#include "predict/cycle_ratio.h"
#include "predict/port_solver.h"

namespace takt {
namespace {

double issue_bound(const LoweredBlock& lowered) {
  std::int64_t slots = 0;
  for (const Op& op : lowered.ops) slots += op.slots;
  return std::max(static_cast<double>(slots) / lowered.cpu->back_end.issue_width,
                  vector_issue_bound(lowered));
}

[[gnu::flatten]] PortDemand port_bound(const LoweredBlock& lowered) {
  PortDemands demands;
  demands.add(lowered.uops);
  return lowered.assumptions.even_ports ? busiest_port_if_even(demands.all())
                                        : busiest_ports(demands.all());
}

void set_memory_bound(const LoweredBlock& lowered, Bounds& bounds) {
  double loads = 0;
  double vector_loads = 0;
  double stores = 0;
  double commit_cycles = 0;
  for (const Op& op : lowered.ops) {
    loads += op.loads + op.split_loads;
    vector_loads += (op.loads + op.split_loads) * op.instruction->has(Trait::vector);
    stores += op.stores;
    commit_cycles += op.commit_cycles;
  }
  const auto limit = [&](double count, double per_cycle, MemoryLimit name) {
    if (per_cycle == 0 || count <= bounds.memory * per_cycle) return;
    bounds.memory = count / per_cycle;
    bounds.memory_limit = name;
  };
  const MemoryPipeline& pipeline = lowered.cpu->memory;
  limit(commit_cycles, 1, MemoryLimit::stores);
  limit(loads, pipeline.loads_per_cycle, MemoryLimit::loads);
  limit(vector_loads, pipeline.vector_loads_per_cycle, MemoryLimit::loads);
  limit(loads + stores, pipeline.accesses_per_cycle, MemoryLimit::accesses);
}

}  // namespace

double vector_issue_bound(const LoweredBlock& lowered) {
  const double width = lowered.cpu->back_end.vector_issue_width;
  if (width == 0) return 0;
  const auto is_vector = [](const Op& op) {
    return op.slots != 0 && op.instruction->has(Trait::vector);
  };
  return static_cast<double>(std::ranges::count_if(lowered.ops, is_vector)) / width;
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
  bounds.issue = issue_bound(lowered);
  const PortDemand busiest = port_bound(lowered);
  bounds.ports = busiest.cycles;
  bounds.busiest_ports = busiest.ports;
  set_memory_bound(lowered, bounds);
  return bounds;
}

Bounds BoundsEngine::bounds(const LoweredBlock& lowered) {
  Bounds bounds = throughput_bounds(lowered);
  bounds.dependence = workspace_->cycle_ratio.largest_ratio(lowered.nodes.size(), lowered.edges);
  return bounds;
}

}  // namespace takt
