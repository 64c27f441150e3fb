#include "report/text_report.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "report/instruction_table.h"
#include "report/levels_report.h"
#include "report/nest_text.h"
#include "report/simulation_text.h"
#include "report/wording/diagnostics.h"
#include "report/wording/explanation.h"
#include "report/wording/interval.h"
#include "report/wording/levels.h"
#include "report/wording/nest.h"
#include "report/wording/phrases.h"
#include "support/text.h"

namespace takt {
namespace {

using Align = TextTable::Align;

constexpr std::size_t line_width = 100;
constexpr double least_speedup_shown = 1.05;
constexpr double least_side_gain = 1.15;  // From lifting a limit that is not the bottleneck.

// The words of a sentence. A short remark in brackets counts as one.
std::vector<std::string_view> unbreakable_pieces(std::string_view text) {
  constexpr std::size_t longest_remark = 24;
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t close = text.starts_with('(') ? text.find(')') : 0;
    const std::size_t end =
        std::min(text.find(' ', close <= longest_remark ? close : 0), text.size());
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

// Breaks a sentence between words. `label` starts it, and its further lines are indented.
std::string paragraph(std::string_view label, Tint tint, std::string_view sentence,
                      Palette palette) {
  constexpr std::string_view new_line = "\n    ";
  std::string out = palette(tint, label);
  std::size_t column = label.size();
  const std::string text = printable(sentence);
  for (const std::string_view piece : unbreakable_pieces(text)) {
    const std::size_t width = text_width(piece);
    if (column > label.size() && column + 1 + width > line_width) {
      out += new_line;
      column = new_line.size() - 1;
    } else if (column != 0) {
      out += ' ';
      ++column;
    }
    out += piece;
    column += width;
  }
  return out + '\n';
}

std::string headline(const RegionSummary& summary, const Cpu& cpu, Palette palette) {
  const std::string title = region_title(summary);
  std::string range;
  const std::optional<PathRange>& paths = summary.paths;
  if (paths && paths->most_cycles > least_speedup_shown * paths->fewest_cycles) {
    range = fmt::format(" ({:.2f} to {:.2f} by path)", paths->fewest_cycles, paths->most_cycles);
  }
  return fmt::format(
      "{}{}{}   {}   {}{}{}{}\n", printable(region_place(summary)), title.empty() ? "" : "  ",
      palette(Tint::strong, printable(title)), printable(cpu.name),
      palette(Tint::strong, fmt::format("{:.2f} {}", summary.cycles(), cycles_unit(summary))),
      summary.is_lower_bound() ? palette(Tint::caution, " + calls") : "", range,
      summary.levels && !summary.levels->place.is_l1() ? ", with " + place_text(*summary.levels)
                                                       : "");
}

std::string paths_text(const PathRange& paths) {
  std::string text = path_text(paths.choices);
  if (paths.count > 1) {
    const std::string least = fmt::format("{:.2f}", paths.fewest_cycles);
    const std::string most = fmt::format("{:.2f}", paths.most_cycles);
    text += fmt::format("{}{} {} paths take {} cycles, with no misprediction",
                        text.empty() ? "" : "; ", paths.more ? "the likeliest" : "its", paths.count,
                        least == most ? most : least + " to " + most);
  }
  if (paths.with_calls != 0) {
    text += fmt::format("{}left out for making calls: {}", text.empty() ? "" : "; ",
                        counted(paths.with_calls, "path"));
  }
  return text;
}

Remark nest_remark(const RegionSummary& summary) {
  const NestTime& nest = *summary.nest;
  const std::string formula = formula_text(nest);
  std::string text = formula.empty() ? "" : fmt::format("{} near these trips; ", formula);
  text += "bound by " + limit_text(summary.nest_limit);
  if (nest.branch_cycles >= 0.005) {
    text += fmt::format("; mispredictions add {}", counted(nest.branch_cycles, "cycle"));
  }
  if (nest.follows_counter) text += "; branches on counters go as the code has them";
  return {.kind = Remark::Kind::nest, .label = "in all", .text = text};
}

// What the figure rests on, and what it leaves out.
void add_condition_remarks(const RegionSummary& summary, std::vector<Remark>& remarks) {
  if (const std::optional<Levels>& levels = summary.levels) {
    remarks.push_back(
        {.label = place_text(*levels),
         .text = fmt::format("{}, {}", levels_text(*levels), levels_remark(*levels))});
  }
  if (summary.paths) remarks.push_back({.label = "path", .text = paths_text(*summary.paths)});
  if (summary.unpredictable_cycles) {
    const std::size_t count = summary.data_branches.size();
    remarks.push_back(
        {.label = "branches",
         .text = fmt::format("{} on loaded data, and {} taken as {}; as coin flips, {:.2f} cycles",
                             count == 1 ? "1 depends" : fmt::format("{} depend", count),
                             count == 1 ? "is" : "are",
                             summary.has_profiled_branches ? "in the profile" : "predicted",
                             *summary.unpredictable_cycles)});
  }
  if (!summary.omitted_calls.empty()) {
    remarks.push_back({.kind = Remark::Kind::doubt,
                       .label = "lower bound",
                       .text = "it leaves out " + omitted_text(summary.omitted_calls)});
  }
  remarks.push_back(
      {.kind = Remark::Kind::doubt, .label = "9 times in 10", .text = interval_text(summary)});
}

std::string answer_text(const RegionSummary& summary, const std::vector<Remark>& remarks,
                        const Cpu& cpu, Palette palette) {
  std::string out = headline(summary, cpu, palette);
  for (const Remark& remark : remarks) {
    const Tint tint = remark.kind == Remark::Kind::advice ? Tint::good : Tint::strong;
    out += remark.label.empty() ? paragraph("", Tint::plain, remark.text, palette)
                                : paragraph(remark.label + ':', tint, remark.text, palette);
    if (remark.kind == Remark::Kind::nest) out += nest_tree_text(*summary.nest, palette);
  }
  return out + warnings_text(sentences(summary.warnings), palette);
}

std::string bar(double fraction) {
  constexpr int cells = 24;
  constexpr std::array<std::string_view, 8> eighths{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const long length = std::max(1L, std::lround(std::min(fraction, 1.0) * cells * 8));
  std::string out;
  for (long cell = 0; cell < length / 8; ++cell) out += "█";
  return out.append(eighths[length % 8]);
}

std::string bounds_text(const Explanation& explanation, Palette palette) {
  const Prediction& prediction = explanation.summary.prediction;
  TextTable table({{}, {"", Align::right}, {}});
  for (const auto& [name, cycles, binds] : bound_bars(explanation)) {
    table.add(name).add(fmt::format("{:.2f}", cycles));
    table.add(bar(cycles / prediction.cycles), binds ? Tint::bad : Tint::faint).end_row();
  }
  const std::string work = work_text(explanation);
  return table.text(palette) + (work.empty() ? "" : "  " + palette(Tint::faint, work) + '\n');
}

std::string sources_text(std::span<const SourceText> sources, Palette palette) {
  TextTable table({{}, {}});
  for (const SourceText& source : sources) {
    table.add(short_place(source.place), Tint::faint).add(source.text).end_row();
  }
  return table.text(palette);
}

}  // namespace

std::string_view cycles_unit(const RegionSummary& summary) {
  return summary.kind == Region::Kind::whole && summary.nest ? "cycles/call" : "cycles/iteration";
}

std::string times_text(double speedup) {
  return fmt::format("{:.{}f}x", speedup, speedup < 1.95 ? 2 : 1);
}

Remark what_if_remark(const Explanation& explanation, const WhatIf& what_if) {
  return {
      .kind = Remark::Kind::what_if,
      .text = fmt::format("without {}: {:.2f} ({}), {} faster", lifted_text(explanation, what_if),
                          what_if.cycles, next_limit_text(what_if), times_text(what_if.speedup)),
      .speedup = what_if.speedup};
}

std::vector<Remark> remarks_of(const Explanation& explanation) {
  std::vector<Remark> remarks{{.kind = Remark::Kind::cause, .text = cause_text(explanation)}};
  const RegionSummary& summary = explanation.summary;
  if (summary.nest) {
    remarks[0].text = fmt::format("its own instructions alone take {:.2f}, {}",
                                  summary.prediction.cycles, remarks[0].text);
    remarks.insert(remarks.begin(), nest_remark(summary));
  }
  for (const WhatIf& what_if : explanation.what_ifs) {
    const WhatIf& first = explanation.what_ifs.front();
    const bool adds_little =
        &what_if != &first && (what_if.cycles == first.cycles || what_if.speedup < least_side_gain);
    if (what_if.speedup < least_speedup_shown || adds_little) continue;
    remarks.push_back(what_if_remark(explanation, what_if));
  }
  for (const Advice& advice : explanation.advice) {
    remarks.push_back(
        {Remark::Kind::advice, "advice",
         fmt::format("{} {} {:.2f} cycles, {} faster.", advice_text(explanation, advice),
                     advice.at_most ? "At best" : "That gives", advice.cycles,
                     times_text(advice.speedup)),
         advice.speedup, advice.instructions});
  }
  add_condition_remarks(summary, remarks);
  if (!explanation.data.reuse.empty())
    remarks.push_back({.label = "reuse", .text = reuse_text(explanation.data)});
  return remarks;
}

std::vector<Remark> remarks_of(const RegionSummary& summary) {
  std::vector<Remark> remarks;
  if (summary.nest) remarks.push_back(nest_remark(summary));
  add_condition_remarks(summary, remarks);
  return remarks;
}

std::vector<BoundBar> bound_bars(const Explanation& explanation) {
  const Prediction& prediction = explanation.summary.prediction;
  std::vector<BoundBar> bars;
  if (!explanation.bounds.empty() &&
      explanation.bounds.front().limit.kind != prediction.bottleneck) {
    bars.push_back({limit_text(explanation.summary.limit), prediction.cycles, true});
  }
  for (const NamedBound& bound : explanation.bounds) {
    bars.push_back(
        {limit_text(bound.limit), bound.cycles, bound.limit.kind == prediction.bottleneck});
  }
  return bars;
}

std::string work_text(const Explanation& explanation) {
  if (explanation.bytes == 0) return {};
  return fmt::format("an iteration moves {} through its main array: {:#.3g} cycles/byte",
                     counted(explanation.bytes, "byte"),
                     explanation.summary.cycles() / static_cast<double>(explanation.bytes));
}

std::string editor_text(const Explanation& explanation) {
  const RegionSummary& summary = explanation.summary;
  const SourceLine place =
      summary.source.line != 0 ? summary.source : SourceLine{summary.file, summary.line};
  const std::string title = region_title(summary);
  std::string out;
  for (const Remark& remark : remarks_of(explanation)) {
    if (remark.kind != Remark::Kind::advice) continue;
    out += printable(fmt::format("{}:{}: warning: {} takes {:.2f} {}. {}", place.file,
                                 std::max(place.line, 1U), title.empty() ? "this code" : title,
                                 summary.cycles(), cycles_unit(summary), remark.text));
    out += '\n';
  }
  return out;
}

std::string outer_nest_text(const RegionSummary& summary, const Cpu& cpu, Palette palette) {
  return answer_text(summary, remarks_of(summary), cpu, palette);
}

std::string region_text(const Explanation& explanation, const Cpu& cpu,
                        std::span<const SourceText> sources, const TextStyle& style) {
  const Palette palette = style.palette;
  std::string out = answer_text(explanation.summary, remarks_of(explanation), cpu, palette);
  const auto add = [&](const std::string& section) {
    if (!section.empty()) out.append("\n").append(section);
  };
  add(transfers_text(explanation.summary.whole(), palette));
  add(bounds_text(explanation, palette));
  append_instructions(out += '\n', explanation, style);
  add(chains_text(explanation, palette));
  add(sources_text(sources, palette));
  add(timeline_text(explanation, cpu));
  if (explanation.statistics) add(statistics_text(*explanation.statistics));
  return out;
}

std::string warnings_text(std::span<const std::string> warnings, Palette palette) {
  std::string out;
  for (const std::string& warning : warnings) {
    out += paragraph("warning:", Tint::caution, warning, palette);
  }
  return out;
}

void add_placed_warnings(const RegionSummary& summary, std::vector<std::string>& warnings) {
  for (const std::string& warning : sentences(summary.warnings)) {
    warnings.push_back(fmt::format("{}: {}", region_place(summary), warning));
  }
}

bool is_in_input(const SourceLine& source, const RegionSummary& summary) {
  return source.line != 0 && summary.line != 0 &&
         short_place(source) == short_place({summary.file, source.line});
}

}  // namespace takt
