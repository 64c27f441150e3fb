#include "session/version_contents.h"

#include <algorithm>
#include <utility>

#include "explain/versions/plain_code.h"
#include "mc/demangle.h"
#include "session/profile_file.h"
#include "support/progress.h"

namespace takt::session {
namespace {

// The functions at these entries, and all that they may call.
VersionFunctions catalogue(const Input& input, std::vector<CodeAddress> wanted, int jobs) {
  const std::vector<CodeAddress> entries = input.function_entries();
  std::vector<bool> seen(entries.size());
  VersionFunctions functions;
  Progress progress("functions read", wanted.size() == entries.size() ? wanted.size() : 0);
  while (!wanted.empty()) {
    std::vector<CodeAddress> fresh;
    for (const CodeAddress place : std::exchange(wanted, {})) {
      const auto index = std::ranges::upper_bound(entries, place) - entries.begin() - 1;
      if (index >= 0 && !seen[index]) fresh.push_back(entries[index]);
      if (index >= 0) seen[index] = true;
    }
    std::ranges::sort(fresh);
    const auto make_worker = [&] {
      return [&, code = input.code()](std::size_t index) {
        stop_if_interrupted();
        const auto flow = code->function_at(fresh[index]);
        return describe_function(*flow, code->digest_at(fresh[index]));
      };
    };
    parallel_map(fresh.size(), thread_count(jobs), make_worker,
                 [&](std::size_t, VersionFunction&& function) {
                   for (const VersionFunction::Link& call : function.calls) {
                     if (call.entry && fresh.size() < entries.size()) wanted.push_back(*call.entry);
                   }
                   progress.advance();
                   if (function.digest.instructions > 0) functions.push_back(std::move(function));
                 });
  }
  return functions;
}

}  // namespace

void Survey::add(const FunctionFlow& flow, const CodeDigest& digest) {
  VersionFunction function = describe_function(flow, digest);
  const std::lock_guard lock(mutex_);
  functions_.push_back(std::move(function));
}

Contents::Contents(const Session& session, VersionFunctions surveyed, const InputOptions& selection,
                   const Profile* profile)
    : session(session),
      observed(profile != nullptr ? module_of(*profile, session.input()) : nullptr),
      functions(std::move(surveyed)) {
  const Input& input = session.input();
  std::vector<CodeAddress> entries;
  for (std::size_t region = 0; region < input.region_count(); ++region)
    entries.push_back(input.region_entry(region));
  if (functions.empty()) {
    functions = catalogue(input, selection.function.empty() ? input.function_entries() : entries,
                          selection.jobs);
  }
  std::ranges::sort(functions, {}, &VersionFunction::entry);
  for (VersionFunction& function : functions) {
    function.file = input.images()[function.entry.image].name;
  }
  regions.resize(functions.size());
  loops.resize(functions.size());
  is_named.resize(functions.size());
  for (std::size_t region = 0; region < entries.size(); ++region) {
    const std::optional<std::size_t> holder = function_holding(functions, entries[region]);
    if (!holder) continue;
    is_named[*holder] = !selection.function.empty();
    if (input.region_kind(region) == Region::Kind::loop) regions[*holder].push_back(region);
  }
}

void Contents::decode_changes(const Contents& other, int jobs) {
  const Input& input = session.input();
  const std::vector<VersionFunction*> changed = functions_to_decode(functions, other.functions);
  Progress progress("functions decoded", changed.size());
  const auto make_worker = [&] {
    return [&, code = input.code()](std::size_t index) {
      stop_if_interrupted();
      decode_function(*code, input.isa(), *changed[index]);
      return true;
    };
  };
  parallel_map(changed.size(), thread_count(jobs), make_worker,
               [&](std::size_t, bool) { progress.advance(); });
}

std::vector<bool> Contents::covered() const {
  std::vector<bool> reached(functions.size());
  std::vector<std::size_t> pending;
  for (std::size_t index = 0; index < functions.size(); ++index) {
    if (functions[index].partner) pending.push_back(index);
  }
  while (!pending.empty()) {
    const std::size_t index = pending.back();
    pending.pop_back();
    if (reached[index]) continue;
    reached[index] = true;
    for (const VersionFunction::Link& call : functions[index].calls) {
      if (call.function) pending.push_back(*call.function);
    }
  }
  return reached;
}

std::optional<double> Contents::share_of(std::size_t function) const {
  if (observed == nullptr) return std::nullopt;
  const auto found = observed->regions.find({functions[function].entry, false});
  return found == observed->regions.end() ? 0 : found->second.share;
}

Workbench::Workbench(const Contents& contents)
    : contents(contents),
      input(contents.session.input()),
      code(input.code()),
      worker(contents.session.workers().front().clone()),
      decoder(std::make_unique<mc::Decoder>(input.isa())) {}

TreeVersion Workbench::tree(std::size_t function) {
  return {*code,
          input.isa(),
          worker.predictor(),
          contents.functions,
          function,
          contents.observed != nullptr ? &contents.observed->conditions : nullptr};
}

VersionLoop Workbench::describe(std::optional<CodeAddress> header, std::size_t function,
                                NestDetail detail) {
  const CodeAddress place = header.value_or(contents.functions[function].entry);
  const auto tree = code->function_at(place)->tree;
  const Body body = header ? tree->body_of(tree->loop_at(place.address))
                           : tree->body_from(block_at(tree->graph(), place.address));
  const Region& main = worker.load(input, body, {});
  VersionLoop loop =
      describe_version(main, worker.summarize(input, main, detail), worker.predictor());
  for (const std::size_t region :
       contents.regions[function_holding(contents.functions, place).value_or(function)]) {
    if (input.region_entry(region) == header) loop.region = region;
  }
  return loop;
}

std::map<std::string, Unrunnable> Workbench::unrunnable(std::size_t index) {
  const VersionFunction& function = contents.functions[index];
  const auto& source_line = input.images()[function.entry.image].source_line;
  std::map<std::string, Unrunnable> found;
  for (const Instruction& instruction :
       instructions_of(*code, *code->function_at(function.entry))) {
    const std::string feature(
        worker.predictor().model().timing(instruction, input.isa()).missing_feature);
    if (feature.empty() || found.contains(feature)) continue;
    found[feature] = {
        mc::demangle_briefly(function.symbol),
        source_line ? source_line(function.entry.section, instruction.address) : SourceLine(),
        decoder->print(instruction), feature};
  }
  return found;
}

}  // namespace takt::session
