#include "predict/caches/data_mover.h"

#include <algorithm>

#include "predict/caches/misses.h"

namespace takt {

Prediction DataMover::predict(const StreamSet& streams, const DataPlace& place,
                              const Hierarchy& caches) {
  return predict(misses_of(streams, place, caches), caches);
}

Prediction DataMover::predict(std::span<const Miss> misses, const Hierarchy& caches) {
  Prediction prediction = in_l1_;
  if (misses.empty()) return prediction;
  const auto waits = [&](const Miss& miss) {
    return miss.is_loaded && is_exposed(miss.mix, caches);
  };
  if (std::ranges::any_of(misses, waits)) add_latency(misses, caches, prediction);
  add_data_time(misses, pace_, caches, prediction);
  return prediction;
}

void DataMover::add_latency(std::span<const Miss> misses, const Hierarchy& caches,
                            Prediction& prediction) {
  Waits waits;
  for (const Miss& miss : misses) {
    const float delay = miss_latency(miss.mix, caches);
    for (const std::uint32_t op : miss.ops) waits.delays.emplace_back(op, delay);
  }
  KnownWaits unshared;
  KnownWaits& known = known_ != nullptr ? *known_ : unshared;
  auto found = std::ranges::find(known, waits.delays, &Waits::delays);
  if (found == known.end()) {
    follow(waits);
    found = known.insert(found, std::move(waits));
  }
  const double chain = found->chain;
  const double overlapped = found->path / (pace_.window + 1);
  prediction.bounds.dependence = chain;
  if (std::max(chain, overlapped) <= prediction.cycles) return;
  prediction.cycles = std::max(chain, overlapped);
  prediction.bottleneck = chain >= overlapped ? Bottleneck::dependence : Bottleneck::misses;
}

void DataMover::follow(Waits& waits) {
  delays_.assign(lowered_.nodes.size(), 0);
  for (const auto& [op, delay] : waits.delays) {
    const std::uint32_t load = load_node(lowered_, lowered_.ops[op]);
    if (load != no_node) delays_[load] = delay;
  }
  edges_ = lowered_.edges;
  starts_.assign(lowered_.nodes.size(), 0);
  double path = 0;
  for (Edge& edge : edges_) {
    edge.latency += delays_[edge.from];
    if (edge.distance != 0) continue;
    starts_[edge.to] = std::max(starts_[edge.to], starts_[edge.from] + edge.latency);
    path = std::max(path, starts_[edge.to] + delays_[edge.to]);
  }
  waits.path = path;
  waits.chain = solver_.largest_ratio(lowered_.nodes.size(), edges_);
}

}  // namespace takt
