#include <memory>
#include <numeric>
#include <string_view>

#include "cli/analysis.h"
#include "cli/commands.h"
#include "cli/shared_options.h"
#include "explain/alignment.h"
#include "report/overview_text.h"
#include "support/error.h"
#include "support/file.h"
#include "support/heap.h"
#include "support/text.h"

namespace takt::cli {
namespace {

// With more loops than this, a table is more use than a report of each.
constexpr std::size_t most_loops_explained = 24;

std::vector<int> parse_alignments(const std::string& typed) {
  std::vector<int> offsets;
  if (typed == "all") {
    offsets.resize(alignment_period);
    std::iota(offsets.begin(), offsets.end(), 0);
  } else if (!typed.empty()) {
    for (const std::string_view part : split(typed, ',')) {
      const auto offset = parse_integer(trim(part));
      if (!offset || *offset < 0 || *offset >= alignment_period) {
        fail_usage("--align takes all, or offsets from 0 to {}, not '{}'", alignment_period - 1,
                   part);
      }
      offsets.push_back(static_cast<int>(*offset));
    }
  }
  return offsets;
}

class AnalyzeCommand : public Command {
 public:
  Options options() override {
    Options options{file_option(
        FileUse::input,
        {"FILE", &path_, "Assembly, a binary, or C or C++ source; - is the standard input"})};
    prediction_.add_to(options);
    input_.add_to(options);
    options.insert(
        options.end(),
        {prediction_.profile_option(),
         {"--align", &align_, "Start each loop N bytes past a 64-byte boundary", "N|all"},
         {"--json", &json_, "Print JSON"},
         {"--dot", &dot_, "Print the dependence graph, for Graphviz"},
         {"--editor", &editor_, "Print only the advice, as FILE:LINE: warnings"},
         file_option(FileUse::page, {"--html", &html_, "Also write a self-contained page", "OUT"}),
         {"--source", &source_folders_, "Show source text from files in this folder", "DIR"},
         {"--all", &all_, "Explain every loop, however many there are"},
         {"--all-ports", &all_ports_, "Give every port a column, not just the busiest"},
         {"--summary", &summary_, "Give only the answer for each loop"},
         {"--top", &top_, "List the N slowest loops; 0 is all (default: 30)", "N"},
         {"--timeline", &timeline_, "Show each instruction's way through the pipeline"},
         {"--timeline-iterations", &timeline_iterations_, "0 is no limit (default: 10)", "N"},
         {"--timeline-cycles", &timeline_cycles_, "0 is no limit (default: 80)", "N"},
         {"--stats", &statistics_, "Show stalls and the use of the core's buffers"},
         colour_option(colour_),
         jobs_option(input_.selection.jobs)});
    return options;
  }

  int run() override {
    check_usage();
    session::Request request{input_.request(path_, after_dashes), prediction_.request(),
                             several(prediction_.choice.cpu), parse_alignments(align_)};
    request.input.source_folders = source_folders_;
    const auto& session = make_until_exit<session::Session>(request);
    // Each step over one long region makes lists of megabytes, and frees them.
    if (session.input().region_count() == 1) reuse_large_blocks();
    const Analysis analysis{
        session, parts(), {{wants_colour(colour_)}, all_ports_, session.threads_of_a_region()}};
    if (editor_) {
      analysis.print_for_editors();
      return 0;
    }
    if (compares()) {
      json_ ? analysis.print_comparison_json() : analysis.print_comparison();
      return 0;
    }
    const std::optional<std::size_t> ranked = html_ == "-" ? std::nullopt : table_rows(session);
    if (!html_.empty()) {
      analysis.write_page({html_, path_.empty() ? "hex" : display_name(path_), all_, ranked});
      if (ranked || html_ == "-" || interrupted()) return 0;
    }
    ranked ? analysis.print_ranking(*ranked) : print(analysis);
    return 0;
  }

 private:
  static bool several(const std::string& list) {
    return list == "all" || list.find(',') != std::string::npos;
  }
  bool compares() const { return several(prediction_.choice.cpu) || several(align_); }
  bool wants_timeline() const { return timeline_ || timeline_iterations_ || timeline_cycles_; }
  bool wants_simulation() const { return wants_timeline() || statistics_; }
  bool wants_table() const { return summary_ || top_; }

  void check_usage() const {
    if (json_ + dot_ + (html_ == "-") > 1) fail_usage("choose one of --json, --dot and --html -");
    if (editor_ &&
        (json_ || dot_ || !html_.empty() || wants_table() || wants_simulation() || compares())) {
      fail_usage("--editor prints only the advice, for one CPU: leave out the other formats");
    }
    if (compares() && (dot_ || !html_.empty() || wants_simulation() || top_)) {
      fail_usage(
          "several CPUs or alignments give one table, as text or --json: choose one of each "
          "for --dot, --html, --timeline, --stats or --top");
    }
    if (wants_table() && (all_ || dot_ || wants_simulation())) {
      fail_usage("--summary and --top leave out what --all, --dot, --timeline and --stats ask for");
    }
    if (dot_ && wants_simulation()) fail_usage("--dot has no room for --timeline or --stats");
    if (json_ && top_) fail_usage("--top is for the table; --json --summary lists every loop");
    if (top_.value_or(0) < 0) fail_usage("--top takes 0 or more, not {}", *top_);
  }

  session::Parts parts() const {
    ExplainOptions parts{.statistics = wants_simulation()};
    if (wants_timeline()) {
      const TimelineLimits usual;
      parts.timeline = {timeline_iterations_.value_or(usual.iterations),
                        timeline_cycles_.value_or(usual.cycles)};
    }
    return {.explanation = parts};
  }

  // None unless the report is a table of the slowest loops.
  std::optional<std::size_t> table_rows(const session::Session& session) const {
    const bool crowded =
        session.input().region_count() > most_loops_explained && !all_ && !wants_simulation();
    if (dot_ || json_ || !(wants_table() || crowded)) return std::nullopt;
    return top_.value_or(Ranking::default_rows);
  }

  void print(const Analysis& analysis) const {
    if (dot_) {
      analysis.print_dot();
    } else if (json_) {
      summary_ ? analysis.print_summary_json() : analysis.print_json();
    } else {
      analysis.print_explanations();
    }
  }

  std::string path_;
  PredictionArguments prediction_;
  InputArguments input_;
  std::string align_;

  bool json_ = false;
  bool dot_ = false;
  bool editor_ = false;
  std::string html_;
  std::vector<std::string> source_folders_;
  bool all_ = false;
  bool all_ports_ = false;
  bool summary_ = false;
  std::optional<int> top_;
  bool timeline_ = false;
  std::optional<int> timeline_iterations_;
  std::optional<int> timeline_cycles_;
  bool statistics_ = false;
  std::string colour_ = "auto";
};

}  // namespace

const CommandEntry analyze_command{
    .name = "analyze",
    .summary = "Predict and explain each marked region or innermost loop",
    .make = []() -> std::unique_ptr<Command> { return std::make_unique<AnalyzeCommand>(); },
    .takes_after_dashes = true,
    .notes =
        "Compiler flags for a source file follow --, as in: takt kernel.c -- -O3 -mavx2\n"
        "--cpu a,b,c and --cpu all compare CPUs in one table."};

}  // namespace takt::cli
