#include "session/worker.h"

#include <algorithm>
#include <utility>

#include "explain/interval.h"
#include "explain/nest_summary.h"
#include "explain/warnings.h"
#include "isa/diagnostic_kind.h"
#include "mc/demangle.h"
#include "predict/kind.h"
#include "session/input_aids.h"
#include "session/nest_names.h"
#include "session/session.h"
#include "support/error.h"

namespace takt::session {
namespace {

bool jumps_inside(const Block& block) {
  const std::uint64_t end = block.instructions.back().end();
  return std::any_of(
      block.instructions.begin(), block.instructions.end() - 1, [&](const auto& one) {
        return (one.flow == Flow::jump || one.flow == Flow::conditional_jump) && one.target < end;
      });
}

std::optional<CodeAddress> loop_around(const Body& body) {
  return body.outer_loops.empty() ? std::nullopt : std::optional(body.outer_loops.front());
}

}  // namespace

Worker::Worker(const PredictionRequest& request, Isa isa)
    : Worker(make_predictor(request, isa), isa) {}

Worker::Worker(const PredictionRequest& request) : Worker(request, bare_isa(request.choice)) {}

Worker Worker::under(Conditions conditions) const {
  Assumptions assumptions = predictor_.assumptions();
  assumptions.conditions = std::move(conditions);
  Worker other(Predictor(predictor_.clone().model(), engine(), std::move(assumptions)), isa_);
  other.recompiler_ = recompiler_;
  return other;
}

Worker Worker::clone() const {
  Worker other(predictor_.clone(), isa_);
  other.recompiler_ = recompiler_;
  return other;
}

Region& Worker::load(const Input& input, std::size_t index, Detail detail) {
  is_bare_ = false;
  input_ = &input;
  has_names_ = detail != Detail::bare;
  using enum RegionResult::Role;
  role_ = region;
  const Conditions& conditions = predictor_.assumptions().conditions;
  if (index < input.region_count()) {
    body_ = &input.region_body(index);
    outer_loop_ = loop_around(*body_);
    region_ = input.region(index, decoder(input.isa()), detail);
    if (region_.kind != Region::Kind::loop || conditions.branches.places.empty()) return region_;
    // A profile knows the likeliest path.
    const auto tree = nests(input).code().graph_at(region_.entry)->tree;
    const LoopIndex loop = tree->loop_at(region_.entry.address);
    if (loop == no_loop) return region_;
    return region_ = input.region(tree->body_of(loop), conditions, decoder(input.isa()), detail);
  }
  const Nest nest = input.outer_nests()[index - input.region_count()];
  const auto tree = nests(input).code().graph_at(nest.entry)->tree;
  const BlockIndex entry = block_at(tree->graph(), nest.entry.address);
  if (entry == no_block) fail("there is no code at {:#x}", nest.entry.address);
  const Body body = nest.is_loop ? tree->body_of(tree->loop_of(entry)) : tree->body_from(entry);
  load(input, body, conditions, detail);
  role_ = !nest.is_loop ? function : body.outer_loops.empty() ? outermost_loop : outer_loop;
  return region_;
}

NestPredictor& Worker::nests(const Input& input) {
  // A worker that has moved has left its old predictor behind.
  if (!nests_ || nests_->input != input || &nests_->nests.predictor() != &predictor_) {
    nests_ = std::make_unique<Nests>(input, predictor_, decoder(input.isa()));
  }
  return nests_->nests;
}

bool Worker::rules_out(const Input& input, std::size_t index, double least_cycles) {
  predictor_.skip_below(least_cycles);
  nests(input);
  return nests_->ceiling.is_below(input.region_body(index), least_cycles);
}

void Worker::add_nest_of(const Input& input, const Region& region, NestDetail detail,
                         RegionSummary& summary) {
  add_nest(region, nests(input), predictor_.assumptions().conditions, detail, summary);
  if (!has_names_) return;
  for (OmittedCall& call : summary.omitted_calls) call.symbol = mc::demangle_briefly(call.symbol);
  if (summary.nest) demangle_parts(*summary.nest);
}

// With all data in L1, only a report of the other levels needs the loops around a region.
void Worker::surround(const Input* input, const Region& region, bool reports_levels) {
  predictor_.set_streams(region.block, std::nullopt);
  if (!reports_levels && predictor_.assumptions().conditions.data.elsewhere.value.is_l1()) return;
  if (input != nullptr && region.is_graph && region.block.is_loop) {
    nests(*input).surround(region.entry, region.block);
  }
}

RegionSummary Worker::summarize(const Input& input, const Region& region, NestDetail detail) {
  surround(&input, region, true);
  RegionSummary summary = takt::summarize(region, predictor_);
  if (may_nest(region)) add_nest_of(input, region, detail, summary);
  return summary;
}

Region& Worker::load(const Input& input, const Body& body, const Conditions& conditions,
                     Detail detail) {
  is_bare_ = false;
  input_ = &input;
  has_names_ = detail != Detail::bare;
  role_ = RegionResult::Role::region;
  body_ = nullptr;
  outer_loop_ = loop_around(body);
  return region_ = input.region(body, conditions, decoder(input.isa()), detail);
}

Region& Worker::load(ByteView code, Detail detail) {
  if (code.empty()) fail("there is no code to predict");
  if (!std::exchange(is_bare_, true)) region_ = {};
  role_ = RegionResult::Role::region;
  outer_loop_.reset();
  decoder(isa_).decode_block(code, region_.block);
  region_.listing.clear();
  if (detail == Detail::full) {
    for (std::size_t i = 0; i < region_.block.instructions.size(); ++i) print(i);
  }
  region_.warnings.clear();
  if (jumps_inside(region_.block)) region_.warnings.push_back({DiagnosticKind::inner_jumps});
  return region_;
}

void Worker::print(std::size_t index) {
  const Block& block = region_.block;
  region_.listing.resize(block.instructions.size());
  region_.listing[index].text = decoder(block.isa).print(block.instructions[index]);
}

RegionResult Worker::analyze(const Parts& parts) {
  RegionResult result{.region = region_, .role = role_};
  surround(input_, region_, parts.nests > NestDetail::ranked);
  const auto add_surroundings = [&](RegionSummary& summary) {
    const bool observed = has_observed_branches(region_, predictor_.assumptions().conditions);
    if (observed || may_nest(region_)) {
      add_nest_of(*input_, region_, parts.nests, summary);
    }
    if (parts.outer_loop) summary.outer_loop = outer_loop_;
  };
  if (parts.only_figures) {
    RegionSummary& summary = result.explanation.summary;
    if (has_names_) summary = identify(region_);
    summary.outer_loop = outer_loop_;
    if (body_ != nullptr && !(has_names_ && region_.has_inner_loops)) {
      add_figures(region_, *body_, nests(*input_), parts.nests, has_names_, summary);
    }
    return result;
  }
  if (!parts.explanation) {
    result.explanation.summary =
        takt::summarize(region_, predictor_, parts.listing < Detail::headline);
    add_surroundings(result.explanation.summary);
    return result;
  }
  std::optional<InputAids> aids;
  if (!is_bare_ && input_ != nullptr) {
    aids.emplace(*input_, nests(*input_).code(), decoder(input_->isa()), recompiler_.get());
  }
  ExplainOptions options = *parts.explanation;
  options.threads = threads_;
  result.explanation =
      explain(region_, predictor_, options, aids ? &*aids : nullptr, add_surroundings);
  return result;
}

BlockResult Worker::predict(bool with_interval) {
  surround(input_, region_, false);
  const LoweredBlock& lowered = predictor_.lower(region_.block);
  if (!with_interval && !region_.is_graph && !may_warn(region_, lowered)) {
    return {predictor_.predict(lowered)};
  }
  RegionSummary doubts;
  add_warnings(region_, lowered, doubts);
  doubts.prediction = predictor_.predict(lowered);
  if (with_interval) set_interval(kinds_of(lowered, doubts.prediction), predictor_.model(), doubts);
  if (may_nest(region_)) add_nest_of(*input_, region_, NestDetail::whole, doubts);
  for (Diagnostic& warning : doubts.warnings) {
    for (Mention& named : warning.instructions) {
      if (region_.listing.empty() || region_.listing[named.index].text.empty()) print(named.index);
      named.text = region_.listing[named.index].text;
    }
  }
  return {doubts.whole(), std::move(doubts.warnings),
          !doubts.has_placeholder && !doubts.lacks_feature, doubts.interval};
}

}  // namespace takt::session
