// Follows a nest's calls and branches.

#include "flow/walk.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace takt {

std::uint32_t Walk::part_for(std::uint32_t parent, TracePart::Kind kind, CodeAddress from,
                             const Outline& outline, CodeAddress entry) {
  const auto [known, is_new] =
      part_numbers_.try_emplace({parent, from, entry, kind}, trace_.parts.size());
  if (is_new) {
    const FunctionFlow& function = outline.function();
    trace_.parts.push_back(
        {kind, entry, parent, function.symbol, entry.address - function.entry.address});
  }
  return known->second;
}

std::size_t Walk::draw(CodeAddress place, int purpose, std::span<const double> weights) {
  const double sum = std::reduce(weights.begin(), weights.end());
  const auto heaviest = std::ranges::max_element(weights);
  if (*heaviest < sum) {
    has_drawn_ = true;
    double rest = sum * dice_.roll(4 * place.address + purpose);
    for (std::size_t way = 0; way < weights.size(); ++way) {
      rest -= weights[way];
      if (rest < 0) return way;
    }
  }
  return heaviest - weights.begin();
}

void Walk::mispredict(std::size_t index, double rate) {
  if (rate <= 0) return;
  Step& step = steps_[index];
  step.miss_rate = std::min(rate, 1.0);
  step.mispredicted = draw(step.place, 1, std::array{step.miss_rate, 1 - step.miss_rate}) == 0;
}

Walk::Ending Walk::run_frame(Frame& frame) {
  const bool is_root_loop = !frame.runs.empty();
  if (!is_root_loop) move_to(frame, nullptr, frame.entry);
  for (BlockIndex index = frame.entry;;) {
    const Branch branch = run_block(frame, index);
    const Flow flow = frame.outline.block(index).flow;
    if (branch.jump == nullptr || flow == Flow::ret || flow == Flow::trap) return {};
    // Only a loop with no way out gets this far.
    if (steps_.size() > 2 * room_) {
      is_cut_short_ = true;
      return {.lacks_return = true};
    }
    if (const std::optional<CodeAddress> away = jump_away(frame, branch)) {
      if (frame.jumped_from != nullptr && *away != frame.jumped_from->outline.function().entry &&
          frame.jumped_from->outline.block_from(*away) != no_block) {
        return {.resumes = away};
      }
      if (!may_enter(branch.place, *away)) return {.lacks_return = true};
      const Ending ending = run_callee(frame, branch.place, *away, true);
      if (!ending.resumes) return ending;
      index = frame.outline.block_from(*ending.resumes);
      if (is_root_loop && !frame.outline.tree().holds(frame.runs[0].loop, index)) return {};
    } else if (frame.outline.block(index).successors.empty() && !is_given_table(frame, branch)) {
      return {.lacks_return = true};
    } else {
      index = choose(frame, branch);
    }
    if (frame.outline.block(index).address != branch.jump->end()) ++taken_branches_;
    if (is_root_loop &&
        (index == frame.entry || !frame.outline.tree().holds(frame.runs[0].loop, index))) {
      return {};
    }
    move_to(frame, &branch, index);
  }
}

Walk::Branch Walk::run_block(Frame& frame, BlockIndex index) {
  Outline& outline = frame.outline;
  if (surveys_ && &outline == &root_) visited_[index] = true;
  // Each call of a function that has no loop brings other data.
  const bool loads_vary = !nest_.is_loop && root_.tree().loops().empty();
  const BasicBlock& block = outline.block(index);
  Branch branch{.from = index};
  const CodeAddress section = outline.function().entry;
  const std::uint32_t part = frame.inner_part();
  for (const Instruction& instruction : outline.instructions(index)) {
    branch.jump = &instruction;
    branch.step = steps_.size();
    Step& step = steps_.emplace_back();
    step.place = section.at(instruction.address);
    step.part = part;
    step.instruction = &instruction;
    if (is_call(instruction.flow)) {
      call(frame, instruction);
      continue;
    }
    if (instruction.flow == Flow::conditional_jump) {
      branch.comparison = evaluator_.values().comparison_for(instruction);
    }
    branch.is_data = evaluator_.execute(instruction, loads_vary);
  }
  if (branch.jump != nullptr) branch.place = section.at(branch.jump->address);
  branch.given = &conditions_.branches.at(branch.place);
  if (block.flow == Flow::conditional_jump && block.successors.size() == 2 && branch.comparison) {
    if (const auto taken = branch.comparison->holds(branch.jump->condition)) {
      branch.decided = block.successors[*taken ? 1 : 0];
    }
  }
  return branch;
}

void Walk::run_stub(const Frame& frame, CodeAddress stub) {
  Outline& outline = outlines_.at(stub);
  const BlockIndex block = block_at(outline.tree().graph(), stub.address);
  if (block == no_block) return;
  for (const Instruction& instruction : outline.instructions(block)) {
    if (instruction.address < stub.address) continue;
    steps_.push_back(
        {{.place = stub.at(instruction.address), .part = frame.inner_part()}, &instruction});
  }
}

// Nothing if the code that it runs is not in the input.
std::optional<CodeAddress> Walk::callee_of(Frame& frame, const Instruction& instruction) {
  const CodeAddress place = frame.outline.function().entry.at(instruction.address);
  const Destinations& given = conditions_.calls.at(place).value;
  mispredict(steps_.size() - 1, given.mispredicted);
  if (!given.shares.empty()) {
    SmallVector<double, 4> weights;
    for (const Destinations::Share& share : given.shares) weights.push_back(share.frequency);
    // What the shares leave over goes to code elsewhere.
    const double rest = 1 - std::reduce(weights.begin(), weights.end());
    weights.push_back(rest > 1e-6 ? rest : 0);
    const std::size_t way = draw(place, 2, {weights.data(), weights.size()});
    if (way < given.shares.size()) return given.shares[way].place;
  }
  const Callee* callee = frame.outline.callee_of(instruction);
  if (callee == nullptr || !callee->returns) return std::nullopt;
  if (callee->entry) {
    if (callee->stub && options_.runs_stubs) run_stub(frame, *callee->stub);
    return callee->entry;
  }
  if (std::ranges::count(trace_.omitted_calls, place, &OmittedCall::place) == 0) {
    trace_.omitted_calls.push_back({place, std::string(callee->symbol)});
  }
  return std::nullopt;
}

bool Walk::may_enter(CodeAddress place, CodeAddress callee) {
  constexpr std::size_t deepest = 24;
  OmittedCall::Reason reason = OmittedCall::Reason::unseen;
  if (std::ranges::count(callers_, callee) != 0) {
    reason = OmittedCall::Reason::recursive;
  } else if (!options_.enters_looping_callees && outlines_.code.has_loops(callee)) {
    reason = OmittedCall::Reason::has_loops;
  } else if (is_full() || callers_.size() > deepest) {
    reason = OmittedCall::Reason::too_large;
    is_cut_short_ = true;
  } else if (outlines_.at(callee).block_from(callee) != no_block) {
    return true;
  }
  if (std::ranges::count(trace_.omitted_calls, place, &OmittedCall::place) == 0) {
    trace_.omitted_calls.push_back({place, outlines_.code.symbol_at(callee), reason});
  }
  return false;
}

Walk::Ending Walk::run_callee(Frame& from, CodeAddress place, CodeAddress callee, bool is_jump) {
  Outline& outline = outlines_.at(callee);
  Frame frame{outline, outline.block_from(callee),
              part_for(from.inner_part(), TracePart::Kind::call, place, outline, callee),
              is_jump ? &from : nullptr};
  starts_.push_back({.part = frame.part, .is_entry = true});
  taken_branches_ += is_jump ? 1 : 2;
  callers_.push_back(callee);
  const Ending ending = run_frame(frame);
  callers_.pop_back();
  return ending;
}

void Walk::call(Frame& frame, const Instruction& instruction) {
  const std::size_t step = steps_.size() - 1;
  const CodeAddress place = steps_[step].place;
  const std::optional<CodeAddress> callee = callee_of(frame, instruction);
  evaluator_.execute(instruction);
  if (!callee || !may_enter(place, *callee)) return evaluator_.skip_callee(instruction);

  Interpreter& values = evaluator_.values();
  const Register stack = outlines_.isa->stack_pointer;
  const Value top = values.value(stack);
  if (!outlines_.isa->calls.return_address) {
    values.set(stack, {top.bits - outlines_.isa->pointer_bytes, top.marks});
  }
  const bool lacks_return = run_callee(frame, place, *callee, false).lacks_return;
  steps_[step].enters_callee = !lacks_return;
  if (lacks_return) evaluator_.skip_callee(instruction);
  values.set(stack, top);
}

// Where it goes, if that is out of its function's graph: a tail call, or a cold part.
std::optional<CodeAddress> Walk::jump_away(Frame& frame, const Branch& branch) {
  const BasicBlock& block = frame.outline.block(branch.from);
  if (block.flow == Flow::next) return std::nullopt;
  if (branch.is_given()) {
    const auto& shares = branch.given->value.shares;
    SmallVector<double, 4> weights(shares.size() + 1);
    for (std::size_t i = 0; i < shares.size(); ++i) {
      const bool stays = frame.outline.block_from(shares[i].place) != no_block;
      weights[stays ? shares.size() : i] += shares[i].frequency;
    }
    const std::size_t way = draw(branch.place, 3, {weights.data(), weights.size()});
    if (way < shares.size() && weights[way] > 0) {
      mispredict(branch.step, branch.given->value.mispredicted);
      return shares[way].place;
    }
  }
  return block.successors.empty() && !is_given_table(frame, branch) ? callee_of(frame, *branch.jump)
                                                                    : std::nullopt;
}

// The graph only guesses where a jump table leads, so a profile's word counts for more.
bool Walk::is_given_table(const Frame& frame, const Branch& branch) {
  return frame.outline.block(branch.from).flow == Flow::indirect_jump &&
         branch.given->origin == ConditionOrigin::profile &&
         std::ranges::any_of(branch.given->value.shares, [&](const Destinations::Share& share) {
           return share.frequency > 0 && frame.outline.block_from(share.place) != no_block;
         });
}

bool Walk::may_go(const Frame& frame, const Branch& branch, BlockIndex to) const {
  if (frame.outline.block(to).flow == Flow::trap) return false;
  for (auto run = frame.runs.rbegin(); run != frame.runs.rend(); ++run) {
    if (frame.outline.tree().holds(run->loop, to)) break;
    const bool is_proved = run->rule == Run::Rule::assumed && to == branch.decided;
    // A profile's iterations include the last of each entry, which may end early.
    const bool ends_trip =
        run->rule == Run::Rule::endless && branch.given->origin == ConditionOrigin::profile;
    if (!is_proved && !ends_trip && run->rule != Run::Rule::by_edges) return false;
  }
  return true;
}

BlockIndex Walk::choose(Frame& frame, const Branch& branch) {
  Outline& outline = frame.outline;
  const auto& successors = outline.block(branch.from).successors;
  const auto go = [&](BlockIndex to) {
    mispredict(branch.step, miss_rate_of(frame, branch, to));
    return to;
  };
  if (is_given_table(frame, branch)) {
    SmallVector<double, 4> weights;
    const auto& shares = branch.given->value.shares;
    for (const auto& [place, frequency] : shares) {
      weights.push_back(outline.block_from(place) != no_block ? frequency : 0);
    }
    mispredict(branch.step, branch.given->value.mispredicted);
    return outline.block_from(
        shares[draw(branch.place, 0, {weights.data(), weights.size()})].place);
  }
  if (successors.size() == 1) return go(successors[0]);
  if (!frame.runs.empty()) observe_exit(frame, branch);
  if (const std::optional<BlockIndex> exit = due_exit(frame, branch)) return go(*exit);

  SmallVector<BlockIndex, 2> ways;
  SmallVector<double, 2> weights;
  for (const BlockIndex to : successors) {
    if (!may_go(frame, branch, to)) continue;
    ways.push_back(to);
    weights.push_back(branch.given->value.frequency_of(outline.place_of(to)));
    if (!frame.runs.empty() && !outline.tree().holds(frame.runs.back().loop, to)) {
      weights.back() *= frame.runs.back().exit_bias;
    }
  }
  if (ways.size() < 2) return go(ways.empty() ? successors[0] : ways[0]);
  const auto drawn = [&] { return ways[draw(branch.place, 0, {weights.data(), weights.size()})]; };
  const bool has_shares = std::ranges::max(weights) > 0;
  if (branch.is_data && branch.decided == no_block) data_branches_.insert(branch.place);
  if (has_shares && branch.is_given()) return go(drawn());
  if (branch.decided != no_block) {
    if (!surveys_ && branch.comparison->has(Value::periodic)) {
      is_periodic_ = true;
      const auto first = periodic_ways_.try_emplace(branch.place, branch.decided).first;
      trace_.follows_counter |= first->second != branch.decided;
    }
    return go(branch.decided);
  }
  std::vector<CodeAddress>& open = trace_.open_branches;
  if (&outline.tree() == &root_.tree() && std::ranges::count(open, branch.place) == 0)
    open.push_back(branch.place);
  if (branch.is_data && options_.coin_flips) {
    std::ranges::fill(weights, 1);
    mispredict(branch.step, 1 - 1.0 / static_cast<double>(ways.size()));
    return drawn();
  }
  if (has_shares) return go(drawn());
  const BlockIndex likeliest =
      outline.likeliest_after(branch.from, frame.entry, callers_.size() > 1);
  return go(std::ranges::count(ways, likeliest) != 0 ? likeliest : ways[0]);
}

}  // namespace takt
