#pragma once

#include <string>

#include "explain/explanation.h"
#include "helpers/loop.h"
#include "mc/cpu_catalog.h"

namespace takt::test {

// Explains the only region of an assembly text on a built-in CPU.
inline Explanation explained(const std::string& cpu, const std::string& text, Isa isa = Isa::x86_64,
                             Engine engine = Engine::bounds) {
  Predictor predictor(mc::load_model({cpu}, isa), engine);
  const Region region = region_of(text, isa);
  return explain(region, predictor);
}

}  // namespace takt::test
