#include "session/session.h"

#include <utility>

#include "explain/alignment.h"
#include "input/source.h"
#include "mc/isas.h"
#include "session/profile_file.h"
#include "support/error.h"
#include "support/text.h"

namespace takt::session {
namespace {

// None for "all", which depends on the input.
std::vector<std::string> named_cpus(const Request& request) {
  const CpuChoice& choice = request.prediction.choice;
  if (!request.lists_cpus) return {choice.cpu};
  if (mc::names_file(choice)) {
    fail_usage("--model FILE describes one CPU, so --cpu cannot name several");
  }
  if (choice.cpu == "all") return {};
  std::vector<std::string> names;
  for (const std::string_view name : split(choice.cpu, ',')) {
    if (!trim(name).empty()) names.emplace_back(trim(name));
  }
  if (names.empty()) names.emplace_back();
  return names;
}

// Only bare bytes need it. Other code tells its ISA, by which a misspelt name is then corrected.
std::optional<Isa> isa_of_named_cpus(const Request& request) {
  const std::vector<std::string> cpus = named_cpus(request);
  if (!request.input.options.raw) return std::nullopt;
  std::optional<Isa> isa;
  for (const std::string& cpu : cpus) isa = mc::isa_of({cpu, request.prediction.choice.model});
  return isa;
}

// Those that have a CPU file, or else those that LLVM has a table for.
std::vector<std::string> every_cpu(Isa isa) {
  std::vector<std::string> names = mc::cpu_names(isa);
  return names.size() > 1 ? names : mc::cpu_names(isa, mc::CpuSet::all);
}

std::vector<int> allowed_alignments(std::vector<int> offsets, Isa isa) {
  const bool all = offsets.size() == alignment_period;
  const int step = isa->instruction_alignment;
  if (std::erase_if(offsets, [&](int offset) { return offset % step != 0; }) != 0 && !all) {
    fail_usage("--align takes multiples of {} for {}", step, isa_name(isa));
  }
  return offsets;
}

std::vector<Worker> workers_for(const Request& request, Isa isa) {
  std::vector<Worker> workers;
  PredictionRequest one = request.prediction;
  const std::vector<std::string> cpus = named_cpus(request);
  for (const std::string& cpu : cpus.empty() ? every_cpu(isa) : cpus) {
    one.choice.cpu = cpu;
    workers.emplace_back(one, isa);
  }
  return workers;
}

// Loading a CPU takes as long as assembling a small file, so the two go on at once. A user's CPU
// file waits for the right ISA, since a pipe can be read only once.
Input open_while_loading(const Request& request, std::vector<Worker>& workers) {
  InputRequest input = request.input;
  input.options.listing.meanwhile = [&](Isa isa) {
    if (!workers.empty() || mc::names_file(request.prediction.choice)) return;
    try {
      workers = workers_for(request, isa);
    } catch (const std::exception&) {
      return;  // It is met again in its turn, if the input is good and has this ISA.
    }
  };
  return open_input(std::move(input), isa_of_named_cpus(request));
}

SourceFiles source_files_of(const InputRequest& request) {
  return {request.contents ? "" : request.path, request.source_folders};
}

std::shared_ptr<Recompiler> recompiler_of(const InputRequest& request) {
  if (request.contents || request.options.raw || !takes_gcc_flags(request.path)) return nullptr;
  return std::make_shared<Recompiler>(request.path, request.options);
}

}  // namespace

Input open_input(InputRequest request, std::optional<Isa> cpu_isa) {
  InputOptions& options = request.options;
  if (options.raw && !options.listing.isa) options.listing.isa = cpu_isa;
  return request.contents
             ? Input::from_contents(request.path, std::move(*request.contents), options)
             : Input::from_file(request.path, options);
}

Isa isa_named(const std::string& typed) {
  const std::string name = to_lower(typed);
  const std::optional<Isa> isa = mc::find_isa(name);
  // A family's name, such as x86, does not say which of its members is meant.
  if (!isa || (name == (*isa)->family && name != (*isa)->name)) {
    fail_usage("--isa takes {}, not '{}'", mc::isa_names(), typed);
  }
  return *isa;
}

std::optional<Syntax> syntax_named(std::string_view typed) {
  if (typed.empty()) return std::nullopt;
  const std::string name = to_lower(typed);
  if (name != "att" && name != "intel") fail_usage("--syntax takes att or intel, not '{}'", typed);
  return name == "intel" ? Syntax::intel : Syntax::standard;
}

void assume_trips(double trips, Conditions& conditions) {
  if (!(trips >= 1 && trips <= 1e12)) fail_usage("--trips takes 1 to 1e12, not {}", trips);
  conditions.trips.elsewhere = {trips, ConditionOrigin::option};
}

Input open_input_for(const Worker& worker, InputRequest request) {
  request.options.listing.isa = worker.isa();
  Input input = open_input(std::move(request));
  if (!same_family(input.isa(), worker.isa())) {
    fail("the code is for {}, which {} cannot run", isa_name(input.isa()), worker.cpu().name);
  }
  return input;
}

Isa bare_isa(const CpuChoice& choice) { return mc::isa_of(choice).value_or(mc::host_isa()); }

Predictor make_predictor(const PredictionRequest& request, Isa isa) {
  return Predictor(mc::load_model(request.choice, isa), request.engine, request.assumptions);
}

std::vector<std::string> known_cpus() {
  std::vector<std::string> names;
  for (const Isa isa : mc::cpu_isas()) {
    for (std::string& name : mc::cpu_names(isa, mc::CpuSet::all)) names.push_back(std::move(name));
  }
  return names;
}

Session::Session(const Request& request)
    : input_(open_while_loading(request, workers_)),
      alignments_(allowed_alignments(request.alignments, input_.isa())),
      jobs_(request.input.options.jobs),
      sources_(source_files_of(request.input)) {
  if (workers_.empty() || workers_.front().isa() != input_.isa()) {
    workers_ = workers_for(request, input_.isa());
  }
  workers_.front().prove_with(recompiler_of(request.input));
  if (request.prediction.profile) observe(*request.prediction.profile);
}

Session::Session(const InputRequest& request, Worker worker)
    : input_(open_input_for(worker, request)),
      jobs_(request.options.jobs),
      sources_(source_files_of(request)) {
  worker.prove_with(recompiler_of(request));
  workers_.push_back(std::move(worker));
}

void Session::observe(const Profile& profile) {
  Conditions conditions = predictor().assumptions().conditions;
  const ModuleProfile& module = required_module(profile, input_);
  conditions.merge(module.conditions);
  for (Worker& worker : workers_) worker = worker.under(conditions);
  clones_.clear();
  weights_ = module.regions;
}

double Session::own_share(CodeAddress loop) const {
  const auto found = weights_.find({loop});
  return found == weights_.end() ? 0 : found->second.own_share;
}

std::vector<std::size_t> Session::sampled_loops() const {
  if (weights_.empty()) return {};
  const auto share_at = [&](std::size_t index) {
    if (index < input_.region_count()) return own_share(input_.region_entry(index));
    const Nest nest = input_.outer_nests()[index - input_.region_count()];
    return nest.is_loop ? own_share(nest.entry) : 0;
  };
  std::vector<std::size_t> loops;
  for (std::size_t index = 0; index < count(true); ++index) {
    if (share_at(index) > 0) loops.push_back(index);
  }
  std::ranges::stable_sort(loops, std::greater(), share_at);
  return loops;
}

std::vector<std::size_t> Session::by_function() const {
  const std::size_t regions = input_.region_count();
  const std::span<const Nest> nests = input_.outer_nests();
  std::vector<std::size_t> order;
  for (std::size_t region = 0, nest = 0; region + nest < count(true);) {
    const bool takes_nest = region == regions || (nest < nests.size() &&
                                                  nests[nest].entry < input_.region_entry(region));
    order.push_back(takes_nest ? regions + nest++ : region++);
  }
  return order;
}

Diagnostics Session::warnings() const {
  Diagnostics warnings = input_.warnings();
  warnings.insert(warnings.end(), cpu().warnings.begin(), cpu().warnings.end());
  return warnings;
}

std::size_t Session::threads() const {
  // A thread starts with cold caches of timings, which a few regions do not repay.
  constexpr std::size_t regions_per_thread = 32;
  return std::min(thread_count(jobs_), 1 + input_.region_count() / regions_per_thread);
}

Worker& Session::clone_for(std::size_t thread) const {
  if (thread == clones_.size()) clones_.push_back(workers_.front().clone());
  Predictor& predictor = clones_[thread].predictor();
  predictor.skip_below(0);
  if (input_.region_count() > 1) predictor.recall_runs();
  clones_[thread].use_threads(threads_of_a_region());
  return clones_[thread];
}

void Session::limit_lines_to(std::span<const std::size_t> only) const {
  std::vector<CodeAddress> entries;
  const std::size_t regions = input_.region_count();
  for (std::size_t place = 0; place < (only.empty() ? count(true) : only.size()); ++place) {
    const std::size_t index = only.empty() ? place : only[place];
    entries.push_back(index < regions ? input_.region_entry(index)
                                      : input_.outer_nests()[index - regions].entry);
  }
  input_.limit_lines_to(entries);
}

void Session::load(Worker& worker, std::size_t index, Detail detail) const {
  Region& region = worker.load(input_, index, detail);
  if (!alignments_.empty()) align(region, alignments_.front());
}

void Session::analyze_variants(const std::function<void(std::vector<Variant>&&)>& consume) const {
  limit_lines_to({});
  const auto vary = [&](std::size_t index, std::vector<Worker>& workers) {
    stop_if_interrupted();
    Region& region = workers.front().load(input_, index);
    const std::uint64_t address = region.block.instructions.front().address;
    std::vector<Variant> variants;
    for (Worker& worker : workers) {
      const auto add = [&](std::optional<int> offset) {
        if (offset) align(region, *offset);
        variants.push_back({worker.cpu().name, offset, worker.summarize(input_, region)});
        variants.back().summary.address = address;
      };
      if (alignments_.empty()) add(std::nullopt);
      std::ranges::for_each(alignments_, add);
    }
    return variants;
  };
  const auto make_worker = [&] {
    std::vector<Worker> clones;
    clones.reserve(workers_.size());
    for (const Worker& worker : workers_) clones.push_back(worker.clone());
    return [&, own = std::move(clones)](std::size_t index) mutable { return vary(index, own); };
  };
  parallel_map(input_.region_count(), threads(), make_worker,
               [&](std::size_t, std::vector<Variant>&& all) { consume(std::move(all)); });
  input_.require_unchanged();
}

}  // namespace takt::session
