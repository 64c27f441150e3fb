#include "session/slowest_nests.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>
#include <utility>

namespace takt::session {

void SlowestNests::add(std::size_t index, const RegionSummary& summary, double share) {
  if (summary.has_inner_loops && summary.kind == Region::Kind::loop) {
    outer_loops_[summary.entry] = index;
  }
  if (index >= loops_.size()) loops_.resize(index + 1);
  loops_[index] = {share, summary.has_inner_loops ? 0 : summary.cycles(), summary.instruction_count,
                   summary.outer_loop};
  instructions_ += summary.instruction_count;
}

std::vector<std::size_t> SlowestNests::indices() const {
  constexpr std::size_t least_loops = 40;
  // Explaining takes many times as long as predicting.
  const std::size_t allowed = instructions_ / 50;

  std::vector<std::size_t> order(loops_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t at) {
    return std::pair(loops_[at].share, loops_[at].cycles);
  });
  std::set<std::size_t> chosen;
  std::size_t spent = 0;
  for (std::size_t index : order) {
    if (spent > allowed && chosen.size() >= least_loops) break;
    while (chosen.insert(index).second) {
      const Loop& loop = loops_[index];
      spent += loop.instructions;
      const auto outer = loop.outer ? outer_loops_.find(*loop.outer) : outer_loops_.end();
      if (outer != outer_loops_.end()) index = outer->second;
    }
  }
  return {chosen.begin(), chosen.end()};
}

}  // namespace takt::session
