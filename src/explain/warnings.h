#pragma once

#include "explain/explanation.h"
#include "explain/subject.h"

namespace takt {

// Notes in `summary` everything that its prediction had to guess.
void add_warnings(const Region& region, const LoweredBlock& lowered, RegionSummary& summary);
// If not, that would note nothing.
bool may_warn(const Region& region, const LoweredBlock& lowered);

bool makes_call(const Block& block);

// Those of a trace that the region's own instructions have not already given.
void add_unlisted_warnings(const LoweredBlock& trace, RegionSummary& summary);

}  // namespace takt
