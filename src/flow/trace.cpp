#include "flow/trace.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "flow/call_graph.h"
#include "flow/nest_streams.h"
#include "flow/walk.h"

namespace takt {
namespace {

// Leaves out the parts that only a survey ran.
void drop_idle_parts(Trace& trace) {
  std::vector<std::uint32_t> numbers;
  std::vector<TracePart> kept;
  for (TracePart& part : trace.parts) {
    const std::uint32_t parent = numbers.empty() ? 0 : numbers[part.parent];
    const bool ran = numbers.empty() || part.entries > 0;
    numbers.push_back(ran ? static_cast<std::uint32_t>(kept.size()) : parent);
    part.parent = parent;
    if (ran) kept.push_back(std::move(part));
  }
  trace.parts = std::move(kept);
  for (TraceStep& step : trace.steps) step.part = numbers[step.part];
}

}  // namespace

Outline& Outlines::at(CodeAddress place) {
  if (const auto after = by_entry_.upper_bound(place); after != by_entry_.begin()) {
    auto& [known, last_use] = std::prev(after)->second;
    if (place < known.function().entry.at(known.function().end)) {
      last_use = trims_;
      return known;
    }
  }
  auto function = code.graph_at(place);
  const CodeAddress entry = function->entry;
  return by_entry_.try_emplace(entry, Kept{{code, isa, std::move(function)}, trims_})
      .first->second.outline;
}

// Decoding again costs less than keeping more instructions than the caches hold.
void Outlines::trim() {
  constexpr std::size_t longest_idle = 4;
  ++trims_;
  std::erase_if(by_entry_,
                [&](const auto& kept) { return kept.second.last_use + longest_idle < trims_; });
}

Walk::Walk(Outlines& outlines, Nest nest, const Conditions& conditions, const TraceOptions& options)
    : outlines_(outlines),
      nest_(nest),
      conditions_(conditions),
      options_(options),
      room_(3 * std::max<std::size_t>(options.instructions, options.settling_instructions)),
      root_(outlines.at(nest.entry)),
      entry_(block_at(root_.tree().graph(), nest.entry.address)),
      evaluator_(outlines.isa) {
  constexpr std::size_t usual_steps = 512;
  steps_.reserve(usual_steps);
  trace_.block = {.isa = outlines.isa, .is_loop = true};
  nest_.is_loop = nest.is_loop && entry_ != no_block && root_.tree().loop_of(entry_) != no_loop;
  if (nest_.is_loop) entry_ = root_.tree().loops()[root_.tree().loop_of(entry_)].header;
  part_for(0, nest_.is_loop ? TracePart::Kind::loop : TracePart::Kind::call, {}, root_, nest.entry);
}

// Moves on by an unknown number of a loop's trips. One has just run, but for the blocks that it
// left out. What they change is then unknown, though counters keep their distances.
void Walk::leap(LoopIndex loop, const Interpreter& before, const std::vector<bool>& skip) {
  constexpr std::size_t most_instructions = 1500;
  // What the trip reloaded last, it would have reloaded after those blocks too.
  std::vector<std::pair<Register, Value>> reloaded;
  for (std::size_t i = skip.empty() ? 0 : steps_.size(); i-- > 0;) {
    const Instruction& last = *steps_[i].instruction;
    if (last.flow != Flow::next && i + 1 != steps_.size()) break;
    if (!last.has(Trait::transfer) || !last.has(Trait::load)) continue;
    for (const Write& write : last.writes) {
      reloaded.emplace_back(write.reg, evaluator_.values().value(write.reg));
    }
  }
  std::size_t instructions = 0;
  for (const BlockIndex block : root_.tree().blocks_of(loop)) {
    if (!skip.empty() && skip[block]) continue;
    instructions += root_.block(block).instructions;
    if (instructions > most_instructions) break;
    for (const Instruction& instruction : root_.instructions(block)) {
      evaluator_.execute_alone(instruction);
    }
  }
  for (const auto& [reg, value] : reloaded) evaluator_.values().set(reg, value);
  const std::uint64_t trips = Interpreter::made_up(loop + instructions) >> 24 << 12;
  evaluator_.values().extrapolate(before, trips,
                                  Value::guessed | (skip.empty() ? 0 : Value::recurrence));
}

void Walk::lead_in() {
  constexpr std::size_t most_instructions = 400;
  constexpr std::size_t most_leaps = 3;
  const LoopTree& tree = root_.tree();
  const auto heads_loop = [&](BlockIndex block) {
    return tree.loop_of(block) != no_loop && tree.loops()[tree.loop_of(block)].header == block;
  };
  const std::vector<BlockIndex> path = tree.path_to(entry_);
  std::size_t first = path.size();
  for (std::size_t instructions = 0, leaps = 0; first > 0; --first) {
    instructions += root_.block(path[first - 1]).instructions;
    leaps += heads_loop(path[first - 1]) ? 1 : 0;
    if (instructions > most_instructions || leaps > most_leaps) break;
  }
  for (const BlockIndex block : std::span(path).subspan(first)) {
    if (heads_loop(block)) leap(tree.loop_of(block), Interpreter(evaluator_.values()), {});
    for (const Instruction& instruction : root_.instructions(block)) {
      evaluator_.execute_alone(instruction);
    }
  }
}

void Walk::begin_survey() {
  evaluator_.restart();
  if (nest_.is_loop) lead_in();
  evaluator_.enter(Evaluator::Phase::surveys);
  visited_.assign(root_.tree().graph().size(), false);
  found_count_ = false;
  last_counts_.clear();
  steps_.clear();
  starts_.clear();
}

void Walk::iterate() {
  Frame frame{root_, entry_};
  callers_.assign(1, root_.function().entry);
  starts_.push_back({.part = 0, .is_entry = true});
  if (nest_.is_loop) {
    frame.runs.push_back({.loop = root_.tree().loop_of(entry_), .rule = Run::Rule::endless});
  }
  run_frame(frame);
}

bool Walk::runs_one_loop() const {
  return nest_.is_loop && !options_.enters_looping_callees &&
         root_.tree().loops()[root_.tree().loop_of(entry_)].children.empty();
}

// An innermost loop with one way round, which enters no callee. No value can change its trace.
bool Walk::has_no_choice() {
  if (!nest_.is_loop || !conditions_.calls.places.empty()) return false;
  const LoopTree& tree = root_.tree();
  const LoopIndex loop = tree.loop_of(entry_);
  const auto stays = [&](BlockIndex to) { return tree.holds(loop, to); };
  const auto enters = [&](const Instruction& instruction) {
    const Callee* callee = is_call(instruction.flow) ? root_.callee_of(instruction) : nullptr;
    return callee != nullptr && callee->entry &&
           (options_.enters_looping_callees || !outlines_.code.has_loops(*callee->entry));
  };
  const auto chooses = [&](BlockIndex index) {
    const BasicBlock& block = root_.block(index);
    return std::ranges::count_if(block.successors, stays) > 1 ||
           conditions_.branches.at(nest_.entry.at(block.last)).origin >= ConditionOrigin::option ||
           (block.has_call && std::ranges::any_of(root_.instructions(index), enters));
  };
  return tree.loops()[loop].children.empty() &&
         std::ranges::none_of(tree.loops()[loop].own_blocks, chooses);
}

// A first iteration finds the inputs that count trips, and which loads move.
void Walk::survey() {
  constexpr int most_surveys = 4;
  if (runs_one_loop()) evaluator_.seek_no_counts();
  surveys_ = true;
  std::optional<Interpreter> before;
  for (int survey = 0; survey == 0 || (found_count_ && survey < most_surveys); ++survey) {
    begin_survey();
    before = evaluator_.values();
    iterate();
  }
  if (nest_.is_loop) leap(root_.tree().loop_of(entry_), *before, visited_);
  if (nest_.is_loop && evaluator_.chains_counts()) {
    evaluator_.enter(Evaluator::Phase::runs);
    steps_.clear();
    iterate();
  }
}

bool Walk::run() {
  constexpr int longest_period = 64;
  constexpr int least_sample = 16;
  if (entry_ == no_block) return true;
  if (!has_no_choice()) survey();
  surveys_ = has_drawn_ = is_cut_short_ = false;
  steps_.clear();
  starts_.clear();
  data_branches_.clear();
  trace_.omitted_calls.clear();
  dice_ = {};
  const std::size_t room = room_;
  for (trace_.iterations = 1;; ++trace_.iterations) {
    if (!nest_.is_loop) evaluator_.restart();
    evaluator_.enter(Evaluator::Phase::runs);
    room_ = steps_.size() + room;
    iterate();
    iteration_ends_.push_back(steps_.size());
    const bool is_round = std::has_single_bit(static_cast<unsigned>(trace_.iterations)) ||
                          (has_drawn_ && trace_.iterations > longest_period);
    const bool differs = has_drawn_ || (is_periodic_ && trace_.iterations < longest_period);
    const bool is_sample = is_round && trace_.iterations >= least_sample;
    if (!differs || steps_.empty() ||
        steps_.size() >= (is_sample ? 1 : 4) * options_.instructions) {
      break;
    }
  }
  const auto is_too_large = [](const OmittedCall& call) {
    return call.reason == OmittedCall::Reason::too_large;
  };
  if (is_cut_short_ && std::ranges::none_of(trace_.omitted_calls, is_too_large)) {
    trace_.omitted_calls.push_back(
        {nest_.entry, root_.function().symbol, OmittedCall::Reason::too_large});
  }
  return !is_cut_short_;
}

// Walking costs a fraction of simulating, and most of the spread between iterations is in their
// length and their mispredictions, which the walk has counted.
void Walk::keep_typical_iterations() {
  struct Totals {
    std::size_t steps = 0;
    double instructions = 0;
    double mispredictions = 0;
  };
  std::vector<Totals> before(1);  // Each iteration, and the end.
  for (const std::size_t end : iteration_ends_) {
    Totals totals = before.back();
    for (; totals.steps < end; ++totals.steps) {
      totals.instructions += steps_[totals.steps].weight;
      totals.mispredictions += steps_[totals.steps].weight * steps_[totals.steps].miss_rate;
    }
    before.push_back(totals);
  }
  const Totals& all = before.back();
  std::tuple<double, int, int> best{std::numeric_limits<double>::infinity(), 0, trace_.iterations};
  for (int first = 0, end = 1; end <= trace_.iterations;) {
    const Totals& from = before[first];
    if (before[end].steps - from.steps < options_.kept_instructions) {
      ++end;
      continue;
    }
    const auto oddness = [&](double Totals::* total) {
      const double mean = all.*total / trace_.iterations;
      return std::abs(
          std::log((before[end].*total - from.*total + 1) / (mean * (end - first) + 1)));
    };
    best = std::min(
        best, {oddness(&Totals::instructions) + oddness(&Totals::mispredictions), first, end});
    ++first;
  }
  const auto [oddness, first, end] = best;
  const double factor = all.instructions / trace_.iterations * (end - first) /
                        (before[end].instructions - before[first].instructions);
  steps_.resize(before[end].steps);
  steps_.erase(steps_.begin(), steps_.begin() + static_cast<std::ptrdiff_t>(before[first].steps));
  for (Step& step : steps_) step.weight *= factor;
  trace_.iterations = end - first;
}

Trace Walk::finish() {
  const double each = 1.0 / trace_.iterations;
  for (const Step& step : steps_) trace_.mispredictions += step.weight * step.miss_rate * each;
  for (const Start& start : starts_) {
    TracePart& part = trace_.parts[start.part];
    part.entries += start.is_entry ? start.weight * each : 0;
    part.iterations += start.weight * each;
  }
  if (steps_.size() > options_.kept_instructions) keep_typical_iterations();
  Block& block = trace_.block;
  block.instructions.reserve(steps_.size());
  trace_.steps.reserve(steps_.size());
  for (const Step& step : steps_) {
    block.instructions.push_back(*step.instruction);
    if (step.enters_callee) enter_callee(block.instructions.back());
    trace_.steps.push_back(static_cast<const TraceStep&>(step));
  }
  drop_idle_parts(trace_);
  trace_.data_branches.assign(data_branches_.begin(), data_branches_.end());

  if (nest_.is_loop) {
    std::vector<const Instruction*> since_call;
    for (const CodeRange& range : root_.tree().lead_in(entry_)) {
      for (const Instruction& one :
           root_.instructions(block_at(root_.tree().graph(), range.begin))) {
        is_call(one.flow) ? since_call.clear() : since_call.push_back(&one);
      }
    }
    block.preamble.reserve(since_call.size());
    for (const Instruction* one : since_call) block.preamble.push_back(*one);
  }
  outlines_.code.finish(block);
  return std::move(trace_);
}

struct TraceMaker::State {
  Outlines outlines;
};

TraceMaker::TraceMaker(Code& code, Isa isa) : state_(new State{{code, isa}}) {}
TraceMaker::TraceMaker(TraceMaker&& other) noexcept = default;
TraceMaker::~TraceMaker() = default;

Trace TraceMaker::trace(Nest nest, const Conditions& conditions, const TraceOptions& options) {
  constexpr std::size_t least_settling = 32;
  state_->outlines.trim();
  for (TraceOptions attempt = options;;) {
    Walk walk(state_->outlines, nest, conditions, attempt);
    if (walk.run() || attempt.settling_instructions == 0 || !options.enters_looping_callees)
      return walk.finish();
    attempt.settling_instructions =
        attempt.settling_instructions > least_settling ? least_settling : 0;
  }
}

void TraceMaker::add_outer_loops(CodeAddress header, const Block& path,
                                 const Conditions& conditions, StreamSet& set) {
  state_->outlines.trim();
  takt::add_outer_loops(state_->outlines.at(header), header, path, conditions, set);
}

void follow_path(const Block& path, CodeAddress section, ConditionOrigin origin,
                 Conditions& conditions) {
  const std::vector<Instruction>& code = path.instructions;
  for (std::size_t i = 0; i < code.size() - (path.is_loop ? 0 : 1); ++i) {
    const Instruction& jump = code[i];
    if (jump.flow != Flow::conditional_jump && jump.flow != Flow::indirect_jump) continue;
    const std::uint64_t next = code[(i + 1) % code.size()].address;
    // Otherwise an inner loop, which the path leaves out, comes next.
    if (jump.flow == Flow::conditional_jump && next != jump.end() && next != jump.target) continue;
    conditions.branches.offer(section.at(jump.address),
                              {{.shares = {{section.at(next), 1}}}, origin});
  }
}

}  // namespace takt
