#pragma once

#include <vector>

#include "explain/explanation.h"
#include "explain/subject.h"

// The steps of explain(), in order. They turn what the engines know of nodes and uops into what
// users know: instructions.
namespace takt {

// Fills in the instructions, the port pressure, the critical path and the chains.
void add_details(const Subject& subject, Explanation& explanation);

// Fills in the bounds and the cause, and blames instructions.
void add_cause(const Subject& subject, Explanation& explanation);

std::vector<Dependence> dependence_graph(const Subject& subject);

// Predicts again with each limit lifted: first the bottleneck, with any limit that ties with it,
// then each of the others alone.
std::vector<WhatIf> what_ifs(const Subject& subject, Predictor& predictor);

// Tries each change that it knows on a copy of the region, and keeps those that gain.
std::vector<Advice> advice_for(Subject subject, const Explanation& explanation,
                               Predictor& predictor, AdviceAids* aids);

}  // namespace takt
