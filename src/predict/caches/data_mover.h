#pragma once

#include <utility>
#include <vector>

#include "flow/conditions.h"
#include "flow/streams.h"
#include "predict/cycle_ratio.h"
#include "predict/lowered_block.h"
#include "predict/predictor.h"

namespace takt {

// Tells what a loop would take with its data elsewhere, without lowering or simulating it again.
// Where no load waits, that is just what Predictor gives. Where one does, the dependences and the
// window stand in for the simulator.
class DataMover {
 public:
  // What some delays of loads come to, which movers of one block can share.
  struct Waits {
    std::vector<std::pair<std::uint32_t, float>> delays;  // Of ops.
    double chain = 0;
    double path = 0;
  };
  using KnownWaits = std::vector<Waits>;

  // `in_l1` is the prediction for `lowered`, with all its data in L1. `lowered` must outlive this.
  DataMover(const LoweredBlock& lowered, const Prediction& in_l1, KnownWaits* known = nullptr)
      : lowered_(lowered), in_l1_(in_l1), pace_(core_pace(lowered, in_l1.bounds)), known_(known) {}

  // For the same dependences and window, at another pace.
  void set_core(const Prediction& in_l1) {
    in_l1_ = in_l1;
    pace_.access_cycles = access_cycles(*lowered_.cpu, in_l1.bounds);
  }

  Prediction predict(const StreamSet& streams, const DataPlace& place, const Hierarchy& caches);
  Prediction predict(std::span<const Miss> misses, const Hierarchy& caches);

 private:
  void add_latency(std::span<const Miss> misses, const Hierarchy& caches, Prediction& prediction);
  void follow(Waits& waits);

  const LoweredBlock& lowered_;
  Prediction in_l1_;
  CorePace pace_;
  KnownWaits* known_;
  std::vector<float> delays_;  // By node.
  std::vector<double> starts_;
  Tray<Edge> edges_;
  CycleRatioSolver solver_;
};

}  // namespace takt
