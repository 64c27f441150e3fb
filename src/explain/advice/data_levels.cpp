#include "explain/advice/data_levels.h"

#include <algorithm>

#include "predict/caches/misses.h"

namespace takt {

DataLevels::DataLevels(const Subject& subject, const StreamSet& streams, Predictor& predictor,
                       DataMover::KnownWaits& known)
    : actual_(subject),
      streams_(streams),
      place_(subject.lowered.assumptions.conditions.data.elsewhere.value),
      known_(known) {
  const ConditionTable<DataPlace>& data = subject.lowered.assumptions.conditions.data;
  if (data.places.empty() && place_.is_l1()) return;
  if (!data.places.empty()) place_ = {subject.prediction.data.costliest};
  lowered_ = subject.lowered;
  remove_misses(lowered_);
  lowered_.assumptions.conditions.data = {};
  in_l1_.emplace(subject.region, lowered_, predictor.predict(lowered_),
                 loop_carried_chains(lowered_));
}

bool DataLevels::is_assumed() const {
  const Conditions& conditions = actual_.lowered.assumptions.conditions;
  return place_.is_l1() && conditions.data.places.empty() &&
         conditions.trips.at(actual_.region.entry).origin != ConditionOrigin::profile;
}

// A faster loop cannot spend longer on its accesses than on everything.
double DataLevels::cycles_with(std::span<const Miss> misses, double core) const {
  Prediction faster = in_l1().prediction;
  const double share = std::min(core / faster.cycles, 1.0);
  faster.cycles = core;
  faster.bounds.memory *= share;
  faster.bounds.ports *= share;
  if (!mover_) mover_.emplace(in_l1().lowered, faster, &known_);
  mover_->set_core(faster);
  return mover_->predict(misses, actual_.cpu().caches).cycles;
}

double DataLevels::cycles_at(const DataPlace& place, const StreamSet& streams, double core) const {
  return cycles_with(misses_of(streams, place, actual_.cpu().caches), core);
}

double DataLevels::gain(const DataPlace& place, const StreamSet& streams, double core) const {
  const Hierarchy& caches = actual_.cpu().caches;
  const auto waits = [&](const Miss& miss) {
    return miss.is_loaded && is_exposed(miss.mix, caches);
  };
  return present_cycles(std::ranges::any_of(misses_of(streams, place, caches), waits)) /
         cycles_at(place, streams, core);
}

// Where loads still wait, or a profile says where they go, only a ratio within one model holds.
double DataLevels::present_cycles(bool loads_will_wait) const {
  const bool is_exact =
      !loads_will_wait && actual_.lowered.assumptions.conditions.data.places.empty();
  return is_exact ? actual_.prediction.cycles
                  : cycles_at(place_, streams_, in_l1().prediction.cycles);
}

void DataLevels::carry(Advice& advice, double kept) const {
  const double own = in_l1().prediction.cycles;
  const double present = advice.present_cycles.value_or(own + kept);
  const double core = advice.cycles + (advice.present_cycles ? 0 : kept);
  const auto speedup_with = [&](std::span<const Miss> misses) {
    return cycles_with(misses, present) / cycles_with(misses, core);
  };
  // Both sides of a ratio come from one model, which for misses is not the simulator.
  advice.speedup = speedup_with(actual_.lowered.misses);
  advice.present_cycles = actual_.prediction.cycles + present - own;
  advice.cycles = *advice.present_cycles / advice.speedup;
  if (streams_.streams.empty() || advice.speedup < least_advised_speedup) return;
  ByLevel<double>& speedups = advice.level_speedups.emplace();
  for (const MemoryLevel level : memory_levels) {
    const DataPlace place{.level = level, .huge_pages = place_.huge_pages};
    speedups[level] = speedup_with(misses_of(streams_, place, actual_.cpu().caches));
  }
}

}  // namespace takt
