#include "explain/interval.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "isa/diagnostic_kind.h"

namespace takt {
namespace {

std::optional<PredictionKind> kind_that_warning_adds(DiagnosticKind warning) {
  using enum DiagnosticKind;
  switch (warning) {
    case missing_feature:
    case no_timing:
    case assumed_vector_type: return PredictionKind::guessed_timing;
    case indirect_update:
    case unknown_count:
    case variable_time:
    case barrier:
    case division:
    case atomic: return PredictionKind::variable_time;
    case typical_memory:
    case unknown_caches:
    case guessed_cache: return PredictionKind::guessed_hierarchy;
    default: return {};
  }
}

PredictionKind leading_kind(PredictionKind own, const RegionSummary& summary) {
  if (!summary.nest || summary.nest->parts.size() < 2) return own;
  const auto is_loop = [](const TracePart& part) { return part.kind == TracePart::Kind::loop; };
  const std::vector<NestTime::Part>& parts = summary.nest->parts;
  return std::any_of(parts.begin() + 1, parts.end(), is_loop) ? PredictionKind::nest
                                                              : PredictionKind::calls;
}

}  // namespace

void set_interval(PredictionKinds own, const Model& model, RegionSummary& summary) {
  PredictionKinds kinds;
  kinds.add(leading_kind(first_kind(own), summary));
  // The errors of nests and calls were taken with their branches.
  kinds.add_if(summary.paths && first_kind(kinds) == first_kind(own), PredictionKind::branches);
  for (const Diagnostic& warning : summary.warnings) {
    if (const auto kind = kind_that_warning_adds(warning.kind)) kinds.add(*kind);
  }
  if (own.has(PredictionKind::scattered)) {
    kinds.add(PredictionKind::scattered);
  } else if (summary.whole().data.core > 0) {
    kinds.add(PredictionKind::streams);
  }
  summary.interval = interval_of(kinds, model);
  if (summary.is_lower_bound() ||
      std::ranges::count(summary.warnings, DiagnosticKind::unknown_count, &Diagnostic::kind) != 0) {
    summary.interval.high = std::numeric_limits<decltype(summary.interval.high)>::infinity();
  }
}

}  // namespace takt
