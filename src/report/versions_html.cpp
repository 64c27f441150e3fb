#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "report/html_report.h"
#include "report/versions_report.h"
#include "report/versions_words.h"
#include "report/wording/diagnostics.h"
#include "report/wording/phrases.h"
#include "session/loop_explainer.h"
#include "support/progress.h"

namespace takt {
namespace {

Json cases_table(const TreeChange& change) {
  const auto row_json = [](const TreeChange::Case& one) {
    const std::string when = case_text(one);
    return Json::array({when.empty() ? "always" : when, item_cycles(one.cycles[0]),
                        item_cycles(one.cycles[1]), fmt::format("{:+.1f}%", one.percent())});
  };
  return page_table("The whole function, in each case", {"case", ">before", ">after", ">change"},
                    json_list(change.cases, row_json), "In cycles. " + function_unit_text());
}

class VersionsPage {
 public:
  VersionsPage(const std::string& path, const session::Comparison& versions,
               const VersionsReport& report)
      : report_(report),
        page_(path),
        explainers_{session::LoopExplainer(versions.before),
                    session::LoopExplainer(versions.after)} {}

  void write() {
    std::vector<std::size_t> changed;
    std::vector<std::size_t> same;
    for (std::size_t index = 0; index < report_.pairs.size(); ++index) {
      (report_.pairs[index].change.verdict == Verdict::same ? same : changed).push_back(index);
    }
    std::ranges::stable_sort(changed, {}, [&](std::size_t index) {
      const VersionPair& pair = report_.pairs[index];
      return std::tuple(pair.change.verdict != Verdict::depends,
                        pair.change.verdict == Verdict::faster,
                        -std::abs(pair.change.percent) * pair.share.value_or(1));
    });
    for (const std::size_t index : changed) add_pair(report_.pairs[index]);
    for (const std::size_t loop : report_.only_after) add_unpaired(1, loop);
    for (const std::size_t loop : report_.only_before) add_unpaired(0, loop);
    for (const std::size_t index : same) add_pair(report_.pairs[index]);
    page_.finish(head());
  }

 private:
  const VersionLoop& loop_of(std::size_t version, std::size_t index) const {
    return (version == 0 ? report_.before : report_.after).loops[index];
  }

  bool is_in_full() const {
    constexpr std::size_t most_in_full = 500;
    return report_.all || entries_ < most_in_full;
  }

  Json side(std::size_t version, std::size_t index) {
    const VersionLoop& loop = loop_of(version, index);
    session::LoopExplainer& explainer = explainers_.at(version);
    if (!is_in_full()) return region_detail({.summary = loop.summary}, explainer.cpu(), {});
    const RegionResult result = explainer.explain(loop, page_parts());
    return region_detail(result.explanation, explainer.cpu(), result.sources);
  }

  void add(PageEntry entry, Json detail) {
    if (!is_in_full()) {
      detail["command"] = Json::array(
          {"Only the first entries are explained in full. For all, run takt again with", "--all"});
    }
    entry.key.clear();  // The list is flat, and the two versions' addresses mean different things.
    entry.parent.clear();
    entry.detail = json_text(detail);
    page_.add(entry);
    ++entries_;
    progress_.advance();
  }

  void add_pair(const VersionPair& pair) {
    const VersionLoop& before = loop_of(0, pair.before);
    const VersionLoop& after = loop_of(1, pair.after);
    const Verdict verdict = pair.change.verdict;
    const std::string change = change_text(pair);
    PageEntry entry = named_entry(after.summary);
    if (pair.functions) entry.name = pair.functions->names[1];
    entry.words += ' ' + before.summary.name + ' ' + change;
    entry.tint = tint_of(verdict);
    // As far as its first figure or word: "+50.0%", "depends".
    const std::string brief = change.substr(0, change.find_first_of(",:"));
    entry.cells = {pair_cycles(report_, pair, 0), pair_cycles(report_, pair, 1), brief};

    Json detail{
        {"figure", brief},
        {"tint", tint_name(entry.tint)},
        {"unit", report_.fails(pair) ? "fails the gate" : ""},
        {"title", pair_title(report_, pair)},
        {"where", Json::array({entry.where})},
        {"cause", fmt::format("from {} to {} cycles; {}", entry.cells[0], entry.cells[1], change)},
        {"notes", notes_of(pair)},
        {"warnings", sentences(report_.doubts(pair))}};
    Json sides = Json::array();
    sides.push_back(Json::array({side(0, pair.before), side(1, pair.after)}));
    if (pair.functions) {
      constexpr std::size_t most_sides = 8;
      for (const LoopPair& other : pair.functions->loops) {
        if (other.before == pair.before && other.after == pair.after) continue;
        if (sides.size() == most_sides) break;
        sides.push_back(Json::array({side(0, other.before), side(1, other.after)}));
      }
      const TreeChange& whole = pair.functions->change;
      if (!whole.cases.empty()) detail["tables"] = Json::array({cases_table(whole)});
    }
    detail["sides"] = std::move(sides);
    add(std::move(entry), std::move(detail));
  }

  Json notes_of(const VersionPair& pair) const {
    const VersionLoop& before = loop_of(0, pair.before);
    const VersionLoop& after = loop_of(1, pair.after);
    Json notes = Json::array();
    const auto note = [&](std::string_view label, const std::string& text) {
      if (!text.empty()) notes.push_back(Json::array({label, text}));
    };
    note("", condition_text(report_, pair));
    if (pair.change.basis == Change::Basis::byte) {
      note("for each byte", fmt::format("{:#.3g} → {:#.3g} cycles, which is what is compared",
                                        before.cycles_per_byte(), after.cycles_per_byte()));
    } else if (pair.change.basis == Change::Basis::count) {
      note("counter step", fmt::format("{} → {}; the change is per count", before.counter_step,
                                       after.counter_step));
    }
    if (std::abs(pair.change.layout_percent) >= 0.05) {
      note("by layout",
           fmt::format("{:+.1f}%, which is never a regression", pair.change.layout_percent));
    }
    note("measured", measured_cell(before, after, pair.change));
    if (pair.share) note("share", fmt::format("{:.1f}% of the profile", 100 * *pair.share));
    if (pair.functions) note("", "below are the loops that do most of its work");
    return notes;
  }

  void add_unpaired(std::size_t version, std::size_t index) {
    const RegionSummary& summary = loop_of(version, index).summary;
    PageEntry entry = named_entry(summary);
    entry.cells = {"", "", version == 0 ? "gone" : "new"};
    entry.cells[version] = cycles_cell(summary);
    entry.words += ' ' + entry.cells[2];
    Json sides = Json::array({nullptr, nullptr});
    sides[version] = side(version, index);
    Json detail{
        {"title", entry.name},
        {"cause", fmt::format("this loop is only in {}",
                              version_label(version == 0 ? report_.before : report_.after))},
        {"sides", Json::array({std::move(sides)})}};
    add(std::move(entry), std::move(detail));
  }

  PageHead head() const {
    using enum PageColumn::Style;
    PageHead head{
        .title = from_to(report_.before.name, report_.after.name),
        .about = "on " + from_to(report_.before.cpu, report_.after.cpu),
        .noun = "code",
        .columns = {{"before", number}, {"after", number}, {"change", main}},
        .summary = {versions_headline(report_) + '.'},
        .warnings = sentences(report_.warnings),
        .terms = {{"before, after", "A loop's are cycles/iteration. " + function_unit_text()},
                  {"depends", "Slower under some conditions, and faster under others."}},
        .versions = {"Before: " + version_label(report_.before),
                     "After: " + version_label(report_.after)}};
    if (report_.regressions() > 0)
      head.summary.push_back("The gate fails: " + failure_of(report_) + '.');
    for (const Unrunnable& use : report_.unrunnable)
      head.summary.push_back(unrunnable_text(report_, use));
    if (!report_.unmatched.empty()) head.summary.push_back(unmatched_text(report_));
    if (report_.skipped > 0) {
      head.summary.push_back(
          fmt::format("--all also lists the {}.",
                      counted(static_cast<double>(report_.skipped), "unchanged loop")));
    }
    return head;
  }

  const VersionsReport& report_;
  PageWriter page_;
  std::array<session::LoopExplainer, 2> explainers_;
  std::size_t entries_ = 0;
  Progress progress_{"entries of the page",
                     report_.pairs.size() + report_.only_before.size() + report_.only_after.size()};
};

}  // namespace

void write_versions_page(const std::string& path, const session::Comparison& versions,
                         const VersionsReport& report) {
  VersionsPage(path, versions, report).write();
}

}  // namespace takt
