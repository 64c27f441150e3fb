#pragma once

#include <optional>

#include "explain/advice.h"
#include "explain/levels.h"
#include "explain/subject.h"

namespace takt {

// Takes a gain in the core's own work to the levels at which the loop's data can be.
class DataLevels {
 public:
  // All but the predictor must outlive it.
  DataLevels(const Subject& subject, const StreamSet& streams, Predictor& predictor,
             DataMover::KnownWaits& known);
  DataLevels(const DataLevels&) = delete;
  DataLevels& operator=(const DataLevels&) = delete;

  // The same loop with all its data in L1, which is what advisers work on.
  const Subject& in_l1() const { return in_l1_ ? *in_l1_ : actual_; }
  const Subject& actual() const { return actual_; }
  const StreamSet& streams() const { return streams_; }

  // Where the data is. Of a profile, the level that costs most.
  const DataPlace& place() const { return place_; }
  // Nothing has said where it is.
  bool is_assumed() const;

  // An iteration's cycles with these streams at a place, if it takes `core` with them in L1.
  double cycles_at(const DataPlace& place, const StreamSet& streams, double core) const;

  // The speed-up of the loop as it really runs, if its streams and its work in L1 become these.
  double gain(const DataPlace& place, const StreamSet& streams, double core) const;
  // What to set against the cycles of a changed loop.
  double present_cycles(bool loads_will_wait) const;

  // Turns advice for in_l1() into advice for the actual loop, and adds its gains further out.
  // `kept` is what the loop takes beyond its path, and still will.
  void carry(Advice& advice, double kept) const;

 private:
  double cycles_with(std::span<const Miss> misses, double core) const;

  const Subject& actual_;
  const StreamSet& streams_;
  DataPlace place_;
  LoweredBlock lowered_;
  std::optional<Subject> in_l1_;
  DataMover::KnownWaits& known_;
  mutable std::optional<DataMover> mover_;
};

}  // namespace takt
