#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "explain/explanation.h"
#include "explain/nest_summary.h"
#include "flow/profile.h"
#include "input/input.h"
#include "mc/cpu_catalog.h"
#include "predict/options.h"
#include "predict/sim/timeline.h"

// What a command or a caller of the library asks for, as plain values.
namespace takt::session {

using mc::CpuChoice;

// All that a prediction depends on besides the code. What is added here reaches every command.
struct PredictionRequest {
  CpuChoice choice;
  std::optional<Engine> engine;  // By default the one that scores better on the CPU.
  Assumptions assumptions;
  std::shared_ptr<const Profile> profile;  // A Session takes the conditions of its input from it.
};

// The code, and which regions of it are wanted. Its `jobs` also predict them.
struct InputRequest {
  std::string path;                     // "-" is the standard input.
  std::optional<std::string> contents;  // If given, `path` only names them in messages.
  InputOptions options;
  std::vector<std::string> source_folders;  // Results may quote the files in these.
};

struct Request {
  InputRequest input;
  PredictionRequest prediction;
  bool lists_cpus = false;  // The choice may be "a,b,c" or "all", for Session::analyze_variants.
  // Bytes past a multiple of alignment_period at which to start each region. None leaves the code
  // where it is. If all are there, those that the ISA does not allow are left out.
  std::vector<int> alignments;
};

// The parts of a RegionResult that are wanted beyond its summary. Each takes time.
struct Parts {
  Detail listing = Detail::full;
  std::optional<ExplainOptions> explanation = ExplainOptions();
  NestDetail nests = NestDetail::every_case;
  bool outer_nests = false;   // Those of the Input follow its regions.
  bool outer_loop = false;    // RegionSummary::outer_loop.
  bool only_figures = false;  // A summary has its names and, unless it holds loops, add_figures().
  bool interruptible = true;
  std::uint32_t source_context = 0;  // Lines to quote around each line of source.
  std::vector<std::size_t> only;     // If not empty, the indices of the regions that are wanted.
  // For a ranking: a region that cannot take this many cycles gets too few, or an empty result.
  // The caller may raise it meanwhile. It goes with only_figures.
  const std::atomic<double>* least_cycles = nullptr;

  static Parts summary(Detail listing = Detail::brief) { return {listing, std::nullopt}; }
};

}  // namespace takt::session
