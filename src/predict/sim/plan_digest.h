#pragma once

#include <cstdint>

#include "predict/sim/plan.h"

namespace takt {

// Plans with the same digest run alike on one CPU. Templates and inlining leave a library with many
// copies of a loop, which differ only in their registers and addresses.
std::uint64_t digest_of(const Plan& plan);

}  // namespace takt
