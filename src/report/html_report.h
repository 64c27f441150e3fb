#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "explain/explanation.h"
#include "report/page.h"
#include "session/request.h"
#include "session/results.h"

// Regions on the page.
namespace takt {

// All that the page shows of a region.
inline session::Parts page_parts() {
  return {.explanation = ExplainOptions{.short_timeline = true, .size_curve = true},
          .outer_nests = true,
          .outer_loop = true,
          .source_context = 2};
}

// An entry's names, and its place in its nest. `module` tells several inputs apart.
PageEntry named_entry(const RegionSummary& summary, std::size_t module = 0);
// Its title and where it is, and nothing that is predicted.
Json named_detail(const RegionSummary& summary);
// Of an explanation that has only its summary, the answer alone.
Json region_detail(const Explanation& explanation, const Cpu& cpu,
                   std::span<const SourceText> sources, std::size_t module = 0);

// For takt analyze. A brief entry has only its row in the list.
PageEntry region_entry(const Explanation& explanation, const Cpu& cpu,
                       std::span<const SourceText> sources);
PageEntry brief_entry(const RegionSummary& summary);
PageHead regions_head(const std::string& title, std::size_t count, const Cpu& cpu, Engine engine);
// To follow its `about`, where the other entries are brief.
std::string in_full_text(std::size_t count);

}  // namespace takt
