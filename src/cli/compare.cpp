#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/measuring_options.h"
#include "cli/shared_options.h"
#include "isa/diagnostic_kind.h"
#include "report/versions_report.h"
#include "report/versions_words.h"
#include "report/wording/diagnostics.h"
#include "session/comparison.h"
#include "session/hardware/timing.h"
#include "support/error.h"
#include "support/file.h"
#include "support/heap.h"
#include "support/progress.h"
#include "support/text.h"

namespace takt::cli {
namespace {

class CompareCommand : public Command {
 public:
  Options options() override {
    Options options{
        file_option(FileUse::input, {"A", &old_path_,
                                     "The version before: assembly, a binary, or C or C++ source"}),
        file_option(FileUse::input, {"B", &new_path_, "The version after"}),
        {"--fail-above", &fail_above_,
         "Exit with 1 if code is slower by more than this, or cannot be compared", "PERCENT"},
        {"--measure", &measure_, "Also time the listed loops on this core"},
        {"--json", &json_, "Print JSON"},
        {"--markdown", &markdown_, "Print Markdown"},
        {"--sarif", &sarif_, "Print SARIF, which shows a regression on its line in a pull request"},
        file_option(FileUse::page, {"--html", &html_, "Also write a self-contained page", "OUT"}),
        {"--source", &source_folders_, "Show source text from files in this folder", "DIR"},
        {"--all", &all_, "List every loop, however many there are"},
        prediction_.profile_option(),
        colour_option(colour_),
        jobs_option(input_.selection.jobs)};
    prediction_.add_to(options);
    input_.add_to(options);
    add_measuring_options(options, harness_);
    std::erase_if(options, [](const Option& option) { return option.names == "--hex"; });
    return options;
  }

  int run() override {
    check_usage();
    // Flags before a second "--" are for A and the others for B. Without one, all are for both.
    const auto dashes = std::ranges::find(after_dashes, "--");
    const std::vector old_flags(after_dashes.begin(), dashes);
    const std::vector new_flags(dashes == after_dashes.end() ? after_dashes.begin() : dashes + 1,
                                after_dashes.end());
    auto& versions = make_until_exit<session::Comparison>(request(old_path_, old_flags),
                                                          request(new_path_, new_flags));
    const bool shows_cases = json_ || !html_.empty();
    VersionsReport report =
        versions.compare(limit_, all_, shows_cases ? NestDetail::every_case : NestDetail::whole);
    if (measure_) measure(versions, report);

    if (!html_.empty()) write_versions_page(html_, versions, report);
    if (html_ != "-") print(report);
    if (report.regressions() > 0) fail("{}", failure_of(report));
    return 0;
  }

 private:
  // Not the empty text, which a script gives by mistake when a variable is unset.
  static constexpr const char* no_limit = "none";

  session::Request request(const std::string& path, const std::vector<std::string>& flags) const {
    session::Request request{input_.request(path, flags), prediction_.request()};
    request.input.source_folders = source_folders_;
    return request;
  }

  void print(const VersionsReport& report) const {
    if (json_ || sarif_) {
      write_output(json_ ? versions_json(report) : versions_sarif(report));
    } else {
      write_output(markdown_ ? versions_markdown(report)
                             : versions_text(report, {wants_colour(colour_)}));
    }
  }

  void check_usage() {
    if (html_ == "-" && (json_ || markdown_ || sarif_)) fail_usage("--html - prints only the page");
    if (new_path_.empty()) fail_usage("give two inputs: takt compare A B");
    if (old_path_ == "-" && new_path_ == "-")
      fail_usage("only one input can be the standard input");
    if (json_ ? markdown_ || sarif_ : markdown_ && sarif_)
      fail_usage("choose one of --json, --markdown and --sarif");
    if (fail_above_ == no_limit) return;
    std::string_view number = trim(fail_above_);
    if (number.ends_with('%')) number.remove_suffix(1);
    limit_ = parse_number(number);
    if (!(limit_.value_or(-1) >= 0)) {
      fail_usage("--fail-above takes a percentage of 0 or more, such as 5, not '{}'", fail_above_);
    }
  }

  void measure(const session::Comparison& versions, VersionsReport& report) const {
    session::require_host_code(versions.before);
    session::require_host_code(versions.after);
    session::RegionTimer before(versions.before, harness_);
    session::RegionTimer after(versions.after, harness_);
    const std::vector<std::size_t> pairs = report.listed_pairs();
    Progress progress("pairs", pairs.size());
    defer_interrupts();
    report.interrupted = !run_until_interrupted([&] {
      for (const std::size_t index : pairs) {
        VersionPair& pair = report.pairs[index];
        VersionLoop& old_loop = report.before.loops[pair.before];
        VersionLoop& new_loop = report.after.loops[pair.after];
        time(before, old_loop);
        time(after, new_loop);
        if (!pair.functions)
          pair.change.measured_percent = change_between(old_loop, new_loop).measured_percent;
        progress.advance();
      }
    });
    if (report.interrupted) report.warnings.push_back({DiagnosticKind::interrupted});
  }

  static void time(session::RegionTimer& timer, VersionLoop& loop) {
    if (!loop.region) return;
    const Measurement result = timer.time(*loop.region).measurement;
    Diagnostics& warnings = loop.summary.warnings;
    warnings.insert(warnings.end(), result.warnings.begin(), result.warnings.end());
    if (result) {
      loop.measured = result.cycles;
    } else {
      warnings.push_back({DiagnosticKind::not_measured, {sentence(result.failure)}});
    }
  }

  std::string old_path_;
  std::string new_path_;
  PredictionArguments prediction_;
  InputArguments input_;
  HarnessOptions harness_;
  std::string fail_above_ = no_limit;
  std::string html_;
  std::vector<std::string> source_folders_;
  bool measure_ = false;
  bool json_ = false;
  bool markdown_ = false;
  bool sarif_ = false;
  std::string colour_ = "auto";
  bool all_ = false;
  std::optional<double> limit_;
};

}  // namespace

const CommandEntry compare_command{
    .name = "compare",
    .summary = "Compare two versions of some code, and fail if it got slower",
    .make = []() -> std::unique_ptr<Command> { return std::make_unique<CompareCommand>(); },
    .takes_after_dashes = true,
    .notes =
        "Compiler flags for source files follow --: for both, or -- FLAGS_OF_A -- FLAGS_OF_B."};

}  // namespace takt::cli
