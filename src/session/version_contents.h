#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "explain/versions/functions.h"
#include "session/session.h"
#include "session/versions.h"

// One side of a comparison, as it is read before anything is paired.
namespace takt::session {

// The functions that an input shows while it is searched for loops, which spares a second reading.
class Survey {
 public:
  // For InputOptions::on_function.
  void add(const FunctionFlow& flow, const CodeDigest& digest);
  VersionFunctions take() { return std::move(functions_); }

 private:
  std::mutex mutex_;
  VersionFunctions functions_;
};

// One version, function by function.
struct Contents {
  Contents(const Session& session, VersionFunctions surveyed, const InputOptions& selection,
           const Profile* profile);

  // Makes the hashes of its functions fit to compare with the other's, once that has done the same.
  void decode_changes(const Contents& other, int jobs);

  // Whether some paired function may come to call it.
  std::vector<bool> covered() const;

  std::optional<double> share_of(std::size_t function) const;

  const Session& session;
  const ModuleProfile* observed;
  VersionFunctions functions;
  // By function: its innermost loops among the input's regions, and among the version's loops.
  std::vector<LoopIndices> regions;
  std::vector<LoopIndices> loops;
  std::vector<bool> is_named;
};

// What one thread needs of one version.
struct Workbench {
  explicit Workbench(const Contents& contents);

  TreeVersion tree(std::size_t function);

  // A loop of any depth, or else the function itself.
  VersionLoop describe(std::optional<CodeAddress> header, std::size_t function, NestDetail detail);

  // By each feature that the CPU lacks, the first instruction that needs it.
  std::map<std::string, Unrunnable> unrunnable(std::size_t index);

  const Contents& contents;
  const Input& input;
  std::unique_ptr<Code> code;
  Worker worker;
  std::unique_ptr<mc::Decoder> decoder;
};

}  // namespace takt::session
