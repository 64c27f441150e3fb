#include "predict/predictor.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "predict/caches/misses.h"
#include "predict/ceiling.h"
#include "predict/sim/simulator.h"

namespace takt {

struct Predictor::State {
  State(Model model, std::optional<Engine> engine, Assumptions assumptions)
      : model(std::move(model)),
        engine(engine.value_or(this->model.cpu().default_engine)),
        lowered{.assumptions = std::move(assumptions)} {}

  Model model;
  Engine engine;
  double least_wanted = 0;
  bool recalls_runs = false;
  Lowering lowering;
  LoweredBlock lowered;  // Its assumptions are those of every block, and so are never copied.
  BoundsEngine bounds;
  Simulator simulator;
  AddressTracer tracer;
  std::optional<StreamSet> streams;
  std::vector<std::pair<std::uint32_t, std::uint64_t>> stream_addresses;  // By their instructions.

  bool knows_streams_of(const Block& block) const {
    return streams && std::ranges::all_of(stream_addresses, [&](const auto& known) {
             return known.first < block.instructions.size() &&
                    block.instructions[known.first].address == known.second &&
                    !block.instructions[known.first].accesses.empty();
           });
  }
};

Predictor::Predictor(Model model, std::optional<Engine> engine, Assumptions assumptions)
    : state_(std::make_unique<State>(std::move(model), engine, std::move(assumptions))) {}
Predictor::Predictor(Predictor&& other) noexcept = default;
Predictor& Predictor::operator=(Predictor&& other) noexcept = default;
Predictor::~Predictor() = default;

Predictor Predictor::clone() const {
  return Predictor(state_->model, state_->engine, state_->lowered.assumptions);
}

Model& Predictor::model() { return state_->model; }
const Cpu& Predictor::cpu() const { return state_->model.cpu(); }
Engine Predictor::engine() const { return state_->engine; }
const Assumptions& Predictor::assumptions() const { return state_->lowered.assumptions; }

const LoweredBlock& Predictor::lower(const Block& block, const KnownTrace& trace) {
  state_->lowering.lower(block, state_->model, state_->lowered.assumptions, state_->lowered, trace);
  const ConditionTable<DataPlace>& data = state_->lowered.assumptions.conditions.data;
  if (state_->streams && data.places.empty() && !data.elsewhere.value.is_l1() &&
      state_->knows_streams_of(block)) {
    set_misses(misses_of(*state_->streams, data.elsewhere.value, cpu().caches), state_->lowered);
  }
  return state_->lowered;
}

void Predictor::set_streams(const Block& path, std::optional<StreamSet> streams) {
  state_->streams = std::move(streams);
  state_->stream_addresses.clear();
  if (!state_->streams) return;
  for (const Stream& stream : state_->streams->streams) {
    for (const std::uint32_t index : stream.instructions) {
      state_->stream_addresses.emplace_back(index, path.instructions[index].address);
    }
  }
}

StreamSet Predictor::streams_of(const Block& block) {
  if (state_->knows_streams_of(block)) return *state_->streams;
  const bool bases_alias = state_->lowered.assumptions.conditions.bases_alias.value;
  return find_streams(block, state_->tracer.trace(block, bases_alias),
                      cpu().memory.scalable_vector_bytes);
}

void Predictor::recall_runs() { state_->recalls_runs = true; }

void Predictor::skip_below(double cycles) { state_->least_wanted = cycles; }

bool Predictor::skips(const LoweredBlock& lowered, const Bounds& bounds, double weight) const {
  return weight * bounds.cycles() < state_->least_wanted &&
         weight * ceiling_of(lowered, bounds) < state_->least_wanted;
}

Prediction Predictor::predict(const LoweredBlock& lowered) {
  const Bounds bounds = state_->bounds.bounds(lowered);
  Prediction prediction{bounds.cycles(), bounds.bottleneck(), bounds};
  if (state_->engine == Engine::simulate && !skips(lowered, bounds)) {
    const SteadyState steady = state_->simulator.steady_state(
        lowered, bounds, state_->recalls_runs && lowered.cpu == &cpu());
    prediction.cycles = steady.cycles;
    prediction.bottleneck = steady.bottleneck;
  }
  if (!lowered.misses.empty()) {
    add_data_time(lowered.misses, core_pace(lowered, bounds), lowered.cpu->caches, prediction);
  }
  return prediction;
}

}  // namespace takt
