#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "explain/nest_summary.h"
#include "explain/versions/loops.h"
#include "explain/versions/trees.h"

// What takt compare finds. Each array is by version: before, and after.
namespace takt {

struct Version {
  std::string name;
  std::string cpu;
  std::vector<VersionLoop> loops;  // Those that were predicted.
  std::string flags;               // Its compiler's, if they are not the other version's.
};

// Two loops; or two functions, which then stand here by their main loops.
struct VersionPair : LoopPair {
  struct Functions {
    std::array<std::string, 2> names;
    TreeChange change;
    std::vector<LoopPair> loops;  // Which tell too little of the change, or mislead.
  };

  Change change;
  std::optional<Functions> functions;
  std::optional<double> share;  // Its function's, of a profile's samples.

  bool is_cold() const;  // The whole program would hardly notice.
};

// An instruction that the CPU cannot run, of a kind that its function did not have before.
struct Unrunnable {
  std::string function;
  SourceLine source;
  std::string instruction;
  std::string feature;
};

struct VersionsReport {
  static constexpr std::size_t most_listed = 30;

  Version before;
  Version after;
  std::vector<VersionPair> pairs;  // In the order of `before`.
  LoopIndices only_before;
  LoopIndices only_after;
  std::size_t skipped = 0;  // Unchanged loops that were not predicted, and so are in no pair.
  // New code with loops, which may stand for code that has gone: its functions, or its regions.
  std::vector<std::string> unmatched;
  std::vector<Unrunnable> unrunnable;

  std::optional<double> fail_above;           // In percent.
  bool all = false;                           // List every loop, however many there are.
  NestDetail nests = NestDetail::every_case;  // Of the summaries. No verdict depends on it.
  Diagnostics warnings;                       // Of the CPUs and the inputs, each once.
  bool interrupted = false;                   // Some of the listed pairs were left untimed.

  // Why the two may not do the same work.
  Diagnostics doubts(const VersionPair& pair) const;
  bool fails(const VersionPair& pair) const;
  std::size_t regressions() const;  // All that fails the gate.
  std::size_t count(Verdict verdict) const;
  // Indices of all pairs, or of many only those that changed most. What `depends` comes first.
  std::vector<std::size_t> listed_pairs() const;
  // Of those whose time changes with their place in memory, the most changed first.
  std::vector<std::size_t> moved_pairs() const;
};

}  // namespace takt
