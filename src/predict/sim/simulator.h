#pragma once

#include <memory>

#include "predict/bounds.h"
#include "predict/lowered_block.h"

namespace takt {

struct SteadyState {
  double cycles = 0;  // Per iteration, and never below a bound.
  Bottleneck bottleneck = Bottleneck::issue;
  int iterations = 0;  // That it took to find; 0 if it needed no run.
  int period = 0;      // The iterations after which the state repeats; 0 if it was not seen to.
};

// Runs a block until its pace is known. Keeps its buffers between blocks, and serves one thread.
class Simulator {
 public:
  Simulator();
  Simulator(Simulator&& other) noexcept;
  Simulator& operator=(Simulator&& other) noexcept;
  ~Simulator();

  // `bounds` are the block's own, which give the pace of the front end and of the cache. All the
  // calls that `recall` must be for one CPU: they answer a block by an earlier run of its like.
  SteadyState steady_state(const LoweredBlock& lowered, const Bounds& bounds, bool recall = false);

 private:
  struct Workspace;
  std::unique_ptr<Workspace> workspace_;
};

}  // namespace takt
