#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "explain/explanation.h"

namespace takt::session {

// Chooses the loops of a very large input that are worth explaining in full.
class SlowestNests {
 public:
  // Takes the regions and the outer nests of an input.
  void add(std::size_t index, const RegionSummary& summary, double share);

  // The slowest innermost loops and the loops around them, as far as a small share of all the
  // instructions goes, but first by a profile's share. Never empty, unless nothing was added.
  std::vector<std::size_t> indices() const;

 private:
  struct Loop {
    double share = 0;
    double cycles = 0;  // 0 for an outer loop.
    std::size_t instructions = 0;
    std::optional<CodeAddress> outer;
  };

  std::vector<Loop> loops_;
  std::map<CodeAddress, std::size_t> outer_loops_;
  std::size_t instructions_ = 0;
};

}  // namespace takt::session
