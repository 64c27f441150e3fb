#include "profile/progress.h"

#include <algorithm>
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

const ProgressMeter::Surroundings& ProgressMeter::surroundings_of(Place place, Modules& modules) {
  constexpr int worth_a_look = 8;
  static const Surroundings none;
  if (int& seen = pages_[{place.module, place.offset >> 12}]; seen < worth_a_look) {
    ++seen;
    return none;
  }
  const auto [known, is_new] = places_.try_emplace(place);
  Surroundings& around = known->second;
  Module& module = modules[place.module];
  const std::optional<CodeAddress> address = is_new ? module.locate(place.offset) : std::nullopt;
  if (!address) return around;
  Code& code = *module.code();
  const std::shared_ptr<const FunctionFlow> function = code.function_at(*address);
  const LoopTree& tree = *function->tree;
  const LoopIndex innermost = tree.loop_at(address->address);
  for (LoopIndex loop = innermost; loop != no_loop; loop = tree.loops()[loop].parent) {
    const auto [entry, is_unseen] = loops_.try_emplace({place.module, {tree.place_of(loop)}});
    WatchedLoop& watched = entry->second;
    if (is_unseen) watched = examine(code, *function, loop, module.input()->isa());
    if (watched.counters.empty()) continue;
    around.loops.push_back(&watched);
    const auto always_runs = [&](BlockIndex block) {
      return is_on_every_path(tree.graph(), tree.blocks_of(loop), tree.loops()[loop].header, block);
    };
    if (loop == innermost) {
      around.innermost = &watched;
      around.is_outermost = tree.loops()[loop].parent == no_loop;
      if (always_runs(block_at(tree.graph(), address->address))) around.driver_of_place = &watched;
    } else if (loop == tree.loops()[innermost].parent &&
               always_runs(tree.loops()[innermost].header)) {
      around.driver_of_loop = &watched;
    }
  }
  return around;
}

void ProgressMeter::note_entrance(const Sample& sample, Modules& modules) {
  const Surroundings& here = surroundings_of(*sample.place, modules);
  if (here.innermost == nullptr) return;
  const Surroundings* const caller = here.is_outermost && !sample.callers.empty()
                                         ? &surroundings_of(sample.callers.front(), modules)
                                         : nullptr;
  WatchedLoop& loop = *here.innermost;
  if (loop.votes == 0) {
    loop.entrance = caller;
    loop.driver = caller != nullptr ? caller->driver_of_place : here.driver_of_loop;
  }
  loop.votes += loop.entrance == caller ? 1 : -1;
}

bool ProgressMeter::Counter::is_spread_evenly() const {
  constexpr double fewest_samples = 100;
  return samples >= fewest_samples &&
         std::abs((mean - static_cast<double>(lowest)) / range() - 0.5) < 0.06 &&
         std::abs(12 * squares / samples / (range() * range()) - 1) < 0.2;
}

void ProgressMeter::Counter::note(std::uint64_t value, std::optional<std::uint64_t> before) {
  const int spare_bits = 64 - 8 * reg.bytes;
  const auto widened = [&](std::uint64_t bits) {
    return static_cast<std::int64_t>(bits << spare_bits) >> spare_bits;
  };
  ++samples;
  lowest = std::min(lowest, widened(value));
  highest = std::max(highest, widened(value));
  const double distance = static_cast<double>(widened(value)) - mean;
  mean += distance / samples;
  squares += distance * distance * (samples - 1) / samples;
  if (!before) return;
  // No core takes so many steps between two samples.
  constexpr double most_steps = 1e9;
  const double moved = static_cast<double>(widened(value - *before)) / static_cast<double>(step);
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

void ProgressMeter::see(const Sample& sample, Modules& modules) {
  constexpr std::size_t most_threads = 4096, most_places = 200'000;
  if (threads_.size() > most_threads) threads_.clear();
  if (places_.size() > most_places) places_.clear();
  std::vector<Visit>& visits = threads_[sample.thread];
  const std::vector<Visit> before = std::exchange(visits, {});
  if (!sample.place || sample.registers.empty()) return;

  note_entrance(sample, modules);
  const Registers kept = mc::host_isa()->calls.callee_saved.integer;
  for (std::size_t depth = 0; depth <= sample.callers_registers.size(); ++depth) {
    const Place place = depth == 0 ? *sample.place : sample.callers[depth - 1];
    for (WatchedLoop* loop : surroundings_of(place, modules).loops) {
      if (std::ranges::count(visits, loop, &Visit::loop) != 0) continue;
      visits.push_back(depth == 0 ? Visit{loop, sample.registers}
                                  : Visit{loop, sample.callers_registers[depth - 1], ~kept});
      const auto earlier = std::ranges::find(before, loop, &Visit::loop);
      note(visits.back(), earlier == before.end() ? nullptr : &*earlier);
    }
  }
}

std::map<ModuleRegion, LoopProgress> ProgressMeter::results() const {
  constexpr double fewest_pairs = 16, fewest_steps = 24;
  std::map<ModuleRegion, LoopProgress> results;
  std::map<const WatchedLoop*, double> iterations;
  for (const auto& [region, loop] : loops_) {
    for (const Counter& counter : loop.counters) {
      if (counter.samples < fewest_pairs) continue;
      LoopProgress& progress = results[region];
      // So many samples leave out a little of the range at each end.
      const double span = counter.range() / std::abs(static_cast<double>(counter.step)) *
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
        iterations[&loop] = loop.samples * counter.steps / pairs;
      }
    }
  }
  // One that is shorter than a sample and longer than a trace runs once for each trip of its
  // driver.
  for (auto& [region, progress] : results) {
    const WatchedLoop& loop = loops_.at(region);
    if (!progress.iterations_per_sample && progress.span && iterations.contains(loop.driver) &&
        loop.votes > 0.95 * loop.samples &&
        std::ranges::all_of(loop.counters, &Counter::is_spread_evenly)) {
      progress.driven_per_sample = iterations[loop.driver] * *progress.span / loop.samples;
    }
  }
  return results;
}

}  // namespace takt::profile
