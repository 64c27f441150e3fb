#pragma once

#include "predict/bounds.h"

namespace takt {

// Cycles that the simulator does not exceed for an iteration, if no branch is mispredicted. It
// takes a fraction of the simulator's time.
double ceiling_of(const LoweredBlock& lowered, const Bounds& bounds);

}  // namespace takt
