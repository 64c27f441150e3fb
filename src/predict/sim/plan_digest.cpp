#include "predict/sim/plan_digest.h"

#include "support/hash.h"

namespace takt {
namespace {

template <typename... Fields>
void add_fields(std::uint64_t& digest, Fields... fields) {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
  std::uint64_t sum = 0;
  std::uint64_t factor = 1;
  ((sum += static_cast<std::uint64_t>(fields) * (factor *= odd)), ...);
  digest = combined_hash(digest, sum);
}

}  // namespace

// The bindings name every field, so that a new one cannot be forgotten. The members of the plan
// that are left out follow from its lists and the CPU.
std::uint64_t digest_of(const Plan& plan) {
  std::uint64_t digest = 0;
  for (const auto& [delivery, access, retirement, commit, nodes, slots, stores, last_slot, window,
                    store_window, window_cause, ends_group, mispredicted] : plan.ops) {
    add_fields(digest, delivery, access, retirement, commit, nodes.size(), slots, stores, last_slot,
               window, store_window, window_cause, ends_group, mispredicted);
  }
  for (const auto& [latency, inputs, uops, stage, blocks, is_tracked_load] : plan.nodes) {
    add_fields(digest, latency, inputs.size(), uops.size(), stage, blocks, is_tracked_load);
  }
  for (const auto& [latency, back, edge] : plan.inputs) add_fields(digest, latency, back);
  for (const auto& [ports, busy, slot, result_delay, lag, turn, stage, length, vector,
                    gates_start] : plan.uops) {
    add_fields(digest, ports, busy, slot, result_delay, lag, turn, stage, length, vector,
               gates_start);
  }
  for (const Ticks clash : plan.clashes) add_fields(digest, clash);
  add_fields(digest, plan.delivery_lead);
  return digest;
}

}  // namespace takt
