#pragma once

#include <cstdint>

#include "explain/explanation.h"
#include "predict/nest.h"

namespace takt {

// Whether a profile saw some branch of its path go several ways, so that no one path gives its
// time.
bool has_observed_branches(const Region& region, const Conditions& conditions);

// Whether add_nest() could have anything to add. It takes no time to tell.
bool may_nest(const Region& region);

// Whether only add_nest() predicts its other paths, as most often its callees make that needless.
bool leaves_paths_to_nest(const Region& region);

enum class NestDetail : std::uint8_t {
  none,    // The caller knows the time of its inner loops and callees by other means.
  ranked,  // Without the callees that loop, whose assumed trips would swamp a table of many loops.
  ranked_cases,  // Also its cache levels and, if it runs no other code, its branches as coin flips.
  whole,
  every_case,  // Also its other paths through callees, and its branches as coin flips.
};

// Adds what a region's own path does not show: its inner loops and its callees.
void add_nest(const Region& region, NestPredictor& nests, const Conditions& conditions,
              NestDetail detail, RegionSummary& summary);

// All that a list of many loops shows: the cycles and the limit of the whole, and whether it is a
// lower bound. If it is none and `warns`, it gets some of its warnings, if it has any.
void add_figures(const Region& region, const Body& body, NestPredictor& nests, NestDetail detail,
                 bool warns, RegionSummary& summary);

}  // namespace takt
