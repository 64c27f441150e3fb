#include "profile/excerpt_cutter.h"

#include <algorithm>
#include <limits>

#include "mc/cpu_catalog.h"

namespace takt::profile {
namespace {

constexpr std::size_t excerpt_instructions = 2400;
constexpr std::size_t filling_instructions = 400;  // They only fill the simulated core.

}  // namespace

// The models know most of the latter half of a trace.
void ExcerptCutter::start_trace(std::size_t entries, std::size_t excerpts, const Callers& callers,
                                Modules& modules) {
  latest_ = {};
  modules_ = &modules;
  stack_.assign(callers.rbegin(), callers.rend());
  spacing_ = (entries + 1) / 2 / std::max<std::size_t>(excerpts, 1);
  const std::size_t room = spacing_ > excerpt_instructions ? spacing_ - excerpt_instructions : 0;
  next_start_ = excerpts == 0 ? std::numeric_limits<std::size_t>::max() : entries / 2 + room;
}

void ExcerptCutter::end_trace(double samples) {
  if (is_cutting_) finish_excerpt();
  times_.end_trace(samples);
}

// The stack at the start of a trace lacks the repeats of a recursion, and longjmp skips frames.
void ExcerptCutter::return_to(Place call) {
  const auto found = std::ranges::find(stack_.rbegin(), stack_.rend(), call);
  if (found != stack_.rend()) stack_.erase(std::prev(found.base()), stack_.end());
}

std::span<Excerpt::Step> ExcerptCutter::cut(std::size_t entry, Place first,
                                            const ReplayedBlock& block,
                                            std::span<const std::uint64_t> addresses,
                                            std::vector<PathTimes::Stretch>& stretches) {
  if (excerpt_.steps.size() >= excerpt_instructions) finish_excerpt();
  if (!is_cutting_) {
    if (entry < next_start_) return {};
    is_cutting_ = true;
    next_start_ += spacing_;
  }
  if (stretches.empty()) stretches = times_.stretches_of(first, block.instructions, *modules_);
  if (stacks_.empty() || stacks_.back() != stack_) stacks_.push_back(stack_);
  for (const PathTimes::Stretch& stretch : stretches) {
    pieces_.push_back({stretch, stacks_.size() - 1});
  }
  std::vector<Instruction>& code = excerpt_.block.instructions;
  code.insert(code.end(), block.instructions.begin(), block.instructions.end());
  excerpt_.addresses.insert(excerpt_.addresses.end(), addresses.begin(), addresses.end());
  excerpt_.steps.resize(code.size());
  return std::span(excerpt_.steps).last(block.instructions.size());
}

void ExcerptCutter::note_access(const ReplayedBlock& block, std::size_t number,
                                const AccessMix& mix) {
  if (mix.lines == ByLevel<float>() && mix.tlb_misses == 0 && mix.bypassing == 0) return;
  std::size_t step = excerpt_.steps.size() - block.instructions.size();
  const std::uint64_t address =
      excerpt_.addresses[excerpt_.addresses.size() - block.access_count + number];
  for (; number >= excerpt_.block.instructions[step].accesses.size(); ++step) {
    number -= excerpt_.block.instructions[step].accesses.size();
  }
  excerpt_.misses.push_back({static_cast<std::uint32_t>(step), address, mix});
}

void ExcerptCutter::finish_excerpt() {
  is_cutting_ = false;
  if (excerpt_.steps.size() > filling_instructions) {
    excerpt_.block.isa = mc::host_isa();
    excerpt_.block.is_loop = excerpt_.block.placed = true;
    const std::span<const PathCost> costs = time_(excerpt_);
    for (const PathCost& cost : costs) latest_.add(cost);
    std::size_t step = 0;
    PathCost sum;
    for (std::size_t index = 0; index < pieces_.size(); ++index) {
      const Piece& piece = pieces_[index];
      for (const std::size_t end = step + piece.stretch.instructions; step < end; ++step) {
        if (step >= filling_instructions) sum.add(costs[step]);
      }
      if (index + 1 < pieces_.size() && pieces_[index + 1].callers == piece.callers &&
          pieces_[index + 1].stretch.regions == piece.stretch.regions) {
        continue;
      }
      times_.add(piece.stretch, stacks_[piece.callers], std::exchange(sum, {}), *modules_);
    }
    times_.end_excerpt();
  }
  excerpt_.block.instructions.clear();
  excerpt_.steps.clear();
  excerpt_.addresses.clear();
  excerpt_.misses.clear();
  pieces_.clear();
  stacks_.clear();
}

}  // namespace takt::profile
