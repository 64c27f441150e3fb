#include <algorithm>
#include <tuple>
#include <utility>

#include "explain/advice/advisers.h"
#include "explain/steps.h"
#include "explain/warnings.h"

namespace takt {
namespace {

class AdviceList {
 public:
  void offer(std::optional<Advice> advice) {
    if (advice && advice->speedup >= least_advised_speedup) gainful_.push_back(std::move(*advice));
  }

  template <typename... Dropped>
  void drop() {
    std::erase_if(gainful_,
                  [](const Advice& one) { return ((one.kind() == Dropped::kind) || ...); });
  }

  std::vector<Advice> finish() {
    drop_beside<advice::MixedEncodings, advice::FalseDependence>();
    // Each of these unrolls the loop too.
    drop_beside<advice::Accumulators, advice::Unroll>();
    drop_beside<advice::Vectorize, advice::Unroll>();
    // It does away with the misses, and with the chain of a reduction.
    drop_beside<advice::Interchange, advice::Accumulators, advice::Unroll, advice::Reassociate,
                advice::Blocking, advice::Prefetch, advice::HugePages>();
    const Advice* errno_advice = find<advice::MathErrno>();
    const Advice* vectors = find<advice::Vectorize>();
    if (errno_advice != nullptr && vectors != nullptr &&
        vectors->cycles * tie_tolerance >= errno_advice->cycles) {
      drop_beside<advice::MathErrno, advice::Vectorize>();
    }
    std::ranges::sort(gainful_, {}, [](const Advice& advice) {
      return std::tuple(advice.kind() != advice::Interchange::kind, -advice.speedup,
                        advice.change.index());
    });
    return std::move(gainful_);
  }

 private:
  template <typename Change>
  const Advice* find() const {
    const auto found = std::ranges::find(gainful_, Change::kind, &Advice::kind);
    return found == gainful_.end() ? nullptr : &*found;
  }

  template <typename Kept, typename... Dropped>
  void drop_beside() {
    if (find<Kept>() != nullptr) drop<Dropped...>();
  }

  std::vector<Advice> gainful_;
};

bool was_seen_to_overlap(const Subject& subject) {
  const Region& region = subject.region;
  return std::ranges::any_of(region.block.instructions, [&](const Instruction& one) {
    return subject.lowered.assumptions.conditions.aliases.contains(region.entry.at(one.address));
  });
}

// In a large region, only what is near the bottleneck is tried.
Subject without_idle_chains(Subject subject) {
  const Bounds& bounds = subject.prediction.bounds;
  if (subject.lowered.ops.size() > most_ops_for_every_limit &&
      4 * bounds.dependence <= bounds.cycles()) {
    subject.chains.clear();
  }
  return subject;
}

}  // namespace

Advising::Advising(Subject subject, const StreamSet& streams, Predictor& predictor,
                   DataMover::KnownWaits& known)
    : actual_(without_idle_chains(std::move(subject))),
      levels_(actual_, streams, predictor, known) {}

void Advising::add_trials(std::vector<Task>& tasks) {
  const Subject& subject = levels_.in_l1();
  if (makes_call(subject.region.block)) return;  // A callee may use any register.
  std::vector advisers{unmix_encodings,   unfold_shift_sources, move_off_boundary, align_loop,
                       replace_microcode, avoid_division,       split_reductions,  unroll_loop};
  // These leave the front end all its work.
  if (subject.prediction.cycles >= least_advised_speedup * subject.prediction.bounds.frontend) {
    advisers.insert(advisers.end(), {keep_in_register, mend_failed_forwards,
                                     break_false_dependences, align_accesses});
  }
  tried_.resize(advisers.size());
  for (std::size_t i = 0; i < advisers.size(); ++i) {
    tasks.emplace(i == 0 ? tasks.begin() : tasks.end(),
                  [&subject, adviser = advisers[i], &result = tried_[i]](Predictor& predictor) {
                    result = adviser(subject, predictor);
                  });
  }
}

std::vector<Advice> Advising::finish(const RegionSummary& summary, Predictor& predictor,
                                     AdviceAids* aids) {
  const Subject& subject = levels_.in_l1();
  const auto in_l1 = [&](double cycles) {
    return subject.prediction.cycles + std::max(cycles - actual_.prediction.cycles, 0.0);
  };
  AdviceList list;
  const auto offer_for_core = [&](std::optional<Advice> advice) {
    if (!advice || advice->cycles <= 0) return;
    levels_.carry(*advice, in_l1(summary.cycles()) - subject.prediction.cycles);
    list.offer(std::move(advice));
  };
  for (std::optional<Advice>& advice : tried_) offer_for_core(std::move(advice));
  if (!tried_.empty()) {
    list.offer(bypass_caches(levels_));
    list.offer(use_huge_pages(levels_));
  }
  if (aids == nullptr) return list.finish();
  const bool bases_alias = subject.lowered.assumptions.conditions.bases_alias.value;
  const std::optional<Kernel> kernel = kernel_of(subject.region, aids->code(), bases_alias);
  if (!kernel) return list.finish();
  if (std::ranges::any_of(twins_of(subject.region, summary.source, *aids), &Twin::is_wider)) {
    list.drop<advice::Accumulators, advice::Unroll>();
    return list.finish();
  }
  Study study{levels_, subject, predictor, *aids, *kernel, summary.source, in_l1(summary.cycles())};
  if (summary.unpredictable_cycles)
    study.unpredictable_cycles = in_l1(*summary.unpredictable_cycles);
  for (const auto adviser : {drop_errno, vectorize_loop, reassociate_chain, remove_branches}) {
    // Compilers test for overlap at run time, and would keep to the scalar loop.
    if (adviser == vectorize_loop && was_seen_to_overlap(subject)) continue;
    std::optional<Advice> advice = adviser(study);
    const std::string& file = summary.source.file;
    const bool takes_flags = !file.ends_with(".rs") && !file.ends_with(".go");
    if (advice && (takes_flags || advice->flags.empty())) offer_for_core(std::move(advice));
  }
  for (const auto adviser : {interchange_loops, block_loops, prefetch_ahead})
    list.offer(adviser(study));
  return list.finish();
}

}  // namespace takt
