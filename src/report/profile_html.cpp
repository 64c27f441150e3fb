#include <algorithm>
#include <filesystem>
#include <span>
#include <utility>

#include <fmt/core.h>

#include "report/html_report.h"
#include "report/profile_report.h"
#include "report/wording/diagnostics.h"
#include "report/wording/explanation.h"
#include "support/text.h"

namespace takt {
namespace {

PageEntry profiled_names(const ProfiledRegion& region) {
  RegionSummary summary = region.explanation.summary;
  summary.entry = region.key.entry;
  summary.kind = region.key.is_loop ? Region::Kind::loop : Region::Kind::whole;
  PageEntry entry = named_entry(summary, region.module);
  const std::string module = std::filesystem::path(summary.file).filename().string();
  if (summary.source.line == 0) entry.where = module;
  entry.words += ' ' + module;
  return entry;
}

Json observations_json(const ProfiledRegion& region, const std::string& gain) {
  Json facts = Json::array();
  const auto add = [&](std::string_view name, const std::string& value, Tint tint = Tint::plain) {
    if (!value.empty()) facts.push_back(Json::array({name, value, tint_name(tint)}));
  };
  add("share of the time", share_text(region.weight.share));
  add("in its own code", share_text(region.weight.own_share));
  if (region.trips) add("trips", three_digits(*region.trips));
  if (region.observed) add("cycles observed", three_digits(*region.observed));
  if (region.is_predicted) add("cycles predicted", three_digits(region.cycles()));
  add("unexplained", gap_text(region), Tint::caution);
  add("gain for the program", gain, Tint::good);
  return facts;
}

// The cause of a single path knows nothing of mispredictions, nor of how the real paths mix.
void lead_with_observed_cause(const ProfiledRegion& region, Json& detail) {
  detail["conditions"].push_back(Json::array({"one path alone", cause_text(region.explanation)}));
  if (region.explanation.summary.nest) detail["notes"].erase(0);  // It says the same.
  detail["cause"] = "limited by " + limited_text(region);
  if (region.limited_by == LimitedBy::branches && region.mispredicted > 0) {
    detail["code"]["culprit"] =
        Json::array({region.worst_branch, "mispredicted " + share_text(region.mispredicted)});
  }
}

PageEntry profiled_entry(const ProfileResult& result, std::size_t index) {
  const ProfiledRegion& region = result.regions[index];
  const auto best = std::ranges::find(result.advice, index, &ProgramAdvice::region);
  const std::string gain =
      best == result.advice.end() ? "" : gain_text(*best, region.explanation.advice[best->advice]);
  PageEntry entry = profiled_names(region);
  entry.cells = {share_text(region.weight.share),
                 share_text(region.weight.own_share),
                 region.observed ? three_digits(*region.observed) : "",
                 region.is_predicted ? three_digits(region.cycles()) : "",
                 std::string(region.is_predicted ? name_of(region.limited_by) : ""),
                 gain};
  entry.interest = region.weight.own_share;
  const bool is_explained = region.is_predicted && region.is_detailed;
  Json detail = is_explained ? region_detail(region.explanation, result.cpu, region.surroundings,
                                             region.module)
                             : named_detail(region.explanation.summary);
  if (region.is_predicted) detail["figure"] = three_digits(region.cycles());
  if (region.is_predicted && !is_explained) detail["cause"] = "limited by " + limited_text(region);
  if (is_explained && region.limited_by != LimitedBy::core)
    lead_with_observed_cause(region, detail);
  detail["facts"] = observations_json(region, gain);
  entry.detail = json_text(detail);
  return entry;
}

Json program_advice_table(const ProfileResult& result) {
  constexpr std::size_t most = 10;
  const auto row_json = [&](const ProgramAdvice& ranked) {
    const ProfiledRegion& region = result.regions[ranked.region];
    const Advice& advice = region.explanation.advice[ranked.advice];
    const PageEntry entry = profiled_names(region);
    return Json::array({page_cell(gain_text(ranked, advice), Tint::good),
                        Json{{"text", entry.name}, {"name", true}, {"link", entry.key}},
                        program_advice_text(region.explanation, advice)});
  };
  const auto best = std::span(result.advice).first(std::min(most, result.advice.size()));
  return page_table("Advice, by its gain for the whole program", {">gain", "in", "change"},
                    json_list(best, row_json));
}

}  // namespace

void write_profile_page(const std::string& path, const ProfileResult& result,
                        const std::string& title) {
  using enum PageColumn::Style;
  PageWriter page(path);
  for (std::size_t index = 0; index < result.regions.size(); ++index) {
    page.add(profiled_entry(result, index));
  }
  PageHead head{
      .title = title,
      .about = profile_headline(result),
      .columns = {{"share", main},
                  {"own", number},
                  {"observed", number},
                  {"predicted", number},
                  {"limit"},
                  {"gain", gain}},
      .sort = "-share",
      .warnings = sentences(result.warnings),
      .terms = {
          {"share", "The part of the samples in a loop or function, its inner loops and callees."},
          {"own", "The same without those."},
          {"observed", "Real cycles for an iteration or a call, where a count could be had."},
          {"predicted", "Cycles under the observed conditions. It never uses the observed time."},
          {"gain", "How much faster the best advice for it makes the whole program."}}};
  std::string totals = totals_text(result, result.regions.size());
  std::ranges::replace(totals, '\n', ' ');
  head.summary.emplace_back(trim(totals));
  if (!result.advice.empty()) head.tables.push_back(program_advice_table(result));
  page.finish(head);
}

}  // namespace takt
