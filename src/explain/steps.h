#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "explain/advice/data_levels.h"
#include "explain/explanation.h"
#include "explain/subject.h"

// The steps of explain(), in order. They turn what the engines know of nodes and uops into what
// users know: instructions.
namespace takt {

// Lists the instructions, with what needs no CPU.
void add_instructions(const Region& region, Explanation& explanation);

// Fills in the rest of those, the port pressure, the critical path and the chains.
void add_details(const Subject& subject, Explanation& explanation);

// Fills in the bounds and the cause, and blames instructions.
void add_cause(const Subject& subject, Explanation& explanation);

std::vector<Dependence> dependence_graph(const Subject& subject);

// Predicts again with each limit lifted: first the bottleneck, with any limit that ties with it,
// then each of the others alone.
std::vector<WhatIf> what_ifs(const Subject& subject, Predictor& predictor);

// Work that needs only a predictor of its own, and so can go on beside other such work.
using Task = std::function<void(Predictor&)>;

// Tries each change that it knows on a copy of the region, and keeps those that gain.
class Advising {
 public:
  Advising(Subject subject, const StreamSet& streams, Predictor& predictor,
           DataMover::KnownWaits& known);

  // Of the changes to the loop's own instructions. The slowest to try goes before all tasks.
  void add_trials(std::vector<Task>& tasks);
  // For after those have run.
  std::vector<Advice> finish(const RegionSummary& summary, Predictor& predictor, AdviceAids* aids);

 private:
  Subject actual_;
  DataLevels levels_;
  std::vector<std::optional<Advice>> tried_;
};

}  // namespace takt
