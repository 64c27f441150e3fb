#include "explain/levels.h"

#include <algorithm>
#include <cmath>

#include "predict/caches/misses.h"

namespace takt {
namespace {

void describe_memory(const Prediction& in_memory, const Hierarchy& caches, Levels& levels) {
  constexpr double noticeable = 1.1;
  levels.has_l3 = caches.has(MemoryLevel::l3);
  levels.cached_bytes = static_cast<std::uint64_t>(caches[caches.last_cache()].bytes());
  levels.is_calibrated = caches.rules.calibrated;
  levels.guesses_caches = !caches.is_described || caches[MemoryLevel::l2].is_guess ||
                          (levels.has_l3 && caches[MemoryLevel::l3].is_guess);
  if (in_memory.cycles < noticeable * levels.cycles[MemoryLevel::l1]) return;
  levels.memory_limit = in_memory.bottleneck == Bottleneck::bandwidth ? Levels::Limit::bandwidth
                                                                      : Levels::Limit::latency;
  const Transfer& link = in_memory.data.links[MemoryLevel::memory];
  const double bytes = link.bytes_read + link.bytes_written;
  if (levels.memory_limit != Levels::Limit::bandwidth || bytes < 1e-3) return;
  const double shared = caches[MemoryLevel::memory].shared_bytes_per_cycle;
  levels.saturating_cores =
      static_cast<int>(std::min(std::ceil(shared * in_memory.cycles / bytes), 1e6));
}

Roofline roofline_of(const LoweredBlock& lowered, double core_cycles, const DataTime& in_memory) {
  const Cpu& cpu = *lowered.cpu;
  Roofline roofline;
  for (const Instruction& instruction : lowered.block->instructions) {
    roofline.flops += instruction.flops();
    for (const MemoryAccess& access : instruction.accesses) {
      roofline.links[MemoryLevel::l1].bytes +=
          access.bytes * (int{access.loads} + int{access.stores});
    }
  }
  roofline.core_flops_per_cycle = core_cycles > 0 ? roofline.flops / core_cycles : 0;
  roofline.links[MemoryLevel::l1].bytes_per_cycle =
      cpu.memory.load_bytes * cpu.memory.loads_per_cycle;
  for (const MemoryLevel level : levels_past_l1) {
    const Transfer& link = in_memory.links[level];
    const double bytes = link.bytes_read + link.bytes_written;
    if (link.cycles > 0) roofline.links[level] = {bytes, bytes / link.cycles};
  }
  return roofline;
}

std::vector<SizePoint> size_curve(DataMover& mover, const StreamSet& streams,
                                  const Hierarchy& caches) {
  constexpr double least = 8 << 10;
  constexpr double points_to_an_octave = 2;
  const auto most = static_cast<double>(4 * caches.typical_bytes(MemoryLevel::memory));
  std::vector<SizePoint> curve;
  for (int point = 0; point <= points_to_an_octave * std::log2(most / least); ++point) {
    const auto bytes = static_cast<std::uint64_t>(least * std::exp2(point / points_to_an_octave));
    curve.push_back({bytes, mover.predict(streams, {.bytes = bytes}, caches).cycles});
  }
  return curve;
}

}  // namespace

Levels levels_of(ByLevel<Prediction> moved, const Prediction& own,
                 const ConditionTable<DataPlace>& data, const Hierarchy& caches) {
  const DataPlace& place = data.elsewhere.value;
  const bool is_observed = !data.places.empty();
  if (place.level != MemoryLevel::l1 && !is_observed) moved[place.level] = own;
  Levels levels{place, place.bytes || is_observed ? own.data.costliest : place.level, is_observed};
  for (const MemoryLevel level : memory_levels) levels.cycles[level] = moved[level].cycles;
  describe_memory(moved[MemoryLevel::memory], caches, levels);
  return levels;
}

std::optional<Levels> find_levels(const LoweredBlock& lowered, const Prediction& prediction,
                                  const StreamSet& streams, Predictor& predictor,
                                  DataDetails* details, bool with_curve,
                                  DataMover::KnownWaits* known) {
  const Hierarchy& caches = lowered.cpu->caches;
  if (streams.streams.empty()) return std::nullopt;

  std::optional<LoweredBlock> without_waits;
  Prediction in_l1 = without_data_time(prediction);
  if (std::ranges::any_of(lowered.ops, &Op::miss_latency)) {
    remove_misses(without_waits.emplace(lowered));
    in_l1 = predictor.predict(*without_waits);
  }
  DataMover mover(without_waits ? *without_waits : lowered, in_l1, known);

  const DataPlace& place = lowered.assumptions.conditions.data.elsewhere.value;
  ByLevel<Prediction> moved;
  for (const MemoryLevel level : memory_levels) {
    moved[level] = mover.predict(streams, {.level = level, .huge_pages = place.huge_pages}, caches);
  }
  if (details != nullptr) {
    for (const MemoryLevel level : memory_levels) {
      details->cache_bytes[level] = static_cast<std::uint64_t>(caches[level].bytes());
    }
    details->roofline = roofline_of(lowered, in_l1.cycles, moved[MemoryLevel::memory].data);
    details->reuse = reuse_limits(streams, caches);
    if (with_curve) details->curve = size_curve(mover, streams, caches);
  }
  return levels_of(moved, prediction, lowered.assumptions.conditions.data, caches);
}

}  // namespace takt
