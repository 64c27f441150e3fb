#include "predict/excerpt_timer.h"

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include "flow/addresses.h"
#include "predict/caches/misses.h"
#include "predict/lowering.h"
#include "predict/retirement_clock.h"

namespace takt {
namespace {

MemoryLevel farthest_level(const AccessMix& mix) {
  MemoryLevel farthest = MemoryLevel::l2;
  for (const MemoryLevel level : levels_past_l1) {
    if (mix.lines[level] > 0) farthest = level;
  }
  return farthest;
}

struct LineWait {
  float cycles = 0;
  MemoryLevel level = MemoryLevel::l2;
};

// A line that is on its way, because of an access or a prefetch.
struct Arrival {
  std::uint64_t line = 0;
  std::uint32_t node = no_node;
  float latency = 0;
  MemoryLevel level = MemoryLevel::l2;
};

}  // namespace

class ExcerptTimer::State {
 public:
  explicit State(Predictor& predictor) : predictor_(predictor), cpu_(predictor.cpu()) {}

  std::span<const PathCost> time(const Excerpt& excerpt) {
    list_accesses(excerpt);
    lowering_.lower(excerpt.block, predictor_.model(), predictor_.assumptions(), lowered_,
                    [&] { return std::span<const TracedAccess>(accesses_); });
    add_front_end(excerpt);
    add_misses(excerpt);
    late_edges_.clear();
    add_arrivals(excerpt);
    add_full_store_queues(excerpt);
    add_full_miss_queues(excerpt);
    merge_late_edges();

    const Bounds bounds = throughput_bounds(lowered_);
    plan_.make(lowered_, bounds);
    pipeline_.reset(cpu_, plan_);
    pipeline_.observer = {.cycles = std::vector<double>(plan_.ops.size())};
    pipeline_.run_iteration();
    find_causes(pipeline_.observer.cycles);
    add_transfers(bounds);
    return costs_;
  }

 private:
  // The excerpt runs once, so its other iterations are put far away.
  void list_accesses(const Excerpt& excerpt) {
    constexpr std::int64_t far = std::int64_t{1} << 52;
    accesses_.clear();
    for (std::uint32_t op = 0; op < excerpt.steps.size(); ++op) {
      for (const MemoryAccess& access : excerpt.block.instructions[op].accesses) {
        const auto address = static_cast<std::int64_t>(excerpt.addresses[accesses_.size()] % far);
        accesses_.push_back({op, &access, {address - 2 * far, address - far, address}});
      }
    }
  }

  void add_front_end(const Excerpt& excerpt) {
    // The predictor runs ahead of the fetch, which hides a near miss unless it has just restarted.
    constexpr std::size_t restarting_ops = 24;
    for (Op& op : lowered_.ops) op.in_short_loop = true;
    assign_delivery_cycles(lowered_);
    std::size_t since_restart = restarting_ops;
    for (std::size_t i = 0; i < excerpt.steps.size(); ++i) {
      const Excerpt::Step& step = excerpt.steps[i];
      Op& op = lowered_.ops[i];
      if (const int decoders = cpu_.front_end.decoders; step.is_decoded && decoders > 0) {
        const float slots = op.taken_branch ? static_cast<float>(decoders + 1) / 2 : 1;
        op.delivery_cycles = std::max(op.delivery_cycles, slots / static_cast<float>(decoders));
      }
      if (step.code_level > (since_restart < restarting_ops ? MemoryLevel::l1 : MemoryLevel::l2)) {
        op.delivery_cycles += static_cast<float>(cpu_.caches[step.code_level].latency);
      }
      if (step.has_slow_target)
        op.delivery_cycles += static_cast<float>(cpu_.front_end.slow_target_cycles);
      op.mispredicted = step.mispredicted;
      since_restart = step.mispredicted ? 0 : since_restart + 1;
    }
  }

  void add_misses(const Excerpt& excerpt) {
    std::vector<Miss> misses;
    waits_.assign(lowered_.ops.size(), {});
    for (const Excerpt::Missed& missed : excerpt.misses) {
      const Op& op = lowered_.ops[missed.step];
      misses.push_back({missed.mix, {missed.step}, op.loads != 0});
      AccessMix awaited = missed.mix;
      if (op.loads == 0) awaited.lines = {};
      awaited.prefetched = false;
      waits_[missed.step] = {miss_latency(awaited, cpu_.caches), farthest_level(missed.mix)};
      // A store or a prefetch retires without its line, but not before its address is translated.
      if (op.loads == 0 && op.node_count != 0) {
        lowered_.nodes[op.first_node].latency += waits_[missed.step].cycles;
      }
    }
    set_misses(std::move(misses), lowered_);
  }

  // A store that misses holds up the queue, which stalls the core once that is full.
  void add_full_store_queues(const Excerpt& excerpt) {
    constexpr int usual_queue = 100;
    const std::size_t queue =
        cpu_.back_end.store_queue > 0 ? cpu_.back_end.store_queue : usual_queue;
    stores_.clear();
    for (std::uint32_t op = 0; op < lowered_.ops.size(); ++op) {
      if (lowered_.ops[op].stores != 0) stores_.push_back(op);
    }
    for (const Excerpt::Missed& missed : excerpt.misses) {
      const Op& op = lowered_.ops[missed.step];
      const float latency = miss_latency(missed.mix, cpu_.caches);
      const std::size_t later =
          std::ranges::lower_bound(stores_, missed.step) - stores_.begin() + queue;
      if (op.stores == 0 || op.loads != 0 || latency == 0 || later >= stores_.size()) continue;
      late_edges_.push_back({op.first_node, lowered_.ops[stores_[later]].first_node, latency});
      waits_[stores_[later]] = {latency, farthest_level(missed.mix)};
    }
  }

  // Only so many lines can be on their way from a level, and only so many pages be looked up.
  void add_full_miss_queues(const Excerpt& excerpt) {
    const Hierarchy& caches = cpu_.caches;
    ByLevel<std::vector<std::uint32_t>> lines;
    std::vector<std::uint32_t> walks;
    const auto join = [&](std::vector<std::uint32_t>& queue, std::uint32_t step, double room,
                          LineWait wait) {
      const auto ahead = static_cast<std::size_t>(std::max(room, 1.0));
      queue.push_back(lowered_.ops[step].first_node);
      if (queue.size() <= ahead) return;
      late_edges_.push_back({queue[queue.size() - 1 - ahead], queue.back(), wait.cycles});
      if (waits_[step].cycles < wait.cycles) waits_[step] = wait;
    };
    for (const auto& [step, address, mix] : excerpt.misses) {
      if (mix.pattern != AccessPattern::scattered || lowered_.ops[step].node_count == 0 ||
          lowered_.ops[step].stores != 0) {
        continue;
      }
      const MemoryLevel level = farthest_level(mix);
      if (level != MemoryLevel::l2) {
        join(lines[level], step, caches[level].misses,
             {static_cast<float>(caches[level].latency), level});
      }
      if (mix.page_walks > 0 && caches.tlb.walk_cycles > 0) {
        join(walks, step, caches.tlb.walk_latency / caches.tlb.walk_cycles,
             {static_cast<float>(caches.tlb.walk_latency), level});
      }
    }
    std::erase_if(late_edges_, [](const Edge& edge) { return edge.from == edge.to; });
  }

  // Notes the line that an access sends for, if it has to be waited for.
  void send_for(const Excerpt::Missed& missed, std::uint64_t line, Arrival& arrival) {
    const Op& op = lowered_.ops[missed.step];
    AccessMix mix = missed.mix;
    mix.prefetched = false;
    const float latency = miss_latency(mix, cpu_.caches);
    if (latency > 0 && op.node_count != 0 && mix.lines != ByLevel<float>()) {
      arrival = {line, op.first_node, latency, farthest_level(mix)};
    }
  }

  // A load of a line that is on its way waits for it. So does one of the next line, which a
  // prefetcher can have asked for no sooner.
  void add_arrivals(const Excerpt& excerpt) {
    constexpr std::uint32_t farthest_nodes = 1024;
    std::array<Arrival, 256> arrivals{};
    const auto slot = [&](std::uint64_t line) -> Arrival& {
      return arrivals[line * 0x9e37'79b9'7f4a'7c15 >> 56];
    };
    const auto line_of = [&](std::uint64_t address) {
      return address / static_cast<std::uint64_t>(cpu_.caches.rules.line_bytes);
    };
    auto missed = excerpt.misses.begin();
    for (std::size_t i = 0; i < accesses_.size(); ++i) {
      const std::uint32_t op = accesses_[i].instruction;
      const std::uint64_t line = line_of(excerpt.addresses[i]);
      const bool misses = missed != excerpt.misses.end() && missed->step == op &&
                          missed->address == excerpt.addresses[i];
      const bool is_foreseen = misses && missed->mix.pattern == AccessPattern::stream;
      const std::uint64_t awaited = is_foreseen ? line - 1 : line;
      const Arrival arrival = slot(awaited);
      const std::uint32_t load =
          accesses_[i].access->loads ? load_node(lowered_, lowered_.ops[op]) : no_node;
      if (arrival.line == awaited && load != no_node && arrival.node < load &&
          load - arrival.node < farthest_nodes) {
        late_edges_.push_back({arrival.node, load, arrival.latency});
        if (waits_[op].cycles < arrival.latency) waits_[op] = {arrival.latency, arrival.level};
      }
      if (misses) send_for(*missed++, line, slot(line));
    }
  }

  void merge_late_edges() {
    if (late_edges_.empty()) return;
    std::ranges::sort(late_edges_, {}, &Edge::to);
    merged_.clear();
    Edge* const place = merged_.room_for(lowered_.edges.size() + late_edges_.size());
    merged_.end_at(
        std::ranges::merge(lowered_.edges, late_edges_, place, {}, &Edge::to, &Edge::to).out);
    std::swap(lowered_.edges, merged_);
    for (const Edge& edge : late_edges_) ++lowered_.nodes[edge.to].edge_count;
    std::uint32_t first = 0;
    for (Node& node : lowered_.nodes) {
      node.first_edge = first;
      first += node.edge_count;
    }
  }

  void find_causes(std::span<const double> cycles) {
    // The first instructions after a misprediction have nothing to overlap with either.
    const double restart = 1.5 * cpu_.front_end.misprediction_cycles;
    costs_.assign(cycles.size(), {.instructions = 1});
    double restarting = 0;
    for (std::size_t op = 0; op < cycles.size(); ++op) {
      PathCost& cost = costs_[op];
      cost.cycles = cycles[op];
      cost.branch_cycles = std::min(cycles[op], restarting);
      cost.data_cycles[waits_[op].level] =
          std::min<double>(cycles[op] - cost.branch_cycles, waits_[op].cycles);
      restarting = lowered_.ops[op].mispredicted ? restart : restarting - cost.branch_cycles;
    }
  }

  // The simulator has the window, but not the links between the levels, nor the page walkers.
  void add_transfers(const Bounds& bounds) {
    if (lowered_.misses.empty()) return;
    Prediction whole{static_cast<double>(pipeline_.observer.last)};
    const double core = whole.cycles;
    add_data_time(lowered_.misses, {access_cycles(cpu_, bounds), std::numeric_limits<float>::max()},
                  cpu_.caches, whole);
    const MemoryLevel level = std::max(whole.data.costliest, MemoryLevel::l2);
    const auto is_costly = [&](const Miss& miss) { return miss.mix.lines[level] > 0; };
    const auto costly = static_cast<double>(std::ranges::count_if(lowered_.misses, is_costly));
    for (const Miss& miss : lowered_.misses) {
      if (!is_costly(miss)) continue;
      PathCost& cost = costs_[miss.ops.front()];
      cost.cycles += (whole.cycles - core) / costly;
      cost.data_cycles[level] += (whole.cycles - core) / costly;
    }
  }

  Predictor& predictor_;
  const Cpu& cpu_;
  std::vector<TracedAccess> accesses_;
  Lowering lowering_;
  LoweredBlock lowered_;
  std::vector<LineWait> waits_;  // By op.
  std::vector<std::uint32_t> stores_;
  std::vector<Edge> late_edges_;
  Tray<Edge> merged_;
  Plan plan_;
  Pipeline<RetirementClock> pipeline_;
  std::vector<PathCost> costs_;
};

ExcerptTimer::ExcerptTimer(Predictor& predictor) : state_(std::make_unique<State>(predictor)) {}
ExcerptTimer::~ExcerptTimer() = default;

std::span<const PathCost> ExcerptTimer::time(const Excerpt& excerpt) {
  return state_->time(excerpt);
}

}  // namespace takt
