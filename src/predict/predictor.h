#pragma once

#include <memory>
#include <optional>

#include "flow/streams.h"
#include "model/model.h"
#include "predict/bounds.h"
#include "predict/caches/data_time.h"
#include "predict/lowering.h"

namespace takt {

struct Prediction {
  double cycles = 0;  // Per iteration, in the steady state.
  Bottleneck bottleneck = Bottleneck::issue;
  Bounds bounds;
  DataTime data;  // Empty where all is in L1.
};

// Lowers a block and runs an engine on it. Keeps its buffers between blocks, and serves one thread.
class Predictor {
 public:
  // Without an engine, the CPU's default.
  explicit Predictor(Model model, std::optional<Engine> engine = {}, Assumptions assumptions = {});
  Predictor(Predictor&& other) noexcept;
  Predictor& operator=(Predictor&& other) noexcept;
  ~Predictor();

  // One with the same settings, for another thread.
  Predictor clone() const;

  Model& model();
  const Cpu& cpu() const;
  Engine engine() const;
  const Assumptions& assumptions() const;

  // The result is valid until the next call of lower() or predict(Block).
  // `trace` is the block's own, if that is known already.
  const LoweredBlock& lower(const Block& block, const KnownTrace& trace = {});
  Prediction predict(const LoweredBlock& lowered);
  Prediction predict(const Block& block) { return predict(lower(block)); }

  // From now on it keeps its runs, to spare those of a library's like loops.
  void recall_runs();
  // From now on, what cannot take this many cycles is not simulated, and gets its largest bound.
  void skip_below(double cycles);
  // Whether that holds of a block whose time counts `weight` times.
  bool skips(const LoweredBlock& lowered, const Bounds& bounds, double weight = 1) const;

  // It may run on another thread while lower() does.
  StreamSet streams_of(const Block& block);
  // Until the next call, a block with the accesses of `path` has these streams, which know the
  // loops around it.
  void set_streams(const Block& path, std::optional<StreamSet> streams);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace takt
