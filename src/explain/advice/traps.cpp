// Instructions that are slow only for the situation in which they run.

#include <algorithm>
#include <utility>

#include "explain/advice/advisers.h"
#include "explain/experiment.h"
#include "predict/lowering.h"
#include "predict/splits.h"

namespace takt {
namespace {

// The gain if no instruction had these traits; nothing if none has.
std::optional<Advice> without_situation(const Subject& subject, Predictor& predictor, Traits traits,
                                        advice::Change change) {
  Advice advice{.change = std::move(change),
                .instructions = subject.ops_where(
                    [traits](const Op& op) { return op.situation.has_any(traits); })};
  if (advice.instructions.empty()) return {};
  Assumptions assumptions = subject.lowered.assumptions;
  assumptions.avoided = traits;
  LoweredBlock lowered;
  Lowering().lower(*subject.lowered.block, predictor.model(), assumptions, lowered, subject.trace);
  advice.cycles = predictor.predict(lowered).cycles;
  return advice;
}

}  // namespace

std::optional<Advice> unmix_encodings(const Subject& subject, Predictor& predictor) {
  std::optional<Advice> advice =
      without_situation(subject, predictor, {Trait::dirty_upper_halves, Trait::changes_encoding},
                        advice::MixedEncodings{});
  if (!advice) return {};
  std::erase_if(advice->instructions, [&](std::uint32_t index) {
    return !subject.lowered.ops[index].situation.has(Trait::dirty_upper_halves);
  });
  return advice->instructions.empty() ? std::nullopt : advice;
}

std::optional<Advice> unfold_shift_sources(const Subject& subject, Predictor& predictor) {
  return without_situation(subject, predictor, {Trait::folded_source}, advice::FoldedSource{});
}

std::optional<Advice> align_accesses(const Subject& subject, Predictor& predictor) {
  // A stream that splits only now and then is mostly beside one that is aligned.
  const auto always_splits = [](const Op& op) {
    return op.split_loads >= 1 || op.split_pages >= 1;
  };
  Advice advice{.instructions = subject.ops_where(always_splits)};
  if (advice.instructions.empty()) return {};
  advice.change = advice::SplitAccess{subject.lowered.ops[advice.instructions[0]].split_pages >= 1};
  Experiment experiment(subject.lowered);
  charge_split_latencies(experiment.block, -1);
  for (const std::uint32_t index : advice.instructions) {
    Op& op = experiment.block.ops[index];
    op.split_loads = 0;
    if (op.split_pages >= 1) op.commit_cycles = std::min(op.commit_cycles, 1.0F);
  }
  charge_split_latencies(experiment.block);
  advice.cycles = predictor.predict(experiment.block).cycles;
  return advice;
}

}  // namespace takt
