#include "predict/nest.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "predict/caches/misses.h"
#include "predict/caches/trace_data.h"
#include "predict/lowering.h"
#include "predict/retirement_clock.h"
#include "predict/sim/plan_digest.h"

namespace takt {
namespace {

// What the chains of some whole trips add from the first trip to the last, scaled up to all of
// them.
double chain_cycles(const LoweredBlock& lowered, std::size_t first, std::size_t end) {
  const std::uint32_t base = lowered.ops[first].first_node;
  std::vector<double> starts;
  struct Span {
    double first = 0;
    double last = 0;
    int count = 0;
  };
  std::unordered_map<std::uint64_t, Span> spans;  // By address.
  for (const Op& op : std::span(lowered.ops).subspan(first, end - first)) {
    for (const Node& node : lowered.nodes_of(op)) {
      double start = 0;
      for (const Edge& edge : lowered.edges_to(node)) {
        if (edge.distance != 0 || edge.from < base) continue;
        start = std::max(start, starts[edge.from - base] + edge.latency);
      }
      starts.push_back(start);
    }
    if (op.node_count == 0) continue;
    Span& span = spans.try_emplace(op.instruction->address, Span{starts.back()}).first->second;
    span.last = starts.back();
    ++span.count;
  }
  const int trips = spans[lowered.ops[first].instruction->address].count;
  double cycles = 0;
  for (const auto& [address, span] : spans) {
    if (trips < 2 || span.count != trips) continue;
    cycles = std::max(cycles, (span.last - span.first) * trips / (trips - 1));
  }
  return cycles;
}

// Trips that stand for others may have run early, and retire in a burst. The others cannot.
void raise_samples(const Trace& trace, const LoweredBlock& lowered, std::vector<double>& cycles) {
  for (std::size_t first = 0, end = 0; first < cycles.size(); first = end) {
    const double weight = trace.steps[first].weight;
    double taken = 0;
    double slots = 0;
    double delivery = 0;
    for (; end < cycles.size() && trace.steps[end].weight == weight; ++end) {
      taken += cycles[end];
      slots += lowered.ops[end].slots;
      delivery += lowered.ops[end].delivery_cycles;
    }
    const bool is_sample = weight > 1 && (first == 0 || trace.steps[first - 1].weight < weight) &&
                           (end == cycles.size() || trace.steps[end].weight < weight);
    if (!is_sample) continue;
    const double least = std::max(
        {slots / lowered.cpu->back_end.issue_width, delivery, chain_cycles(lowered, first, end)});
    if (taken < least) cycles[first] += (least - taken) * (1 - 1 / weight);
  }
}

Bounds scaled_bounds(Bounds bounds, double factor) {
  for (double* bound : {&bounds.frontend, &bounds.issue, &bounds.ports, &bounds.memory,
                        &bounds.dependence, &bounds.front_end.cycles}) {
    *bound *= factor;
  }
  return bounds;
}

}  // namespace

struct NestPredictor::State {
  State(Predictor& predictor, Code& code, Isa isa)
      : predictor(predictor), code(code), maker(code, isa) {}

  // The cycles that each op takes in one pass through the trace, once the core is full.
  const std::vector<double>& simulate() {
    constexpr std::size_t longest_kept = 512;  // Longer ones take few passes, and seldom recur.
    constexpr std::size_t most_kept_ops = 1 << 19;
    if (plan.ops.size() > longest_kept) return run();
    if (kept_ops > most_kept_ops) {
      runs.clear();
      kept_ops = 0;
    }
    std::vector<double>& cycles = runs[digest_of(plan)];
    if (cycles.empty()) kept_ops += (cycles = run()).size();
    return cycles;
  }

  const std::vector<double>& run() {
    pipeline.reset(*lowered.cpu, plan);
    pipeline.observer = {.cycles = std::vector<double>(plan.ops.size())};
    std::vector<double>& cycles = pipeline.observer.cycles;
    const std::size_t passes =
        1 + std::max<std::size_t>(plan.longest_window, 512) / plan.ops.size();
    for (std::size_t pass = 0; pass < 3 * passes - (passes == 1 ? 1 : 0); ++pass) {
      if (pass == passes) std::ranges::fill(cycles, 0);
      pipeline.run_iteration();
    }
    for (double& each : cycles) each /= passes == 1 ? 1 : 2 * static_cast<double>(passes);
    return cycles;
  }

  const TraceStreams& streams_of(const Trace& trace, const Conditions& conditions) {
    if (streams) return *streams;
    return streams.emplace(trace, maker, conditions, predictor.cpu().memory.scalable_vector_bytes);
  }

  void add_data(const Trace& trace, const Bounds& of_pass, NestTime& time) {
    pass_bounds = of_pass;
    core_time = time.prediction;
    core_cycles.clear();
    for (const NestTime::Part& part : time.parts) core_cycles.push_back(part.cycles);
    if (lowered.misses.empty()) return;
    std::vector<double> cycles = core_cycles;
    add_data_time(trace, lowered, pass_bounds, lowered.misses, cycles, time.prediction);
    for (std::size_t part = 0; part < cycles.size(); ++part) time.parts[part].cycles = cycles[part];
  }

  Predictor& predictor;
  Code& code;
  TraceMaker maker;
  Lowering lowering;
  LoweredBlock lowered;
  BoundsEngine bounds;
  Plan plan;
  Pipeline<RetirementClock> pipeline;
  std::unordered_map<std::uint64_t, std::vector<double>> runs;  // By the plans' digests.
  std::size_t kept_ops = 0;

  // Of the latest trace. Its cycles, also by part, are those before any transfers.
  std::optional<TraceStreams> streams;
  Bounds pass_bounds;
  Prediction core_time;
  std::vector<double> core_cycles;
};

NestPredictor::NestPredictor(Predictor& predictor, Code& code, Isa isa)
    : state_(std::make_unique<State>(predictor, code, isa)) {}
NestPredictor::~NestPredictor() = default;

Predictor& NestPredictor::predictor() { return state_->predictor; }
Code& NestPredictor::code() { return state_->code; }
const LoweredBlock& NestPredictor::lowered() const { return state_->lowered; }

Trace NestPredictor::trace(Nest nest, const Conditions& conditions, TraceOptions options) {
  options.branch_history = state_->predictor.cpu().front_end.branch_history;
  // A loop's first trips overlap with what came before, for as long as the window is.
  if (options.settling_instructions == TraceOptions().settling_instructions) {
    options.settling_instructions = std::clamp<std::size_t>(
        state_->predictor.cpu().back_end.reorder_buffer, options.settling_instructions, 512);
  }
  return state_->maker.trace(nest, conditions, options);
}

NestTime NestPredictor::predict(const Trace& trace, const Conditions& conditions) {
  constexpr double explained_by_bound = 1.1;
  NestTime time{.mispredictions = trace.mispredictions,
                .omitted_calls = trace.omitted_calls,
                .data_branches = trace.data_branches,
                .follows_counter = trace.follows_counter};
  for (const TracePart& part : trace.parts) time.parts.push_back({part});
  if (trace.steps.empty()) return time;

  Assumptions assumptions = state_->predictor.assumptions();
  assumptions.conditions = conditions;
  LoweredBlock& lowered = state_->lowered;
  state_->lowering.lower(trace.block, state_->predictor.model(), assumptions, lowered);
  for (std::size_t i = 0; i < trace.steps.size(); ++i) {
    const std::uint32_t part = trace.steps[i].part;
    lowered.ops[i].in_short_loop =
        part != 0 && trace.parts[part].trips() <= lowered.cpu->front_end.branch_history;
  }
  state_->streams.reset();
  if (conditions.data.places.empty() && !conditions.data.elsewhere.value.is_l1()) {
    set_misses(state_->streams_of(trace, conditions)
                   .misses(conditions.data.elsewhere.value, lowered.cpu->caches),
               lowered);
  }
  assign_delivery_cycles(lowered);
  const Bounds bounds = state_->bounds.bounds(lowered);
  const double each = 1.0 / trace.iterations;

  const double heaviest = std::ranges::max(trace.steps, {}, &TraceStep::weight).weight;
  const bool skips =
      trace.mispredictions == 0 && state_->predictor.skips(lowered, bounds, heaviest * each);
  if (!skips) state_->plan.make(lowered, bounds);
  // No rounding takes a pass below its bounds.
  const std::vector<double> smooth =
      skips ? std::vector(trace.steps.size(), 1e-9) : state_->simulate();
  const double pass = std::max(std::reduce(smooth.begin(), smooth.end()), 1e-9);
  const double raised = std::max(bounds.cycles() / pass, 1.0);
  std::vector<double> charged = smooth;
  for (double& cycles : charged) cycles *= raised;
  raise_samples(trace, lowered, charged);
  double marked = 0;
  for (std::size_t i = 0; i < smooth.size(); ++i) {
    const TraceStep& step = trace.steps[i];
    time.parts[step.part].cycles += charged[i] * step.weight * each;
    time.prediction.cycles += charged[i] * step.weight * each;
    time.instructions += step.weight * each;
    time.parts[step.part].instructions += step.weight * each;
    lowered.ops[i].mispredicted = step.mispredicted;
    if (!skips) state_->plan.ops[i].mispredicted = step.mispredicted;
    marked += step.mispredicted ? step.weight * each : 0;
  }
  time.prediction.bounds = scaled_bounds(bounds, time.cycles() / (pass * raised));
  time.prediction.bottleneck = pass <= bounds.cycles() * explained_by_bound ? bounds.bottleneck()
                               : lowered.cpu->back_end.in_order             ? Bottleneck::in_order
                                                                            : Bottleneck::window;
  if (marked == 0) {
    time.branch_cycles = trace.mispredictions * lowered.cpu->front_end.misprediction_cycles;
    time.parts[0].cycles += time.branch_cycles;
  } else {
    const std::vector<double>& rough = state_->simulate();
    // A delay belongs to the latest mispredicted branch, and comes as often as that does.
    const TraceStep* cause = &*std::ranges::find(trace.steps.rbegin(), trace.steps.rend(), true,
                                                 &TraceStep::mispredicted);
    for (std::size_t i = 0; i < rough.size(); ++i) {
      const double added =
          (rough[i] - smooth[i]) * cause->weight * each * trace.mispredictions / marked;
      time.parts[cause->part].cycles += added;
      time.branch_cycles += added;
      if (trace.steps[i].mispredicted) cause = &trace.steps[i];
    }
  }
  time.prediction.cycles += time.branch_cycles;
  time.branch_cycles = std::max(time.branch_cycles, 0.0);
  state_->add_data(trace, bounds, time);
  return time;
}

std::optional<ByLevel<Prediction>> NestPredictor::predict_levels(const Trace& trace,
                                                                 const Conditions& conditions) {
  State& state = *state_;
  if (trace.steps.empty() || state.streams_of(trace, conditions).empty()) return std::nullopt;
  if (std::ranges::any_of(state.lowered.ops, &Op::miss_latency)) {
    std::optional<TraceStreams> kept = std::move(state.streams);
    Conditions in_l1 = conditions;
    in_l1.data = {};
    predict(trace, in_l1);
    state.streams = std::move(kept);
  }
  const TraceStreams& streams = state.streams_of(trace, conditions);
  const Hierarchy& caches = state.lowered.cpu->caches;
  ByLevel<Prediction> levels;
  levels.values.fill(state.core_time);
  for (const MemoryLevel level : levels_past_l1) {
    const DataPlace place{.level = level, .huge_pages = conditions.data.elsewhere.value.huge_pages};
    std::vector<double> cycles = state.core_cycles;
    streams.add_chases(place, caches, cycles);
    add_data_time(trace, state.lowered, state.pass_bounds, streams.misses(place, caches), cycles,
                  levels[level]);
  }
  return levels;
}

void NestPredictor::surround(CodeAddress header, const Block& path) {
  Predictor& predictor = state_->predictor;
  StreamSet streams = predictor.streams_of(path);
  if (streams.streams.empty()) return;
  state_->maker.add_outer_loops(header, path, predictor.assumptions().conditions, streams);
  predictor.set_streams(path, std::move(streams));
}

}  // namespace takt
