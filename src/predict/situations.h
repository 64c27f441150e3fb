#pragma once

#include <cstddef>

#include "model/model.h"
#include "predict/lowered_block.h"

namespace takt {

// Some instructions cost more for what ran before them. This finds the traits that say so (those
// from Trait::dirty_upper_halves on), gives such ops the timing that the CPU has for them, and
// works out each op's stall. `present` holds the traits of all the block's instructions.
// True if any timing has changed.
bool time_in_situation(Model& model, Traits present, LoweredBlock& lowered);

// The instruction whose result `reg` holds before instruction `index`, in the steady state.
const Instruction* latest_writer(const Block& block, std::size_t index, Register reg);

}  // namespace takt
