#include "cli/analysis.h"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <utility>

#include <fmt/core.h>

#include "cli/command.h"
#include "isa/diagnostic_kind.h"
#include "report/dot_report.h"
#include "report/html_report.h"
#include "report/json_report.h"
#include "report/overview_text.h"
#include "report/wording/diagnostics.h"
#include "session/slowest_nests.h"
#include "support/file.h"
#include "support/progress.h"

namespace takt::cli {
namespace {

using session::Parts;
using session::Session;

// From this many regions on, their reports end with a table of them all.
constexpr std::size_t least_regions_recapped = 3;

// With more loops than this, a page explains only the slowest in full.
constexpr std::size_t most_loops_in_full = 1000;

struct RenderedRegion {
  std::string text;
  RegionSummary summary;
  RegionResult::Role role = RegionResult::Role::region;
};

Parts with_outer_nests(Parts parts) {
  parts.outer_nests = true;
  return parts;
}

// One pass over the regions, which shows its progress and gathers what to warn of at its end.
struct RegionPass {
  explicit RegionPass(const Session& opened, bool outer_nests = false)
      : session(opened),
        diagnostics(session.input().warnings()),
        warnings(sentences(diagnostics)),
        progress("loops", session.count(outer_nests)) {
    for (const session::Worker& worker : session.workers()) {
      const std::string& cpu = worker.cpu().name;
      for (const Diagnostic& diagnostic : worker.cpu().warnings) {
        const std::string warning = sentence(diagnostics.emplace_back(diagnostic));
        const bool anonymous = session.workers().size() > 1 && !warning.starts_with(cpu);
        warnings.push_back(anonymous ? fmt::format("{}: {}", cpu, warning) : warning);
      }
    }
  }

  template <typename Render, typename Consume>
  void analyze(const Parts& parts, Render render, Consume consume) {
    run([&] { session.analyze(parts, render, counted(consume)); });
  }

  template <typename Consume>
  void analyze_variants(Consume consume) {
    run([&] { session.analyze_variants(counted(consume)); });
  }

  void print(std::string_view text) {
    progress.erase();
    write_output(text);
  }

  template <typename Consume>
  auto counted(Consume& consume) {
    return [&](auto&& result) {
      progress.advance();
      consume(std::forward<decltype(result)>(result));
    };
  }

  template <typename Work>
  void run(const Work& work) {
    if (session.input().region_count() > 1) defer_interrupts();
    stopped = !run_until_interrupted(work);
    if (stopped)
      warnings.push_back(
          sentence(diagnostics.emplace_back(Diagnostic{DiagnosticKind::interrupted})));
    progress.erase();
  }

  const Session& session;
  Diagnostics diagnostics;  // Those of no region.
  std::vector<std::string> warnings;
  Progress progress;
  bool stopped = false;
};

void print_warnings(const RegionPass& pass, Palette palette) {
  if (!pass.warnings.empty()) write_output('\n' + warnings_text(pass.warnings, palette));
}

Parts ranking_parts(const Session& session) {
  Parts parts = Parts::summary();
  if (session.input().region_count() > Ranking::default_rows) parts.nests = NestDetail::ranked;
  return parts;
}

// What a page of a large input has for every loop. Its slowest then get all the parts.
Parts quick_page_parts(const Session& session) {
  Parts parts = Parts::summary(Detail::named);
  parts.nests = ranking_parts(session).nests;
  parts.only_figures = true;
  parts.only = session.by_function();
  return parts;
}

RegionSummary take_summary(std::size_t /*index*/, RegionResult& result) {
  return std::move(result.explanation.summary);
}

// Also after Ctrl-C, as these are few.
void complete_rows(Ranking& ranking, const Session& session) {
  Parts parts = ranking_parts(session);
  parts.only = ranking.slowest();
  parts.interruptible = false;
  if (parts.only.empty()) return;
  std::size_t rank = 0;
  session.analyze(parts, take_summary,
                  [&](RegionSummary&& summary) { ranking.replace(rank++, std::move(summary)); });
}

// False if there is no profile, or none of these loops has samples.
bool add_sampled_loops(Ranking& ranking, RegionPass& pass) {
  Parts parts = Parts::summary();
  parts.only = pass.session.sampled_loops();
  if (parts.only.empty()) return false;
  pass.progress.restart("loops", parts.only.size());
  pass.analyze(parts, take_summary, [&](RegionSummary&& summary) {
    const double share = pass.session.own_share(summary.entry);
    ranking.add(std::move(summary), share);
  });
  return true;
}

void print_table(Ranking& ranking, const RegionPass& pass, Palette palette) {
  write_output(ranking.table(pass.session.cpu().name, palette));
  write_output('\n' + ranking.footer(palette) + warnings_text(pass.warnings, palette));
}

// Prints the regions as they come, and gathers the warnings of all for the end.
template <typename ToJson>
void stream_json(const Session& session, const Parts& parts, ToJson to_json) {
  RegionPass pass(session, true);
  RegionsJson document(session.cpu(), session.engine());
  pass.analyze(
      with_outer_nests(parts),
      [&](std::size_t, RegionResult& result) {
        return RenderedRegion{to_json(result), std::move(result.explanation.summary), result.role};
      },
      [&](const RenderedRegion& region) {
        pass.print(document.add(region.text, region.role));
        if (region.role != RegionResult::Role::region) return;
        add_placed_warnings(region.summary, pass.warnings);
      });
  write_output(document.finish(pass.warnings, pass.diagnostics, pass.stopped));
}

// For a format that has no room for warnings, which go to the standard error.
template <typename ToText>
void print_each(const Session& session, const Parts& parts, ToText to_text) {
  const auto render = [&](std::size_t index, RegionResult& result) {
    return RenderedRegion{to_text(result.explanation, index),
                          std::move(result.explanation.summary)};
  };
  RegionPass pass(session);
  pass.analyze(parts, render, [&](const RenderedRegion& region) {
    pass.print(region.text);
    add_placed_warnings(region.summary, pass.warnings);
  });
  std::ranges::for_each(pass.warnings, warn);
}

}  // namespace

void Analysis::print_explanations() const {
  const auto render = [&](std::size_t index, RegionResult& result) {
    // An outermost loop's tree shows those within it.
    if (result.role == RegionResult::Role::outer_loop) return RenderedRegion{.role = result.role};
    std::string text =
        result.role == RegionResult::Role::region
            ? region_text(result.explanation, session.cpu(), result.sources, style)
            : outer_nest_text(result.explanation.summary, session.cpu(), style.palette);
    if (index != 0) text.insert(0, "\n\n");
    return RenderedRegion{std::move(text), std::move(result.explanation.summary), result.role};
  };
  Ranking ranking(Ranking::default_rows);
  RegionPass pass(session, true);
  pass.analyze(with_outer_nests(parts), render, [&](RenderedRegion&& region) {
    pass.print(region.text);
    if (region.role != RegionResult::Role::region) return;
    const double share = session.own_share(region.summary.entry);
    ranking.add(std::move(region.summary), share);
  });
  if (session.input().region_count() >= least_regions_recapped) {
    write_output("\n\n" + ranking.table(session.cpu().name, style.palette));
  }
  print_warnings(pass, style.palette);
}

void Analysis::print_ranking(std::size_t most) const {
  Ranking ranking(most);
  RegionPass pass(session);
  if (add_sampled_loops(ranking, pass)) return print_table(ranking, pass, style.palette);
  Parts parts = ranking_parts(session);
  // Where few of many loops get a row, only those need more than their cycles.
  const bool sifts =
      parts.nests == NestDetail::ranked && most != 0 && session.count(false) > 4 * most;
  std::atomic<double> least_cycles = 0;
  if (sifts) {
    parts.listing = Detail::bare;
    parts.only_figures = true;
    parts.least_cycles = &least_cycles;
  }
  pass.analyze(parts, take_summary, [&](RegionSummary&& summary) {
    ranking.add(std::move(summary));
    least_cycles = ranking.least_cycles();
  });
  if (sifts) complete_rows(ranking, session);
  print_table(ranking, pass, style.palette);
}

void Analysis::print_json() const {
  stream_json(session, parts, [&](const RegionResult& result) {
    return region_json(result.explanation, session.cpu(), result.sources);
  });
}

void Analysis::print_summary_json() const {
  stream_json(session, Parts::summary(),
              [](const RegionResult& result) { return summary_json(result.explanation.summary); });
}

void Analysis::print_dot() const {
  write_output(dot_head);
  print_each(session, {.explanation = ExplainOptions{.what_ifs = false, .graph = true}},
             region_dot);
  write_output(dot_tail);
}

void Analysis::print_for_editors() const {
  print_each(session, parts,
             [](const Explanation& explanation, std::size_t) { return editor_text(explanation); });
}

void Analysis::write_page(const PageRequest& request) const {
  struct Rendered {
    std::size_t index = 0;
    PageEntry entry;
    RegionSummary summary;
  };
  const bool is_large = !request.all && session.count(true) > most_loops_in_full;
  const auto render = [&](std::size_t index, RegionResult& result) {
    Explanation& explanation = result.explanation;
    return Rendered{index,
                    explanation.instructions.empty()
                        ? brief_entry(explanation.summary)
                        : region_entry(explanation, session.cpu(), result.sources),
                    std::move(explanation.summary)};
  };

  PageWriter page(request.path);
  Ranking ranking(request.ranked.value_or(1));
  session::SlowestNests slowest;
  RegionPass pass(session, true);
  pass.analyze(is_large ? quick_page_parts(session) : page_parts(), render, [&](Rendered&& one) {
    page.replace(one.index, one.entry);
    slowest.add(one.index, one.summary, session.own_share(one.summary.entry));
    if (one.index < session.count(false)) ranking.add(std::move(one.summary));
  });
  PageHead head = regions_head(request.title, session.count(true), session.cpu(), session.engine());
  if (is_large && !pass.stopped) {
    Parts second = page_parts();
    second.nests = NestDetail::ranked_cases;  // So that the list has one kind of figure.
    second.only = slowest.indices();
    pass.progress.restart("loops in full", second.only.size());
    pass.analyze(second, render, [&](Rendered&& one) { page.replace(one.index, one.entry); });
    head.about += in_full_text(second.only.size());
  }
  head.warnings = pass.warnings;
  page.finish(head);
  if (!request.ranked) return;
  // The quick pass has predicted just what the table does.
  if (!pass.stopped && !(is_large && session.sampled_loops().empty()))
    return print_ranking(*request.ranked);
  if (is_large) complete_rows(ranking, session);
  print_table(ranking, pass, style.palette);
}

void Analysis::print_comparison() const {
  std::vector<std::vector<Variant>> regions;
  RegionPass pass(session);
  pass.analyze_variants(
      [&](std::vector<Variant>&& variants) { regions.push_back(std::move(variants)); });
  if (!regions.empty()) write_output(comparison_text(regions, style.palette));
  print_warnings(pass, style.palette);
}

void Analysis::print_comparison_json() const {
  std::vector<std::string> cpus;
  for (const session::Worker& worker : session.workers()) cpus.push_back(worker.cpu().name);
  RegionsJson document(cpus);
  RegionPass pass(session);
  pass.analyze_variants([&](const std::vector<Variant>& variants) {
    pass.print(document.add(comparison_json(variants)));
    std::ranges::move(comparison_warnings(variants), std::back_inserter(pass.warnings));
  });
  write_output(document.finish(pass.warnings, pass.diagnostics, pass.stopped));
}

}  // namespace takt::cli
