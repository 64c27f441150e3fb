#pragma once

#include <memory>
#include <span>

#include "flow/code.h"
#include "input/functions.h"
#include "input/markers.h"

namespace takt {

// There is one of `instruments` for each of `programs`. Without a decoder it makes its own.
std::unique_ptr<Code> code_of_programs(std::span<const Program> programs,
                                       std::span<const Instruments> instruments,
                                       mc::Decoder* decoder);

}  // namespace takt
