#pragma once

#include <functional>
#include <memory>
#include <span>

#include "flow/addresses.h"
#include "isa/block.h"
#include "model/model.h"
#include "predict/lowered_block.h"

namespace takt {

// Gives the accesses of a block, only once they are needed: another thread may be tracing them.
using KnownTrace = std::function<std::span<const TracedAccess>()>;

// Turns instructions into uops and dependences, applying everything that the core does before
// execution: fusion, idioms, move elimination, the stack engine and partial registers.
// Keeps its buffers between blocks, and serves one thread.
class Lowering {
 public:
  Lowering();
  Lowering(Lowering&& other) noexcept;
  Lowering& operator=(Lowering&& other) noexcept;
  ~Lowering();

  // Reuses the storage of `lowered`. `recorded` replaces the made-up addresses, if it has any.
  void lower(const Block& block, Model& model, const Assumptions& assumptions,
             LoweredBlock& lowered, const KnownTrace& recorded = {});

 private:
  struct Workspace;
  std::unique_ptr<Workspace> workspace_;
};

}  // namespace takt
