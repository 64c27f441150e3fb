#pragma once

#include <memory>

#include "isa/instruction.h"
#include "model/cpu.h"
#include "model/timing.h"

namespace takt {

// A CPU and the timing of each instruction on it.
//
// Timings are worked out on first use and kept, so a Model serves one thread. Copies are cheap and
// share what does not change: give each thread its own.
class Model {
 public:
  struct Definition;

  explicit Model(std::shared_ptr<const Definition> definition);
  Model(const Model& other);
  Model(Model&& other) noexcept;
  Model& operator=(Model other) noexcept;
  ~Model();

  const Cpu& cpu() const;
  const Definition& definition() const { return *definition_; }

  // Never fails: an instruction that the CPU has no figures for gets a placeholder, which says so
  // in Timing::source. The reference is valid for as long as this Model.
  const Timing& timing(const Instruction& instruction, Isa isa);

  // A place for what is worked out from these timings, and lasts as long. Copies start without.
  std::shared_ptr<void>& attachment();

 private:
  struct Cache;
  std::shared_ptr<const Definition> definition_;
  std::unique_ptr<Cache> cache_;
};

}  // namespace takt
