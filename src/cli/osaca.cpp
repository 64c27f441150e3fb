#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <utility>

#include "calibrate/import.h"
#include "cli/commands.h"
#include "cli/run.h"
#include "compat/osaca/analysis.h"
#include "report/cpu_report.h"
#include "session/cpus.h"
#include "session/session.h"
#include "support/encoding.h"
#include "support/error.h"
#include "support/file.h"
#include "support/text.h"

namespace takt::cli {
namespace {

class OsacaCommand : public Command {
 public:
  Options options() override {
    if (graph_path_ == ".") graph_path_ = "osaca_dg.dot";
    return {
        file_option(FileUse::input, {"FILE", &flags_.path, "Assembly; - is the standard input"}),
        {"--arch", &flags_.choice.cpu,
         "OSACA's name or LLVM's (default: SPR for x86, V2 for AArch64)", "ARCH"},
        file_option(FileUse::input,
                    {"--model", &flags_.choice.model, "A CPU file, as --import writes it", "FILE"}),
        {"--syntax", &syntax_, "ATT or INTEL (default: detected)", "SYNTAX"},
        {"--fixed", &flags_.assumptions.even_ports, "Split each uop evenly over its ports"},
        {"--lines", &flags_.input.lines, "These lines, such as 1,2,8-18,20:24", "RANGES"},
        {"--function", &flags_.input.function, "Only functions of this name or pattern", "NAME"},
        {"--ignore-unknown", &flags_.ignore_unknown,
         "Give totals even if an instruction is unknown"},
        {"-f,--consider-flag-deps", &flags_.assumptions.track_flags,
         "Follow dependences through the flags"},
        file_option(FileUse::graph, {"--export-graph", &graph_path_,
                                     "Write the dependence graph; . is osaca_dg.dot", "OUT"}),
        file_option(result_kind(), {"-o,--out", &out_path_, "Write the report here", "OUT"}),
        file_option(FileUse::osaca_yaml,
                    {"--yaml-out", &yaml_path_, "Also write the report as YAML", "OUT"}),
        {"--insert-marker", &insert_marker_, "Add markers round the main loop of FILE"},
        {"--db-check", &check_, "Check the CPU's model"},
        {"--import",
         &import_,
         "Make a CPU file from the results in FILE",
         "",
         {"ibench", "asmbench"}},
        {"--lcd-timeout", &unused_timeout_, "No effect: the search for chains is exact and quick",
         "SECONDS"},
        {"--online", &unused_flag_, "No effect: takt never uses the network"},
        {"-v,--verbose", &unused_flag_, "No effect"}};
  }

  int run() override {
    check_usage();
    if (check_) {
      const ModelCheck found = session::check_cpus(std::array{flags_.choice});
      write_result(check_text(found, 1));
      return found.errors.empty() ? 0 : 1;
    }
    if (insert_marker_) {
      // In place is what OSACA's users expect.
      write_file(out_path_.empty() ? flags_.path : out_path_, osaca::with_markers(flags_, warn));
    } else if (!import_.empty()) {
      make_cpu_file();
    } else {
      analyse();
    }
    return 0;
  }

 private:
  FileUse result_kind() const {
    if (insert_marker_) return FileUse::marked_listing;
    return import_.empty() ? FileUse::osaca_report : FileUse::cpu_file;
  }

  void check_usage() {
    if (check_ + insert_marker_ + !import_.empty() > 1) {
      fail_usage("choose one of --db-check, --import and --insert-marker");
    }
    if ((check_ || !import_.empty()) && !flags_.names_cpu())
      fail_usage("--db-check and --import need --arch");
    if (flags_.path.empty() && !check_) fail_usage("give a FILE, or - for the standard input");
    refuse_idle_flags();
    flags_.input.listing.syntax = session::syntax_named(syntax_);
  }

  void refuse_idle_flags() const {
    if (!check_ && !insert_marker_ && import_.empty()) return;
    const std::array<std::pair<std::string_view, bool>, 8> given{{
        {"--yaml-out", !yaml_path_.empty()},
        {"--export-graph", !graph_path_.empty()},
        {"--lines", !flags_.input.lines.empty()},
        {"--fixed", flags_.assumptions.even_ports},
        {"--consider-flag-deps", flags_.assumptions.track_flags},
        {"--function", !insert_marker_ && !flags_.input.function.empty()},
        {"--syntax", !insert_marker_ && !syntax_.empty()},
        {"--ignore-unknown", !insert_marker_ && flags_.ignore_unknown},
    }};
    for (const auto& [flag, is_given] : given) {
      if (!is_given) continue;
      fail_usage("cannot honour {} with {}", flag,
                 check_           ? "--db-check"
                 : insert_marker_ ? "--insert-marker"
                                  : "--import");
    }
  }

  void write_result(const std::string& text) const {
    write_file(out_path_.empty() ? "-" : out_path_, text);
  }

  void make_cpu_file() const {
    const auto format =
        import_ == "ibench" ? ImportSource::Format::ibench : ImportSource::Format::asmbench;
    const std::string name = display_name(flags_.path);
    const ImportedCpu cpu = import_results(
        std::array{ImportSource{name, decode_text(read_file(flags_.path), name), format}},
        flags_.choice);
    std::ranges::for_each(cpu.warnings, warn);
    write_result(cpu.text);
  }

  void analyse() const {
    const osaca::Reports reports =
        osaca::analyze(flags_, program_version(), !yaml_path_.empty(), !graph_path_.empty(), warn);
    if (!graph_path_.empty()) write_file(graph_path_, reports.graph);
    if (!yaml_path_.empty()) write_file(yaml_path_, reports.yaml);
    if (yaml_path_ != "-" || !out_path_.empty()) write_result(reports.text);
  }

  osaca::Flags flags_;
  std::string syntax_;

  std::string out_path_;
  std::string yaml_path_;
  std::string graph_path_;
  bool insert_marker_ = false;
  bool check_ = false;
  std::string import_;

  int unused_timeout_ = 0;
  bool unused_flag_ = false;
};

}  // namespace

const CommandEntry osaca_command{
    .name = "osaca",
    .summary = "Predict, with OSACA's flags and formats",
    .make = []() -> std::unique_ptr<Command> { return std::make_unique<OsacaCommand>(); }};

}  // namespace takt::cli
