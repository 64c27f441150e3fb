#include "predict/sim/simulator.h"

#include <array>
#include <bit>
#include <unordered_map>

#include "predict/sim/outlook.h"
#include "predict/sim/pace_finder.h"
#include "predict/sim/pipeline.h"
#include "predict/sim/plan_digest.h"
#include "support/hash.h"

namespace takt {
namespace {

// The observer of a run whose only result is its pace.
struct StallCounter : PipelineObserver {
  std::array<Cycle, stall_count> cycles{};
  Cycle all = 0;

  Cycle of(Stall cause) const { return cycles[static_cast<std::size_t>(cause)]; }

  void stalled(Stall cause, Cycle from, Cycle until) {
    cycles[static_cast<std::size_t>(cause)] += until - from;
    all += until - from;
  }
};

// Why a run is slower than every bound. `queueing` is how many times longer an instruction stays
// in the busy core than in the empty one.
Bottleneck dynamic_bottleneck(const BackEnd& core, const StallCounter& stalls, double queueing) {
  const Cycle before_rename = stalls.of(Stall::group) + stalls.of(Stall::front_end);
  if (before_rename > 0 && before_rename == stalls.all) {
    return stalls.of(Stall::group) > 0 ? Bottleneck::issue : Bottleneck::frontend;
  }
  if (core.in_order) return Bottleneck::in_order;
  // Buffers also fill behind any other limit, but then instructions spend their time queueing.
  return stalls.all > 0 && queueing < 2 ? Bottleneck::window : Bottleneck::scheduling;
}

}  // namespace

struct Simulator::Workspace {
  Outlook outlook;
  Plan plan;
  PaceFinder finder;
  Pipeline<StallCounter> pipeline;
  std::unordered_map<std::uint64_t, SteadyState> runs;
};

Simulator::Simulator() = default;
Simulator::Simulator(Simulator&& other) noexcept = default;
Simulator& Simulator::operator=(Simulator&& other) noexcept = default;
Simulator::~Simulator() = default;

SteadyState Simulator::steady_state(const LoweredBlock& lowered, const Bounds& bounds,
                                    bool recall) {
  constexpr double explained_by_bound = 1.04;
  if (lowered.ops.empty()) return {};
  const double explained = bounds.cycles() * explained_by_bound;
  if (!workspace_) workspace_ = std::make_unique_for_overwrite<Workspace>();
  if (const double easy = workspace_->outlook.easy_pace(lowered, bounds); easy != 0) {
    return {easy, easy <= explained ? bounds.bottleneck() : Bottleneck::window};
  }
  auto& [outlook, plan, finder, pipeline, runs] = *workspace_;
  plan.make(lowered, bounds);
  std::uint64_t digest = 0;
  if (recall) {
    digest = combined_hash(digest_of(plan), std::bit_cast<std::uint64_t>(bounds.cycles()));
    digest = combined_hash(digest, static_cast<std::uint64_t>(bounds.bottleneck()));
    if (const auto known = runs.find(digest); known != runs.end()) return known->second;
  }
  finder.reset(lowered, plan, bounds);
  pipeline.reset(*lowered.cpu, plan);
  pipeline.observer = {};

  Ticks unqueued = 1;
  std::optional<PaceFinder::Pace> pace;
  while (!pace) {
    pipeline.run_iteration();
    if (finder.iterations() == 0) unqueued += pipeline.time_in_flight();
    pace = finder.add(pipeline.finish(), pipeline.time_in_flight(), pipeline.fingerprint(),
                      pipeline.observer.all > pipeline.observer.of(Stall::front_end));
  }
  const double queueing =
      static_cast<double>(pipeline.time_in_flight()) / static_cast<double>(unqueued);
  SteadyState steady{pace->cycles, bounds.bottleneck(), finder.iterations(), pace->period};
  if (pace->cycles > explained) {
    steady.bottleneck = dynamic_bottleneck(lowered.cpu->back_end, pipeline.observer, queueing);
  }
  constexpr std::size_t most_runs = 1 << 17;
  if (runs.size() == most_runs) runs.clear();
  if (recall) runs.emplace(digest, steady);
  return steady;
}

}  // namespace takt
