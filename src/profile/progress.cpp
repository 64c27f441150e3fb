#include "profile/progress.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "mc/cpu_catalog.h"

namespace takt::profile {
namespace {

std::uint32_t bit_of(Register reg) {
  return reg.file == RegisterFile::integer ? std::uint32_t{1} << reg.number : 0;
}

std::uint32_t registers_changed(const Instruction& instruction, Isa isa) {
  const bool calls = is_call(instruction.flow);
  std::uint32_t changed = calls ? ~isa->calls.callee_saved.integer : 0;
  for (const Write& write : instruction.writes) changed |= bit_of(write.reg);
  return changed;
}

std::vector<Instruction> instructions_of(Code& code, CodeAddress section, const BasicBlock& block) {
  std::vector<Instruction> instructions;
  code.decode(section.at(block.address), block.end, instructions);
  return instructions;
}

// Whether no iteration gets round without the block. `members` is sorted.
bool is_on_every_path(const FlowGraph& graph, const std::vector<BlockIndex>& members,
                      BlockIndex header, BlockIndex block) {
  std::vector<bool> reached(graph.size());
  std::vector<BlockIndex> pending{header};
  while (!pending.empty()) {
    const BlockIndex from = pending.back();
    pending.pop_back();
    if (from == block) continue;
    for (const BlockIndex to : graph[from].successors) {
      if (!reached[to] && std::ranges::binary_search(members, to)) pending.push_back(to);
      reached[to] = true;
    }
  }
  return !reached[header];
}

}  // namespace

ProgressMeter::WatchedLoop ProgressMeter::examine(Code& code, const FunctionFlow& function,
                                                  LoopIndex index, Isa isa) {
  constexpr std::size_t most_blocks = 256;
  const LoopTree& tree = *function.tree;
  const std::vector<BlockIndex> members = tree.blocks_of(index);
  WatchedLoop loop;
  if (members.size() > most_blocks) return loop;
  Registers written_twice = 0;
  for (const BlockIndex block : members) {
    for (const Instruction& one : instructions_of(code, function.entry, tree.graph()[block])) {
      written_twice |= loop.written & registers_changed(one, isa);
      loop.written |= registers_changed(one, isa);
      for (const auto& [reg, value] : one.linear_results) {
        if (bit_of(reg) != 0 && reg.bytes >= 4 && value.base.id() == reg.id() && !value.index &&
            value.offset != 0 && tree.loop_of(block) == index &&
            is_on_every_path(tree.graph(), members, tree.loops()[index].header, block)) {
          loop.counters.push_back({.reg = reg, .step = value.offset});
        }
      }
    }
  }
  std::erase_if(loop.counters, [&](const Counter& one) { return written_twice & bit_of(one.reg); });
  return loop;
}

const std::vector<ProgressMeter::WatchedLoop*>& ProgressMeter::loops_around(Place place,
                                                                            Modules& modules) {
  constexpr int worth_a_look = 8;
  static const std::vector<WatchedLoop*> none;
  if (int& seen = pages_[{place.module, place.offset >> 12}]; seen < worth_a_look) {
    ++seen;
    return none;
  }
  const auto [known, is_new] = places_.try_emplace(place);
  std::vector<WatchedLoop*>& around = known->second;
  Module& module = modules[place.module];
  const std::optional<CodeAddress> address = is_new ? module.locate(place.offset) : std::nullopt;
  if (!address) return around;
  Code& code = *module.code();
  const std::shared_ptr<const FunctionFlow> function = code.function_at(*address);
  const LoopTree& tree = *function->tree;
  for (LoopIndex loop = tree.loop_at(address->address); loop != no_loop;
       loop = tree.loops()[loop].parent) {
    const auto [watched, is_unseen] = loops_.try_emplace({place.module, {tree.place_of(loop)}});
    if (is_unseen) watched->second = examine(code, *function, loop, module.input()->isa());
    if (!watched->second.counters.empty()) around.push_back(&watched->second);
  }
  return around;
}

std::int64_t ProgressMeter::Counter::widened(std::uint64_t bits) const {
  const int spare_bits = 64 - 8 * reg.bytes;
  return static_cast<std::int64_t>(bits << spare_bits) >> spare_bits;
}

void ProgressMeter::Counter::note(std::uint64_t value, std::optional<std::uint64_t> before) {
  ++samples;
  lowest = std::min(lowest, widened(value));
  highest = std::max(highest, widened(value));
  if (!before) return;
  // No core takes so many steps between two samples.
  constexpr double most_steps = 1e9;
  const double moved = steps_between(*before, value);
  const bool is_forward = moved >= 0 && moved < most_steps;
  ++(is_forward ? forward : otherwise);
  if (is_forward) steps += moved;
  if (moved == 0) ++still;
}

void ProgressMeter::note(const Visit& visit, const Visit* earlier) {
  WatchedLoop& loop = *visit.loop;
  const Registers unknown = earlier != nullptr ? visit.hidden | earlier->hidden : ~Registers{0};
  Registers moved = 0;
  for (std::size_t i = 0; earlier != nullptr && i < visit.values.size(); ++i) {
    if (earlier->values[i] != visit.values[i]) moved |= Registers{1} << i;
  }
  // A register that the loop leaves alone has changed only if the loop was entered anew.
  const bool goes_on = earlier != nullptr && (moved & ~unknown & ~loop.written) == 0;
  for (Counter& counter : loop.counters) {
    const std::size_t number = counter.reg.number;
    if ((visit.hidden & bit_of(counter.reg)) != 0 || number >= visit.values.size()) continue;
    const bool compares = goes_on && (unknown & bit_of(counter.reg)) == 0;
    counter.note(visit.values[number],
                 compares ? std::optional(earlier->values[number]) : std::nullopt);
  }
  ++loop.samples;
  if (earlier != nullptr) ++loop.pairs;
}

void ProgressMeter::Laps::note(double inner_steps, double outer_steps) {
  ++pairs;
  inner += inner_steps;
  outer += outer_steps;
  inner_squares += inner_steps * inner_steps;
  outer_squares += outer_steps * outer_steps;
  products += inner_steps * outer_steps;
}

// The slope of a regression.
std::optional<double> ProgressMeter::Laps::iterations_per_lap(double span) const {
  constexpr double fewest_pairs = 50, most_error = 0.06;
  const double spread = inner_squares - inner * inner / pairs;
  if (pairs < fewest_pairs || spread <= 0) return std::nullopt;
  const double slope = (products - inner * outer / pairs) / spread;
  const double rest = outer_squares - outer * outer / pairs - slope * slope * spread;
  if (rest / pairs / spread > most_error * most_error * slope * slope) return std::nullopt;
  // Iterations that the counter does not account for would leave up to half of one over.
  if (constexpr double most_rest = 0.25; rest / pairs > most_rest * most_rest) return std::nullopt;
  return -slope * span;
}

void ProgressMeter::note_laps(std::span<const Visit> visits, std::span<const Visit> earlier) {
  if (visits.size() < 2 || earlier.size() < 2) return;
  std::array<double, 2> steps{};
  for (std::size_t depth = 0; depth < steps.size(); ++depth) {
    const Visit &now = visits[depth], &then = earlier[depth];
    const Counter& counter = now.loop->counters.front();
    if (now.loop != then.loop || ((now.hidden | then.hidden) & bit_of(counter.reg)) != 0) return;
    steps[depth] =
        counter.steps_between(then.values[counter.reg.number], now.values[counter.reg.number]);
  }
  constexpr double most_laps = 100;
  WatchedLoop& loop = *visits[0].loop;
  if (loop.around == nullptr) loop.around = visits[1].loop;
  if (loop.around == visits[1].loop && steps[1] >= 0 && steps[1] < most_laps) {
    loop.laps.note(steps[0], steps[1]);
  }
}

void ProgressMeter::see(const Sample& sample, Modules& modules) {
  constexpr std::size_t most_threads = 4096, most_places = 200'000;
  if (threads_.size() > most_threads) threads_.clear();
  if (places_.size() > most_places) places_.clear();
  std::vector<Visit>& visits = threads_[sample.thread];
  const std::vector<Visit> before = std::exchange(visits, {});
  if (!sample.place || sample.registers.empty()) return;

  const Registers kept = mc::host_isa()->calls.callee_saved.integer;
  for (std::size_t depth = 0; depth <= sample.callers_registers.size(); ++depth) {
    const Place place = depth == 0 ? *sample.place : sample.callers[depth - 1];
    for (WatchedLoop* loop : loops_around(place, modules)) {
      if (std::ranges::count(visits, loop, &Visit::loop) != 0) continue;
      visits.push_back(depth == 0 ? Visit{loop, sample.registers}
                                  : Visit{loop, sample.callers_registers[depth - 1], ~kept});
      const auto earlier = std::ranges::find(before, loop, &Visit::loop);
      note(visits.back(), earlier == before.end() ? nullptr : &*earlier);
    }
  }
  note_laps(visits, before);
}

// For a loop that is shorter than a sample, and may be too long for a trace to see its ends.
void ProgressMeter::add_laps(const WatchedLoop& loop, LoopProgress& progress) {
  constexpr double tolerance = 0.2, most_pairs = 0.8;
  const Laps& laps = loop.laps;
  const std::optional<double> each =
      progress.span ? laps.iterations_per_lap(*progress.span) : std::nullopt;
  if (!each || progress.iterations_per_sample) return;
  if (*each > 1 + tolerance) {
    progress.span.reset();  // It takes the loop several runs to cover that.
  } else if (*each > 1 - tolerance && laps.pairs > most_pairs * loop.samples) {
    progress.iterations_per_sample = (laps.outer * *progress.span + laps.inner) / laps.pairs;
  }
}

std::map<ModuleRegion, LoopProgress> ProgressMeter::results() const {
  constexpr double fewest_pairs = 16, fewest_steps = 24;
  std::map<ModuleRegion, LoopProgress> results;
  for (const auto& [region, loop] : loops_) {
    for (const Counter& counter : loop.counters) {
      if (counter.samples < fewest_pairs) continue;
      LoopProgress& progress = results[region];
      // So many samples leave out a little of the range at each end.
      const double range =
          static_cast<double>(counter.highest) - static_cast<double>(counter.lowest);
      const double span = range / std::abs(static_cast<double>(counter.step)) *
                              (counter.samples + 1) / (counter.samples - 1) +
                          1;
      // A pointer that has been in two arrays spans more than the loop had time for.
      constexpr double most_iterations_a_sample = 1e7;
      if (span <= most_iterations_a_sample * loop.samples) {
        progress.span = std::min(progress.span.value_or(span), span);
      }
      // One that takes several steps at a time stands still only where the loop has started again.
      const double moves = counter.forward - counter.still;
      const double pairs = counter.steps >= 2 * moves ? moves : counter.forward;
      // A counter that often goes back has started again unseen, perhaps many times. And if the
      // thread is often elsewhere, the steps between two samples took less than their time.
      if (pairs >= std::max(fewest_pairs, 0.4 * loop.pairs) && counter.steps >= fewest_steps &&
          counter.otherwise < 0.15 * pairs && loop.pairs > 0.85 * loop.samples) {
        progress.iterations_per_sample = counter.steps / pairs;
      }
    }
    const auto found = results.find(region);
    if (found != results.end()) add_laps(loop, found->second);
  }
  return results;
}

}  // namespace takt::profile
