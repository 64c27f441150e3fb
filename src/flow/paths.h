#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "flow/conditions.h"
#include "flow/loop_tree.h"
#include "isa/region.h"

namespace takt {

// How a branch divides among its successors within a Body.
struct BranchOdds {
  Condition<SmallVector<double, 2>> frequencies;  // One for each successor. They add up to 1.
  BranchChoice::Reason reason = BranchChoice::Reason::given;  // For the likeliest.
};

// As the conditions say, or else as guessed from the code. The block has a successor.
BranchOdds odds_of(const Body& body, const BasicBlock& block, const Conditions& conditions);

using Path = std::vector<BlockIndex>;  // Starts at the first block of a Body.

struct Paths {
  std::vector<Path> paths;  // The likeliest first. They include the shortest and the longest.
  bool more = false;
};

// Ways once round a loop, or from a function's entry to its end; never none. The first passes
// through the address `through`, if given.
Paths find_paths(const Body& body, const Conditions& conditions,
                 std::optional<std::uint64_t> through, bool only_first = false);

// Which way the path goes wherever it has a choice, and why. `place` words an address.
std::vector<BranchChoice> choices_on(const Body& body, const Conditions& conditions,
                                     const Path& path,
                                     const std::function<std::string(std::uint64_t)>& place);

}  // namespace takt
