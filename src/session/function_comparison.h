#pragma once

#include <cstddef>
#include <vector>

#include "session/session.h"
#include "session/version_contents.h"
#include "session/versions.h"

namespace takt::session {

// Adds the input's regions of these indices to the version's loops. Those that are brief leave out
// the callees that hold loops.
void predict_regions(const Session& session, const LoopIndices& regions, int jobs, NestDetail nests,
                     Version& version, const std::vector<bool>& is_brief = {});

// Fills in the report from the functions of both inputs, or from those that `selection` names.
void compare_functions(Contents before, Contents after, const InputOptions& selection,
                       VersionsReport& report);

}  // namespace takt::session
