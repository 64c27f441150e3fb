#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "session/request.h"
#include "session/results.h"
#include "session/source_files.h"
#include "session/worker.h"
#include "support/interrupt.h"
#include "support/parallel.h"

namespace takt::session {

// `cpu_isa` says what bare bytes are, unless the request does.
Input open_input(InputRequest request, std::optional<Isa> cpu_isa = {});
// Takes all code for the worker's ISA. Throws if it shows itself to be another's.
Input open_input_for(const Worker& worker, InputRequest request);

// Throws if it is no spelling of one.
Isa isa_named(const std::string& typed);
std::optional<Syntax> syntax_named(std::string_view typed);  // None if it is empty.

// For the inner loops whose count the code does not fix. Throws if the number makes no sense.
void assume_trips(double trips, Conditions& conditions);

// The ISA of bytes that come with nothing but a choice of CPU.
Isa bare_isa(const CpuChoice& choice);

// Throws if the CPU cannot run code for `isa`.
Predictor make_predictor(const PredictionRequest& request, Isa isa);

// The names of the CPUs of every ISA.
std::vector<std::string> known_cpus();

// An input that is open, and the CPUs to predict it for. Results come region by region, as a large
// library has more of them than fit in memory. The calls that give them throw Interrupted.
class Session {
 public:
  explicit Session(const Request& request);
  // With a CPU that is already loaded, in place of the request's.
  Session(const InputRequest& request, Worker worker);

  // Takes the conditions of the input from the profile. Throws if that is of something else.
  void observe(const Profile& profile);

  // The part of that profile's samples in a loop's own code. 0 without a profile.
  double own_share(CodeAddress loop) const;
  // The loops of any depth that have some, the most first, as Parts::only takes them.
  std::vector<std::size_t> sampled_loops() const;

  // The regions and the outer nests, with those of a function together, which spares finding its
  // loops again. Each kind keeps its order.
  std::vector<std::size_t> by_function() const;

  const Input& input() const { return input_; }
  // One for each CPU. A thread takes clones.
  std::span<const Worker> workers() const { return workers_; }
  const Cpu& cpu() const { return workers_.front().cpu(); }
  const Predictor& predictor() const { return workers_.front().predictor(); }
  Engine engine() const { return workers_.front().engine(); }
  // Of the input, and then of the first CPU. Those of a region are in its result.
  Diagnostics warnings() const;

  // Those that --jobs allows for the parts of each region.
  std::size_t threads_of_a_region() const { return thread_count(jobs_) / threads(); }

  std::size_t count(bool outer_nests) const {
    return input_.region_count() + (outer_nests ? input_.outer_nests().size() : 0);
  }

  // Calls consume(render(index, result)) for each region in order. The analysis and `render` run on
  // several threads, and `consume` on one at a time. Calls must not overlap.
  template <typename Render, typename Consume>
  void analyze(const Parts& parts, Render render, Consume consume) const {
    const std::span<const std::size_t> only = parts.only;
    if (parts.listing != Detail::bare) limit_lines_to(only);
    std::size_t started = 0;
    const auto make_worker = [&] {
      return [&, &worker = clone_for(started++)](std::size_t place) {
        if (parts.interruptible) stop_if_interrupted();
        const std::size_t index = only.empty() ? place : only[place];
        if (parts.least_cycles != nullptr && worker.rules_out(input_, index, *parts.least_cycles)) {
          static const Region none;
          RegionResult nothing{none};
          return render(index, nothing);
        }
        load(worker, index, parts.listing);
        RegionResult result = analyze_loaded(worker, parts);
        return render(index, result);
      };
    };
    parallel_map(only.empty() ? count(parts.outer_nests) : only.size(), threads(), make_worker,
                 [&](std::size_t, auto&& done) { consume(std::forward<decltype(done)>(done)); });
    input_.require_unchanged();
  }

  // Of the region that the worker has loaded, with its lines of source.
  RegionResult analyze_loaded(Worker& worker, const Parts& parts) const {
    RegionResult result = worker.analyze(parts);
    result.sources = sources_.lines_of(result.explanation, parts.source_context);
    return result;
  }

  // Gives each region on every CPU, at every alignment.
  void analyze_variants(const std::function<void(std::vector<Variant>&&)>& consume) const;

 private:
  std::size_t threads() const;
  Worker& clone_for(std::size_t thread) const;
  void limit_lines_to(std::span<const std::size_t> only) const;
  void load(Worker& worker, std::size_t index, Detail detail) const;

  std::vector<Worker> workers_;  // Before the input, as opening that may load them.
  Input input_;
  std::map<RegionKey, RegionWeight> weights_;
  std::vector<int> alignments_;
  int jobs_;
  mutable SourceFiles sources_;
  mutable std::deque<Worker> clones_;  // They keep what they have learnt for the next pass.
};

}  // namespace takt::session
