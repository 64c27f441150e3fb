#pragma once

#include <map>

#include "flow/code.h"
#include "predict/predictor.h"

namespace takt {

// Tells of most loops that they are quick, with no lowering or tracing. It takes the longest way
// through a loop and its callees, one instruction at a time. Callees that loop are left out, as in
// a ranking. It serves one thread.
class LoopCeiling {
 public:
  LoopCeiling(Predictor& predictor, Code& code, Isa isa)
      : predictor_(predictor), code_(code), block_{.isa = isa} {}

  // True only if an iteration is sure to be predicted at fewer cycles.
  bool is_below(const Body& loop, double cycles);

 private:
  // Each is infinite once it passes limit_, or if the code sets no ceiling.
  double longest_way(const Body& body, int depth);
  double callee_cycles(const Callee& callee, int depth);
  double function_cycles(CodeAddress entry, int depth);

  struct Known {
    double cycles = 0;
    double limit = 0;  // At the time.
  };

  Predictor& predictor_;
  Code& code_;
  Block block_;
  double limit_ = 0;
  std::map<CodeAddress, Known> functions_;
};

}  // namespace takt
