#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "report/audit_report.h"
#include "report/page.h"
#include "report/wording/diagnostics.h"
#include "report/wording/phrases.h"
#include "support/text.h"

namespace takt {
namespace {

struct ModeWords {
  std::string_view name;
  std::string_view unit;
};

ModeWords mode_words(BenchMode mode) {
  switch (mode) {
    case BenchMode::latency: return {"latency", "cycles from an input to the result"};
    case BenchMode::inverse_throughput:
      return {"inverse throughput", "cycles/instruction, when they are independent"};
    case BenchMode::uops: break;
  }
  return {"uops", "uops/instruction"};
}

std::string benchmark_name(const BenchResult& result) {
  return fmt::format("{}{}{}", result.opcode(), result.config.empty() ? "" : " ", result.config);
}

// The first, with the others on demand. Each is added to the words that find the entry.
Json benchmarks_cell(std::span<const BenchResult* const> results, PageEntry& entry) {
  std::vector<std::string> names(results.size());
  std::ranges::transform(results, names.begin(), [](auto* one) { return benchmark_name(*one); });
  entry.words += ' ' + join(names, " ");
  return {{"text", names.front()}, {"more", std::span(names).subspan(1)}};
}

void add_measured_rows(Json& rows, const Audit& audit, const Audit::Row& row, PageEntry& entry) {
  std::vector<const BenchResult*> results;
  results.reserve(row.entries.size());
  for (const std::size_t index : row.entries) results.push_back(audit.entries[index].result);
  const Tint tint = row.unstable ? Tint::caution : row.disagrees ? Tint::bad : Tint::good;
  const std::string_view verdict = row.unstable    ? "unstable"
                                   : row.disagrees ? "disagrees"
                                                   : "agrees";
  bool is_first = true;
  for (std::size_t key = 0; key < audit.keys.size(); ++key) {
    const bool is_last = key + 1 == audit.keys.size();
    if (row.most[key] == 0 && row.expected[key] == 0 && !(is_first && is_last)) continue;
    Json cells{"",
               "",
               audit.keys.size() > 1 ? audit.keys[key] : "",
               page_cell(fmt::format("{:.2f}", row.compared[key]), tint),
               fmt::format("{:.2f}", row.expected[key]),
               row.most[key] - row.least[key] >= 0.01
                   ? fmt::format("{:.2f} to {:.2f}", row.least[key], row.most[key])
                   : "",
               "",
               ""};
    if (std::exchange(is_first, false)) {
      cells[0] = benchmarks_cell(results, entry);
      cells[1] = page_cell(results.front()->instructions.front(), Tint::faint);
      cells[6] = page_cell(verdict, tint);
      cells[7] = row.cluster == Clustering::noise ? "none" : std::to_string(row.cluster);
    }
    rows.push_back(std::move(cells));
  }
}

Json model_table(const Audit::Class& timing) {
  std::vector<std::string> pressure;
  pressure.reserve(timing.pressure.size());
  for (const auto& [port, cycles] : timing.pressure) {
    pressure.push_back(fmt::format("{} {:.2f}", port, cycles));
  }
  Json rows = Json::array();
  const auto add = [&](std::string_view name, const std::string& value) {
    rows.push_back(Json::array({page_cell(name, Tint::faint), value}));
  };
  add("uops", std::to_string(timing.slots));
  add("latency", counted(timing.latency, "cycle"));
  add("reciprocal throughput",
      fmt::format("{:.2f} cycles/instruction", timing.reciprocal_throughput));
  add("ports that it can use", timing.uops);
  add("ideal pressure, in busy cycles of each port", join(pressure, ", "));
  add("source of these figures", timing.source);
  return page_table("What the model says of this class", {"", ""}, std::move(rows));
}

// `worst` speaks for the class, with either its stable rows or its unstable ones.
PageEntry class_entry(const Audit& audit, const Audit::Class& timing, const Audit::Row& worst) {
  const ModeWords mode = mode_words(audit.mode);
  std::size_t key = 0;
  const auto gap = [&](std::size_t at) {
    return std::abs(worst.compared[at] - worst.expected[at]);
  };
  for (std::size_t other = 1; other < audit.keys.size(); ++other) {
    if (gap(other) > gap(key)) key = other;
  }
  const std::string measured = fmt::format("{:.2f}", worst.compared[key]);
  const std::string expected = fmt::format("{:.2f}", worst.expected[key]);
  const std::string verdict = worst.unstable ? "unstable" : "disagrees";
  PageEntry entry{.name = benchmark_name(*audit.entries[worst.entries.front()].result),
                  .where = fmt::format("{}, {}", mode.name, audit.cpu),
                  .words = timing.name,
                  .cells = {measured, expected, verdict},
                  .tint = worst.unstable ? Tint::caution : Tint::bad};
  Json rows = Json::array();
  for (const Audit::Row& row : timing.rows) {
    if (row.unstable == worst.unstable) add_measured_rows(rows, audit, row, entry);
  }
  const Json table = page_table(
      fmt::format("Measurements, in {}", mode.unit),
      {"opcode and config", "as run", "of", ">measured", ">model", ">range", "verdict", ">cluster"},
      std::move(rows));
  entry.detail = json_text(
      {{"figure", measured},
       {"unit", audit.mode == BenchMode::uops ? "uops" : "cycles"},
       {"tint", tint_name(entry.tint)},
       {"title", entry.name},
       {"where", {entry.where, "class " + timing.name}},
       {"cause", worst.unstable
                     ? "its runs gave different results, so it is not compared with the model"
                     : fmt::format("{} is measured as {}, where the model has {}",
                                   audit.keys.size() > 1 ? "the count of " + audit.keys[key]
                                                         : fmt::format("its {}", mode.name),
                                   measured, expected)},
       {"tables", {table, model_table(timing)}}});
  return entry;
}

void add_failures(PageWriter& page, const Audits& audits) {
  std::map<std::string, std::vector<const BenchResult*>> by_error;
  for (const BenchResult* result : audits.failed) {
    by_error[result->error.empty() ? "no value was recorded" : result->error].push_back(result);
  }
  for (const auto& [error, results] : by_error) {
    const std::string count = counted(static_cast<double>(results.size()), "benchmark");
    PageEntry entry{.name = std::string(trim(error)), .where = count, .cells = {"", "", "failed"}};
    Json rows = Json::array();
    for (const BenchResult* result : results) {
      entry.words += ' ' + benchmark_name(*result);
      rows.push_back(
          Json::array({benchmark_name(*result), mode_words(result->mode).name, result->cpu}));
    }
    const Json table =
        page_table("Benchmarks", {"opcode and config", "mode", "CPU"}, std::move(rows));
    entry.detail = json_text(
        {{"title", count + " failed"}, {"cause", entry.name}, {"tables", Json::array({table})}});
    page.add(entry);
  }
}

PageHead audit_head(const Audits& audits) {
  using enum PageColumn::Style;
  PageHead head{
      .title = "audit",
      .about = "where measured instructions disagree with the model, the worst first",
      .noun = "class",
      .columns = {{"measured", main}, {"model", number}, {"verdict"}},
      .warnings = sentences(audits.warnings),
      .terms = {
          {"class", "Opcodes that the model times alike. The list names each by its worst."},
          {"config",
           "The operands or values of a benchmark. \"source1->result1\" is the latency from the "
           "first input to the first result."},
          {"as run", "The instruction and its operands, in LLVM's names."},
          {"measured",
           "In cycles or uops: the mean of a row's results; for inverse throughput, the least."},
          {"disagrees",
           "Further from the model than the tolerance: by default, the larger of 0.1 and 3%. What "
           "agrees is "
           "counted, and not listed. takt calibrate corrects a model."},
          {"cluster", "Results that lie close together. One with too few like it is in none."},
          {"unstable", "Runs of one benchmark fell in different clusters: measure it again."},
          {"failed", "The benchmark could not be made or run, and so has no result."}}};
  for (const Audit& audit : audits.audits) {
    const ModeWords mode = mode_words(audit.mode);
    head.summary.push_back(fmt::format("{} on {}, against {}: {}.", mode.name, audit.cpu,
                                       audit.model, audit_verdicts(audit)));
  }
  if (!audits.failed.empty()) {
    head.summary.push_back(counted(static_cast<double>(audits.failed.size()), "benchmark") +
                           " failed.");
  }
  return head;
}

}  // namespace

void write_audit_page(const std::string& path, const Audits& audits, bool only_unstable) {
  PageWriter page(path);
  for (const Audit& audit : audits.audits) {
    std::set<const Audit::Class*> seen;
    for (const auto& [timing, row] : audit.findings()) {
      if (!only_unstable && seen.insert(timing).second) page.add(class_entry(audit, *timing, *row));
    }
  }
  for (const Audit& audit : audits.audits) {
    for (const Audit::Class& timing : audit.classes) {
      const auto row = std::ranges::find_if(timing.rows, &Audit::Row::unstable);
      if (row != timing.rows.end()) page.add(class_entry(audit, timing, *row));
    }
  }
  if (!only_unstable) add_failures(page, audits);
  page.finish(audit_head(audits));
}

}  // namespace takt
