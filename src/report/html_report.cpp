#include "report/html_report.h"

#include <algorithm>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "report/levels_report.h"
#include "report/nest_text.h"
#include "report/page_code.h"
#include "report/text_report.h"
#include "report/wording/diagnostics.h"
#include "report/wording/explanation.h"
#include "report/wording/levels.h"
#include "report/wording/phrases.h"

namespace takt {
namespace {

std::string page_key(Nest nest, std::size_t module) {
  const CodeAddress& entry = nest.entry;
  return fmt::format("{}{}.{}.{}.{:x}", nest.is_loop ? "" : "f", module, entry.image, entry.section,
                     entry.address);
}

// Empty if the name says it all. Past this length nobody reads on.
std::string whole_name(const RegionSummary& summary) {
  constexpr std::size_t longest = 1000;
  return summary.name.starts_with(summary.function) ? "" : summary.function.substr(0, longest);
}

Json change_json(const Remark& remark, const RegionSummary& summary) {
  const bool is_own = summary.nest && remark.kind == Remark::Kind::what_if;
  Json json = Json::object();
  json["advice"] = remark.kind == Remark::Kind::advice;
  json["gain"] = times_text(remark.speedup);
  json["text"] = (is_own ? "its own instructions alone, " : "") + remark.text;
  json["instructions"] = remark.instructions;
  return json;
}

// Advice comes first. Where no gain is large enough for the text report, the best small one shows.
Json changes_json(const Explanation& explanation, std::span<const Remark> remarks) {
  Json changes = Json::array();
  for (const Remark::Kind kind : {Remark::Kind::advice, Remark::Kind::what_if}) {
    for (const Remark& remark : remarks) {
      if (remark.kind == kind) changes.push_back(change_json(remark, explanation.summary));
    }
  }
  const auto best = std::ranges::max_element(explanation.what_ifs, {}, &WhatIf::speedup);
  if (changes.empty() && times_text(best->speedup) != times_text(1)) {
    changes.push_back(change_json(what_if_remark(explanation, *best), explanation.summary));
  }
  return changes;
}

Json bar_cell(double share, Tint tint = Tint::plain) {
  Json cell = page_cell("", tint);
  cell["bar"] = rounded(share);
  return cell;
}

Json bounds_table(const Explanation& explanation) {
  const RegionSummary& summary = explanation.summary;
  std::vector<BoundBar> bars = bound_bars(explanation);
  double cycles = summary.prediction.cycles;
  if (summary.nest && summary.nest->parts.size() == 1 && summary.nest->branch_cycles > cycles) {
    cycles = summary.nest->branch_cycles;
    for (BoundBar& bar : bars) bar.binds = false;
    bars.insert(bars.begin(), {"mispredictions", cycles, true});
  }
  const auto row_json = [&](const BoundBar& bar) {
    const Tint tint = bar.binds ? Tint::strong : Tint::plain;
    return Json::array({page_cell(bar.name, tint),
                        page_cell(fmt::format("{:.2f}", bar.cycles), tint),
                        bar_cell(bar.cycles / cycles, bar.binds ? Tint::bad : Tint::plain)});
  };
  return page_table(
      explanation.summary.nest ? "Cycles that its own code needs" : "Cycles that each part needs",
      {"", ">", ""}, json_list(bars, row_json));
}

Json nest_table(const NestTime& nest, std::size_t module) {
  const auto row_json = [&](const NestRow& row) {
    Json name{{"text", row.name}, {"name", true}, {"depth", row.depth}};
    const TracePart& part = nest.parts[row.part];
    name["link"] = page_key({part.entry, part.kind == TracePart::Kind::loop}, module);
    return Json::array({std::move(name), fmt::format("{:.2f}", row.cycles),
                        fmt::format("{:.2f}", row.own), page_cell(row.count, Tint::faint),
                        bar_cell(row.own / nest.cycles())});
  };
  // Many small callees would push the instructions out of sight.
  constexpr std::size_t always_shown = 6;
  std::vector<NestRow> rows = nest_rows(nest);
  const auto is_small = [&](const NestRow& row) { return row.cycles < 0.01 * nest.cycles(); };
  const std::size_t small = rows.size() > always_shown ? std::erase_if(rows, is_small) : 0;
  return page_table(
      "Where its cycles go", {"loop or callee", ">cycles", ">own", "runs", "own share"},
      json_list(rows, row_json),
      small == 0
          ? ""
          : fmt::format("And {} of less than 1%.", counted(static_cast<double>(small), "part")));
}

Json transfers_table(std::span<const TransferTerm> terms) {
  const auto row_json = [](const TransferTerm& term) {
    return Json::array(
        {term.name, fmt::format("{:.2f}", term.cycles), page_cell(term.remark, Tint::faint)});
  };
  return page_table("Cycles of the core and of each transfer", {"", ">", ""},
                    json_list(terms, row_json));
}

// Points within a level run are left out, but for its ends.
Json sizes_json(const DataDetails& data) {
  Json points = Json::array();
  for (std::size_t i = 0; i < data.curve.size(); ++i) {
    const auto& [bytes, cycles] = data.curve[i];
    const bool is_inside = i > 0 && i + 1 < data.curve.size();
    if (is_inside && data.curve[i - 1].cycles == cycles && data.curve[i + 1].cycles == cycles)
      continue;
    points.push_back(Json::array(
        {bytes, rounded(cycles),
         fmt::format("{}: {:.2f} cycles", size_text(static_cast<double>(bytes)), cycles)}));
  }
  Json caches = Json::array();
  for (const MemoryLevel level : std::span(memory_levels).first(3)) {
    if (data.cache_bytes[level] != 0) {
      caches.push_back(Json::array({level_name(level), data.cache_bytes[level]}));
    }
  }
  return {{"points", std::move(points)}, {"caches", std::move(caches)}};
}

// Null for a loop without floating-point work.
Json roofline_plot_json(const Roofline& roofline, const Levels& levels) {
  if (roofline.core_flops_per_cycle <= 0) return nullptr;
  Json roofs = Json::array();
  for (const MemoryLevel level : memory_levels) {
    const auto& [bytes, bandwidth] = roofline.links[level];
    if (bytes <= 0 || bandwidth <= 0) continue;
    const double intensity = roofline.flops / bytes;
    const double rate = roofline.flops / levels.cycles[level];
    roofs.push_back(
        {{"name", level_name(level)},
         {"bandwidth", bandwidth},
         {"intensity", intensity},
         {"rate", rate},
         {"tip",
          fmt::format("data in {}: {:.3g} flops/cycle at {:.3g} flops/byte; {:.3g} bytes/cycle",
                      level_name(level), rate, intensity, bandwidth)}});
  }
  return json_if(
      !roofs.empty(),
      Json{{"ceiling", roofline.core_flops_per_cycle},
           {"levels", roofs},
           {"note", fmt::format("An iteration does {}. A point is the loop with its data "
                                "at a level, and a slope is that level's bandwidth.",
                                counted(roofline.flops, "flop"))}});
}

// Of a nest, the cause is that of the whole, and that of its own instructions becomes a note.
void add_remarks(Json& detail, std::span<const Remark> remarks, const RegionSummary& summary) {
  const Remark::Kind lead = summary.nest ? Remark::Kind::nest : Remark::Kind::cause;
  detail["cause"] = "bound by " + limit_text(summary.whole_limit());
  for (const Remark& remark : remarks) {
    if (remark.kind == Remark::Kind::advice || remark.kind == Remark::Kind::what_if) continue;
    if (remark.kind == lead) {
      detail["cause"] = remark.label.empty() ? remark.text : remark.label + ": " + remark.text;
    } else {
      const bool is_folded = remark.kind == Remark::Kind::note;
      detail[is_folded ? "conditions" : "notes"].push_back(
          Json::array({remark.label, remark.text}));
    }
  }
}

void add_tables(Json& detail, const RegionSummary& summary, std::size_t module) {
  Json tables = Json::array();
  if (summary.nest && summary.nest->parts.size() > 1)
    tables.push_back(nest_table(*summary.nest, module));
  if (const auto terms = transfer_terms(summary.whole()); !terms.empty()) {
    tables.push_back(transfers_table(terms));
  }
  if (!tables.empty()) detail["tables"] = std::move(tables);
}

PageEntry listed_entry(const RegionSummary& summary, bool is_timed) {
  PageEntry entry = named_entry(summary);
  entry.cells = {std::to_string(summary.instruction_count), "", "", ""};
  if (!is_timed) return entry;
  entry.weight = summary.cycles();
  entry.interest = summary.has_inner_loops ? 0 : entry.weight;
  const std::string_view mark = summary.is_lower_bound()   ? "≥"
                                : summary.warnings.empty() ? ""
                                                           : "≈";
  entry.cells[1] = fmt::format("{}{:.2f}", mark, summary.cycles());
  entry.cells[2] = limit_text(summary.whole_limit());
  return entry;
}

std::string option_that_opens(const RegionSummary& summary) {
  const bool has_address = summary.line == 0 && summary.member().empty();
  return has_address ? fmt::format("--address {:x}", summary.address) : "--all";
}

}  // namespace

PageEntry named_entry(const RegionSummary& summary, std::size_t module) {
  std::string where = short_place(summary.source);
  if (where.empty()) {
    where = summary.line != 0 ? short_place({summary.file, summary.line})
                              : fmt::format("{}{}{:#x}", summary.member(),
                                            summary.member().empty() ? "" : ":", summary.address);
  }
  const std::string& name = summary.name.empty() ? summary.function : summary.name;
  return {.key = page_key({summary.entry, summary.kind != Region::Kind::whole}, module),
          .parent = summary.outer_loop ? page_key({*summary.outer_loop}, module) : "",
          .name = name.empty() ? region_place(summary) : name,
          .where = std::move(where),
          .code = fmt::format("{:x}", summary.opcodes),
          .whole = whole_name(summary),
          .words = summary.label == summary.function ? "" : summary.label,
          .low = summary.lowest_address,
          .end = summary.end_address};
}

Json named_detail(const RegionSummary& summary) {
  constexpr std::size_t most_members = 20;
  Json detail = Json::object();
  detail.get_ref<Json::object_t&>().reserve(most_members);
  const std::string title = region_title(summary);
  detail["title"] = title.empty() ? region_place(summary) : title;
  detail["whole"] = whole_name(summary);
  detail["where"] = Json::array({region_place(summary), short_place(summary.source)});
  if (!summary.warnings.empty()) detail["warnings"] = sentences(summary.warnings);
  return detail;
}

Json region_detail(const Explanation& explanation, const Cpu& cpu,
                   std::span<const SourceText> sources, std::size_t module) {
  const RegionSummary& summary = explanation.summary;
  Json detail = named_detail(summary);
  detail["figure"] = fmt::format("{:.2f}", summary.cycles());
  detail["unit"] =
      fmt::format("{}{}", cycles_unit(summary), summary.is_lower_bound() ? " + calls" : "");
  const std::vector<Remark> remarks =
      explanation.instructions.empty() ? remarks_of(summary) : remarks_of(explanation);
  add_remarks(detail, remarks, summary);
  add_tables(detail, summary, module);
  if (explanation.instructions.empty()) return detail;

  detail["where"].push_back(work_text(explanation));
  detail["code"] = page_code(explanation, sources);
  if (!explanation.what_ifs.empty()) detail["changes"] = changes_json(explanation, remarks);
  if (summary.has_inner_loops) return detail;
  detail["bounds"] = bounds_table(explanation);
  // The plots are of its own instructions, and would not agree with the figures of its callees.
  const bool stands_alone = !summary.nest || summary.nest->parts.size() == 1;
  if (stands_alone && !explanation.data.curve.empty())
    detail["sizes"] = sizes_json(explanation.data);
  if (stands_alone && summary.levels) {
    detail["roofline"] = roofline_plot_json(explanation.data.roofline, *summary.levels);
  }
  detail["timeline"] = page_timeline(explanation, cpu);
  return detail;
}

PageEntry region_entry(const Explanation& explanation, const Cpu& cpu,
                       std::span<const SourceText> sources) {
  const RegionSummary& summary = explanation.summary;
  PageEntry entry = listed_entry(summary, true);
  if (!explanation.advice.empty()) {
    const Advice& best = explanation.advice.front();
    entry.cells.back() = (best.at_most ? "≤" : "") + times_text(best.speedup);
  }
  Json detail = region_detail(explanation, cpu, sources);
  if (std::ranges::count(summary.omitted_calls, OmittedCall::Reason::has_loops,
                         &OmittedCall::reason) != 0) {
    detail["command"] =
        Json::array({"This input is large, so callees that loop are left out. To "
                     "count them, run takt again with",
                     option_that_opens(summary)});
  }
  entry.detail = json_text(detail);
  return entry;
}

PageEntry brief_entry(const RegionSummary& summary) {
  PageEntry entry = listed_entry(summary, !summary.has_inner_loops);
  entry.option = option_that_opens(summary);
  return entry;
}

std::string in_full_text(std::size_t count) {
  return fmt::format("; the {} in bold are explained in full", count);
}

PageHead regions_head(const std::string& title, std::size_t count, const Cpu& cpu, Engine engine) {
  using enum PageColumn::Style;
  return {.title = title,
          .about = fmt::format("{} on {}, {}", counted(static_cast<double>(count), "loop"),
                               cpu.name, engine == Engine::simulate ? "simulated" : "from bounds"),
          .columns = {{"instr.", number}, {"cycles", main}, {"bound by"}, {"advice", gain}},
          .sort = "-cycles",
          .terms = {{"≥", "A lower bound: the time of some callee is left out."},
                    {"≈", "The loop has warnings."},
                    {"advice", "How much faster the best advice makes the loop."}}};
}

}  // namespace takt
