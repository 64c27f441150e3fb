#include "session/comparison.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "input/source.h"
#include "isa/diagnostic_kind.h"
#include "session/function_comparison.h"
#include "session/profile_file.h"
#include "support/file.h"
#include "support/text.h"

namespace takt::session {
namespace {

// A profile's conditions are of one version, and would make the two do different work.
Request for_one_version(Request request, const Request& other, Survey& survey) {
  request.prediction.profile.reset();
  request.input.options.on_function = std::bind_front(&Survey::add, &survey);
  if (!takes_compiler_flags(request.input.path) && takes_compiler_flags(other.input.path)) {
    request.input.options.compiler_flags.clear();
  }
  return request;
}

Version named_version(const InputRequest& request, const InputRequest& other) {
  const std::vector<std::string>& flags = request.options.compiler_flags;
  return {.name = display_name(request.path),
          .flags = flags == other.options.compiler_flags ? "" : join(flags, " ")};
}

bool has_region(const Session& session, Region::Kind kind) {
  for (std::size_t index = 0; index < session.input().region_count(); ++index) {
    if (session.input().region_kind(index) == kind) return true;
  }
  return false;
}

LoopIndices loops_in_no_pair(const VersionsReport& report, std::size_t count,
                             std::size_t LoopPair::* side) {
  std::vector<bool> paired(count);
  for (const VersionPair& pair : report.pairs) {
    paired[pair.*side] = true;
    if (!pair.functions) continue;
    for (const LoopPair& loops : pair.functions->loops) paired[loops.*side] = true;
  }
  LoopIndices rest;
  for (std::size_t index = 0; index < count; ++index) {
    if (!paired[index]) rest.push_back(index);
  }
  return rest;
}

void list_unpaired(VersionsReport& report) {
  report.only_before = loops_in_no_pair(report, report.before.loops.size(), &LoopPair::before);
  report.only_after = loops_in_no_pair(report, report.after.loops.size(), &LoopPair::after);
}

void add_unrunnable(const RegionSummary& summary, VersionsReport& report) {
  for (const Diagnostic& warning : summary.warnings) {
    if (warning.kind != DiagnosticKind::missing_feature) continue;
    report.unrunnable.push_back({summary.name, summary.source, warning.instructions.at(0).text,
                                 std::get<std::string>(warning.facts.at(0))});
  }
}

// What the user marked or chose is compared as it is, iteration by iteration.
void compare_regions(const Session& before, const Session& after, int jobs,
                     VersionsReport& report) {
  for (const auto& [session, version] :
       {std::pair(&before, &report.before), {&after, &report.after}}) {
    LoopIndices all(session->input().region_count());
    std::iota(all.begin(), all.end(), 0);
    predict_regions(*session, all, jobs, report.nests, *version);
  }
  for (const LoopPair& pair : pair_regions(report.before.loops, report.after.loops)) {
    const VersionLoop& old_loop = report.before.loops[pair.before];
    const VersionLoop& new_loop = report.after.loops[pair.after];
    report.pairs.push_back({pair, change_between(old_loop, new_loop)});
    if (!old_loop.summary.lacks_feature) add_unrunnable(new_loop.summary, report);
  }
  list_unpaired(report);
  for (const std::size_t index : report.only_after) {
    add_unrunnable(report.after.loops[index].summary, report);
    if (!report.only_before.empty())
      report.unmatched.push_back(report.after.loops[index].summary.name);
  }
}

}  // namespace

Comparison::Comparison(const Request& old_request, const Request& new_request)
    : before(for_one_version(old_request, new_request, surveys_[0])),
      after(for_one_version(new_request, old_request, surveys_[1])),
      unpredicted_before_(named_version(old_request.input, new_request.input)),
      unpredicted_after_(named_version(new_request.input, old_request.input)),
      selection_(new_request.input.options),
      profile_(new_request.prediction.profile) {
  if (profile_ && module_of(*profile_, after.input()) == nullptr)
    required_module(*profile_, before.input());
}

VersionsReport Comparison::compare(std::optional<double> fail_above, bool all, NestDetail nests) {
  VersionsReport report{.before = unpredicted_before_,
                        .after = unpredicted_after_,
                        .fail_above = fail_above,
                        .all = all,
                        .nests = nests};
  report.before.cpu = before.cpu().name;
  report.after.cpu = after.cpu().name;
  for (const Diagnostics& more : {before.warnings(), after.warnings()}) {
    for (const Diagnostic& warning : more) {
      if (std::ranges::count(report.warnings, warning) == 0) report.warnings.push_back(warning);
    }
  }
  const auto either_has = [&](Region::Kind kind) {
    return has_region(before, kind) || has_region(after, kind);
  };
  if (!selection_.address.empty() || !selection_.lines.empty() ||
      either_has(Region::Kind::marked) ||
      (selection_.function.empty() && !either_has(Region::Kind::loop))) {
    compare_regions(before, after, selection_.jobs, report);
  } else {
    compare_functions(Contents(before, surveys_[0].take(), selection_, profile_.get()),
                      Contents(after, surveys_[1].take(), selection_, profile_.get()), selection_,
                      report);
    list_unpaired(report);
  }
  before.input().require_unchanged();
  after.input().require_unchanged();
  return report;
}

}  // namespace takt::session
