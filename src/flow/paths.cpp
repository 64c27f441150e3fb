#include "flow/paths.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace takt {
namespace {

using Reason = BranchChoice::Reason;

struct BranchGuess {
  BlockIndex successor = 0;
  Reason reason = Reason::layout;
};

// After Ball and Larus ("Branch prediction for free", 1993), and last the compiler's own guess,
// which shows in its layout.
BranchGuess guess_branch(const Body& body, const BasicBlock& block) {
  if (block.flow != Flow::conditional_jump) return {block.successors[0], Reason::first_case};
  if (block.successors.size() == 1) return {block.successors[0]};
  const BlockIndex next = block.successors[0];
  const BlockIndex target = block.successors[1];
  const auto traps = [&](BlockIndex to) { return body.blocks[to].flow == Flow::trap; };
  if (traps(next) != traps(target)) return {traps(next) ? target : next, Reason::other_aborts};

  const auto loops = [&](BlockIndex to) { return to == 0 ? 0 : body.blocks[to].loops_ahead; };
  if (loops(next) != loops(target)) {
    return {loops(next) > loops(target) ? next : target, Reason::enters_loop};
  }

  const auto leads_to = [&](BlockIndex from, BlockIndex to) {
    const auto& successors = body.blocks[from].successors;
    return from != 0 && std::ranges::find(successors, to) != successors.end();
  };
  // A call in the block where both ways meet is made in any case.
  const auto calls = [&](BlockIndex way, BlockIndex other) {
    return way != 0 && body.blocks[way].has_call && !leads_to(other, way);
  };
  if (calls(next, target) != calls(target, next)) {
    return {calls(next, target) ? target : next, Reason::other_calls};
  }
  if (body.is_loop && body.blocks[target].address <= block.address) {
    return {target, Reason::backward};
  }
  if (block.tests_unequal && leads_to(next, target) && body.blocks[next].flow == Flow::next) {
    return {target, Reason::seldom_equal};
  }
  return {next, Reason::layout};
}

// No branch costs more, not even one that never goes that way.
constexpr std::int64_t greatest_surprise = 512;

// For each successor, how much less likely it is than the likeliest, in sixteenths of a bit.
using Surprises = SmallVector<std::int64_t, 2>;
Surprises surprises_of(const Body& body, const BasicBlock& block, const Conditions& conditions) {
  if (block.successors.size() < 2) return {};
  const auto frequencies = odds_of(body, block, conditions).frequencies.value;
  const double most = std::ranges::max(frequencies);
  Surprises surprises;
  for (const double frequency : frequencies) {
    const double surprise = frequency > 0 ? 16 * std::log2(most / frequency) : greatest_surprise;
    surprises.push_back(std::min<std::int64_t>(std::lround(surprise), greatest_surprise));
  }
  return surprises;
}

// The `count` cheapest paths, by dynamic programming from the last block to the first.
template <typename EdgeCost>
std::vector<Path> cheapest_paths(const Body& body, std::size_t count, EdgeCost cost) {
  struct Tail {
    std::int64_t cost = 0;
    BlockIndex next = 0;     // 0 ends the path.
    std::uint32_t rank = 0;  // Of the rest, among the tails of `next`.

    auto operator<=>(const Tail&) const = default;
  };
  std::vector<SmallVector<Tail, 2>> tails(body.blocks.size());
  for (std::size_t from = body.blocks.size(); from-- > 0;) {
    const BasicBlock& block = body.blocks[from];
    SmallVector<Tail, 2>& own = tails[from];
    if (!body.is_loop && block.successors.empty()) {
      // The end of an inner loop's trip is the path's end only if there is no other.
      constexpr std::int64_t last_resort = std::int64_t{1} << 40;
      own.push_back({cost(from, 0) + (block.in_inner_loop ? last_resort : 0)});
    }
    for (std::size_t way = 0; way < block.successors.size(); ++way) {
      const BlockIndex to = block.successors[way];
      const std::int64_t edge = cost(from, way);
      if (to == 0) own.push_back({edge});
      for (std::uint32_t rank = 0; to != 0 && rank < tails[to].size(); ++rank) {
        own.push_back({edge + tails[to][rank].cost, to, rank});
      }
    }
    std::sort(own.begin(), own.end());
    own.resize(std::min(own.size(), count));
  }
  std::vector<Path> paths;
  for (Tail tail : tails[0]) {
    Path& path = paths.emplace_back();
    path.reserve(std::min<std::size_t>(body.blocks.size(), 32));
    path.push_back(0);
    for (; tail.next != 0; tail = tails[tail.next][tail.rank]) path.push_back(tail.next);
  }
  return paths;
}

}  // namespace

BranchOdds odds_of(const Body& body, const BasicBlock& block, const Conditions& conditions) {
  constexpr double guessed_odds = 4;  // Of the likely way against each other one.
  const auto& [given, origin] = conditions.branches.at(body.entry.at(block.last));
  SmallVector<double, 2> weights;
  for (const BlockIndex to : block.successors) {
    weights.push_back(given.frequency_of(body.entry.at(body.blocks[to].address)));
  }
  BranchOdds odds{{{}, origin}};
  if (std::ranges::max(weights) <= 0) {
    const BranchGuess guess = guess_branch(body, block);
    odds = {.reason = guess.reason};
    std::ranges::transform(block.successors, weights.begin(),
                           [&](BlockIndex to) { return to == guess.successor ? guessed_odds : 1; });
  }
  const double sum = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight /= sum;
  odds.frequencies.value = std::move(weights);
  return odds;
}

Paths find_paths(const Body& body, const Conditions& conditions,
                 std::optional<std::uint64_t> through, bool only_first) {
  if (body.blocks.size() == 1) return {{{0}}};
  constexpr std::size_t likeliest_kept = 14;
  std::vector<Surprises> surprises;
  surprises.reserve(body.blocks.size());
  for (const BasicBlock& block : body.blocks) {
    surprises.push_back(surprises_of(body, block, conditions));
  }
  // Every inner loop is left in the end, however unlikely its exit is in one trip.
  constexpr std::int64_t inner_discount = 16;
  const auto surprise = [&](std::size_t from, std::size_t way) -> std::int64_t {
    if (surprises[from].empty()) return 0;
    return surprises[from][way] / (body.blocks[from].in_inner_loop ? inner_discount : 1);
  };
  Paths found;
  const auto add = [&](std::vector<Path> paths) {
    for (Path& path : paths) {
      if (std::ranges::find(found.paths, path) != found.paths.end()) continue;
      found.paths.push_back(std::move(path));
    }
  };
  if (through) {
    const auto reward = greatest_surprise * static_cast<std::int64_t>(body.blocks.size());
    add(cheapest_paths(body, 1, [&](std::size_t from, std::size_t way) {
      const BasicBlock& block = body.blocks[from];
      return surprise(from, way) - (*through >= block.address && *through < block.end ? reward : 0);
    }));
  }
  if (only_first) return through ? found : Paths{cheapest_paths(body, 1, surprise)};
  // Enough to tell whether any is left out, even if all those added below are among them.
  std::vector<Path> likely = cheapest_paths(body, likeliest_kept + 4, surprise);
  const std::size_t known = likely.size();
  likely.resize(std::min(known, likeliest_kept));
  add(std::move(likely));
  if (known <= likeliest_kept) return found;
  for (const std::int64_t sign : {1, -1}) {
    add(cheapest_paths(body, 1, [&](std::size_t from, std::size_t) {
      return sign * body.blocks[from].instructions;
    }));
  }
  found.more = known > found.paths.size();
  return found;
}

std::vector<BranchChoice> choices_on(const Body& body, const Conditions& conditions,
                                     const Path& path,
                                     const std::function<std::string(std::uint64_t)>& place) {
  std::vector<BranchChoice> choices;
  for (std::size_t i = 0; i < path.size(); ++i) {
    const BasicBlock& block = body.blocks[path[i]];
    const bool table = block.flow == Flow::indirect_jump && !block.successors.empty();
    if ((block.successors.size() < 2 && !table) || block.in_inner_loop) continue;
    const BlockIndex to = path[(i + 1) % path.size()];
    const BranchOdds odds = odds_of(body, block, conditions);
    const auto way = std::ranges::find(block.successors, to) - block.successors.begin();
    const bool is_likeliest =
        odds.frequencies.value[way] == std::ranges::max(odds.frequencies.value);
    choices.push_back({.place = place(block.last),
                       .chosen_case = table ? place(body.blocks[to].address) : "",
                       .taken = to != block.successors[0],
                       .reason = is_likeliest ? odds.reason : Reason::asked_for});
  }
  return choices;
}

}  // namespace takt
