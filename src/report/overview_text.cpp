#include "report/overview_text.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "report/profile_report.h"
#include "report/text_report.h"
#include "report/wording/diagnostics.h"
#include "report/wording/explanation.h"
#include "report/wording/interval.h"
#include "report/wording/phrases.h"
#include "support/text.h"

namespace takt {
namespace {

constexpr auto right_aligned = TextTable::Align::right;

std::string two_decimals(double value) { return fmt::format("{:.2f}", value); }

bool has_other_warnings(const RegionSummary& summary) {
  return std::ssize(summary.warnings) >
         summary.has_call + summary.has_placeholder + summary.lacks_feature;
}

std::string row_remarks(const RegionSummary& summary) {
  std::vector<std::string> remarks;
  if (summary.paths && summary.paths->count > 1) {
    const std::string least = short_number(summary.paths->fewest_cycles);
    const std::string most = short_number(summary.paths->most_cycles);
    if (least != most) remarks.push_back(fmt::format("paths: {} to {}", least, most));
  }
  if (summary.nest && summary.nest->parts.size() > 1) {
    remarks.push_back("own: " + short_number(summary.prediction.cycles));
  }
  if (summary.has_call) remarks.emplace_back("calls");
  if (summary.has_placeholder) remarks.emplace_back("placeholder");
  if (summary.lacks_feature) remarks.emplace_back("cannot run");
  if (has_other_warnings(summary)) remarks.emplace_back("warnings");
  return join(remarks, ", ");
}

bool same_answer(const Variant& a, const Variant& b) {
  const auto figures = [](const RegionSummary& summary) {
    const Bounds& bounds = summary.whole().bounds;
    return std::tuple(summary.cycles(), limit_text(summary.whole_limit()), bounds.frontend,
                      bounds.issue);
  };
  return a.cpu == b.cpu && figures(a.summary) == figures(b.summary);
}

void add_variant_cells(TextTable& table, const Variant& first, const Variant& last, bool best) {
  const Prediction& prediction = first.summary.whole();
  std::string offsets = first.alignment ? std::to_string(*first.alignment) : "";
  if (last.alignment != first.alignment) offsets += fmt::format("-{}", *last.alignment);
  table.add(first.cpu).add(offsets);
  table.add(two_decimals(prediction.cycles), best ? Tint::good : Tint::strong);
  table.add(limit_text(first.summary.whole_limit()));
  const Bounds& bounds = prediction.bounds;
  for (const double cycles :
       {bounds.dependence, bounds.ports, bounds.memory, bounds.issue, bounds.frontend}) {
    table.add(two_decimals(cycles), cycles < bounds.cycles() ? Tint::faint : Tint::plain);
  }
  table.add(row_remarks(first.summary), Tint::caution).end_row();
}

}  // namespace

// Templates give names that fill a screen, and their ends tell loops apart.
std::string row_name(const RegionSummary& summary) {
  constexpr std::size_t longest = 54;
  constexpr std::size_t tail = 16;
  std::string name = summary.name.empty() ? summary.function : summary.name;
  if (name.empty()) name = region_place(summary);
  if (name.size() <= longest) return name;
  const auto character_start = [&](std::size_t at) {
    while (at > 0 && (name[at] & 0xc0) == 0x80) --at;
    return at;
  };
  return name.substr(0, character_start(longest - tail - 1)) + "…" +
         name.substr(character_start(name.size() - tail));
}

void Ranking::add(RegionSummary summary, double share) {
  if (share > 0 || summary.cycles() >= least_cycles_) {
    entries_.push_back({count_, std::move(summary), share});
  }
  ++count_;
  if (most_ != 0 && entries_.size() > most_ + most_ / 8) keep_slowest();
}

void Ranking::keep_slowest() {
  std::ranges::sort(entries_, {}, [](const Entry& entry) {
    return std::tuple(-entry.share, -entry.summary.cycles(), entry.order);
  });
  if (most_ == 0 || entries_.size() <= most_) return;
  entries_.resize(most_);
  least_cycles_ = entries_.back().summary.cycles();
}

std::vector<std::size_t> Ranking::slowest() {
  keep_slowest();
  std::vector<std::size_t> places;
  places.reserve(entries_.size());
  for (const Entry& entry : entries_) places.push_back(entry.order);
  return places;
}

std::string Ranking::table(const std::string& cpu, Palette palette) {
  keep_slowest();
  // Of a compiled source file, the source column has the line.
  const bool has_lines = std::ranges::all_of(entries_, [](const Entry& entry) {
    return entry.summary.line != 0 && !is_in_input(entry.summary.source, entry.summary);
  });
  TextTable table({{"own share", right_aligned},
                   {"cycles", right_aligned},
                   {"bound by"},
                   {"instructions", right_aligned},
                   {has_lines ? "line" : "address", right_aligned},
                   {"loop"},
                   {"member"},
                   {"source"},
                   {"9 in 10"},
                   {}});
  for (const auto& [order, summary, share] : entries_) {
    table.add(share > 0 ? share_text(share) : "", Tint::strong);
    const bool mispredicts = summary.nest && 2 * summary.nest->branch_cycles > summary.cycles();
    table.add(two_decimals(summary.cycles()), Tint::strong);
    table.add(mispredicts ? "mispredictions" : limit_text(summary.whole_limit()));
    table.add(std::to_string(summary.instruction_count));
    table.add(has_lines ? std::to_string(summary.line) : fmt::format("{:x}", summary.address));
    table.add(row_name(summary)).add(summary.member());
    table.add(short_place(summary.source), Tint::faint);
    table.add(brief_interval_text(summary), Tint::faint);
    table.add(row_remarks(summary), Tint::caution).end_row();
  }
  const bool is_profiled = !entries_.empty() && entries_.front().share > 0;
  const std::string which =
      fmt::format("the {} {}", is_profiled ? "hottest" : "slowest",
                  entries_.size() == count_ ? "first" : std::to_string(entries_.size()));
  return fmt::format("{} on {}, {}, in cycles/iteration\n\n{}",
                     palette(Tint::strong, counted(count_, "loop")), printable(cpu), which,
                     table.text(palette));
}

std::string Ranking::footer(Palette palette) const {
  std::string out = "Open a loop with --function NAME";
  if (!entries_.empty()) {
    const RegionSummary& slowest = entries_.front().summary;
    if (slowest.line == 0 && slowest.member().empty()) {
      out += fmt::format(" or its address, as in --address {:x}", slowest.address);
    } else if (slowest.kind == Region::Kind::loop && !slowest.function.empty()) {
      out += " or --address NAME+OFFSET";
    } else {
      out += " or --lines FIRST-LAST";
    }
  }
  out += entries_.size() < count_ ? ".\n--top 0 lists every loop, and --all explains each.\n"
                                  : ", or all of them with --all.\n";
  std::vector<std::string> warnings;
  const auto note = [&](auto holds, std::string_view what) {
    const auto count = std::ranges::count_if(entries_, holds, &Entry::summary);
    if (count == 0) return;
    warnings.push_back(fmt::format("in {} of {}{} loops, {}", count,
                                   entries_.size() < count_ ? "these " : "", entries_.size(),
                                   what));
  };
  note(&RegionSummary::has_call, "a callee is unseen or loops, and its time is not counted here");
  note(&RegionSummary::has_placeholder, "a placeholder stands in for the timing of an instruction");
  note(&RegionSummary::lacks_feature, "an instruction needs an extension that the CPU lacks");
  note(has_other_warnings, "there are other warnings: open the loop to see them");
  return out + warnings_text(warnings, palette);
}

std::vector<std::string> comparison_warnings(std::span<const Variant> variants) {
  std::set<std::string> cpus;
  std::map<std::string, std::vector<std::string>> cpus_by_warning;
  for (const Variant& variant : variants) {
    if (!cpus.insert(variant.cpu).second) continue;
    for (const std::string& warning : sentences(variant.summary.warnings)) {
      cpus_by_warning[warning].push_back(variant.cpu);
    }
  }
  std::vector<std::string> warnings;
  for (const auto& [warning, names] : cpus_by_warning) {
    const bool plain =
        names.size() == cpus.size() || warning.find(names.front()) != std::string::npos;
    warnings.push_back(fmt::format("{}: {}{}", region_place(variants.front().summary), warning,
                                   plain ? "" : fmt::format(" (on {})", listed(names))));
  }
  return warnings;
}

std::string comparison_text(std::span<const std::vector<Variant>> regions, Palette palette) {
  TextTable table({{"loop"},
                   {"cpu"},
                   {"offset", right_aligned},
                   {"cycles", right_aligned},
                   {"bound by"},
                   {"dependence", right_aligned},
                   {"ports", right_aligned},
                   {"memory", right_aligned},
                   {"issue", right_aligned},
                   {"frontend", right_aligned},
                   {}});
  std::string warnings;
  for (const std::vector<Variant>& variants : regions) {
    warnings += warnings_text(comparison_warnings(variants), palette);
    const auto cycles = [](const Variant& variant) { return variant.summary.cycles(); };
    const double fewest = cycles(*std::ranges::min_element(variants, {}, cycles));
    for (auto first = variants.begin(); first != variants.end();) {
      const auto end = std::find_if_not(first + 1, variants.end(), [&](const Variant& other) {
        return first->alignment && same_answer(*first, other);
      });
      table.add(first == variants.begin() ? row_name(first->summary) : "");
      add_variant_cells(table, *first, *(end - 1), cycles(*first) == fewest);
      first = end;
    }
  }
  return table.text(palette, "") + (warnings.empty() ? "" : '\n' + warnings);
}

}  // namespace takt
