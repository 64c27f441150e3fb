#include "explain/explanation.h"

#include <algorithm>
#include <future>

#include "explain/alignment.h"
#include "explain/interval.h"
#include "explain/nest_summary.h"
#include "explain/steps.h"
#include "explain/warnings.h"
#include "flow/streams.h"
#include "predict/kind.h"
#include "support/library_source.h"
#include "support/parallel.h"

namespace takt {
namespace {

SourceLine statement_of(const Region& region) {
  const auto is_users = [](const ListedInstruction& listed) {
    return listed.source.line != 0 && !is_library_source(listed.source.file);
  };
  const bool has_users = std::ranges::any_of(region.listing, is_users);
  const auto known = [&](const ListedInstruction& listed) {
    return has_users ? is_users(listed) : listed.source.line != 0;
  };
  if (region.block.is_loop) {
    const auto last = std::find_if(region.listing.rbegin(), region.listing.rend(), known);
    return last == region.listing.rend() ? SourceLine{} : last->source;
  }
  const auto first = std::ranges::find_if(region.listing, known);
  return first == region.listing.end() ? SourceLine{} : first->source;
}

// Of a compiled source file, the instructions are in no order, and those from headers have no line.
std::uint32_t starting_line(const Region& region) {
  const auto has_line = [](const ListedInstruction& listed) { return listed.line != 0; };
  const auto first = std::ranges::find_if(region.listing, has_line);
  if (first == region.listing.end()) return 0;
  const auto from_source = [](const ListedInstruction& listed) {
    return listed.line == 0 || listed.line == listed.source.line;
  };
  if (!region.block.is_loop || !std::ranges::all_of(region.listing, from_source))
    return first->line;
  return std::find_if(region.listing.rbegin(), region.listing.rend(), has_line)->line;
}

// Of the paths but the likeliest. They go first, since each lowering replaces the last.
std::vector<double> cycles_of_other_paths(const Region& region, Predictor& predictor) {
  std::vector<double> cycles;
  if (leaves_paths_to_nest(region)) return cycles;
  for (const Block& path : region.other_paths) {
    if (makes_call(path) && !makes_call(region.block)) continue;
    cycles.push_back(predictor.predict(path).cycles);
  }
  return cycles;
}

// For a summary that has its prediction and its warnings.
void conclude(const Region& region, const LoweredBlock& lowered, std::vector<double> cycles,
              Predictor& predictor, RegionSummary& summary) {
  summary.limit = limit_of(summary.prediction, predictor.cpu());
  if (!region.other_paths.empty() || !region.choices.empty()) {
    const std::size_t with_calls = region.other_paths.size() - cycles.size();
    cycles.push_back(summary.prediction.cycles);
    summary.paths = PathRange{.choices = region.choices,
                              .fewest_cycles = std::ranges::min(cycles),
                              .most_cycles = std::ranges::max(cycles),
                              .count = cycles.size(),
                              .more = region.more_paths,
                              .with_calls = with_calls};
  }
  set_interval(kinds_of(lowered, summary.prediction), predictor.model(), summary);
}

// The calling thread takes the first, with `predictor`. Others get clones.
void run_tasks(const std::vector<Task>& tasks, Predictor& predictor, std::size_t threads) {
  std::vector<Predictor> clones;
  while (clones.size() + 1 < threads) clones.push_back(predictor.clone());
  std::size_t started = 0;
  const auto make_worker = [&] {
    Predictor& own = started++ == 0 ? predictor : clones[started - 2];
    return [&tasks, &own](std::size_t index) {
      tasks[index](own);
      return true;
    };
  };
  parallel_map(tasks.size(), threads, make_worker, [](std::size_t, bool) {});
}

std::optional<Timeline> short_timeline(const LoweredBlock& lowered) {
  constexpr std::size_t rows = 64;
  constexpr std::size_t most_ops = 400;
  if (lowered.ops.size() > most_ops) return {};
  const int iterations = static_cast<int>(std::clamp<std::size_t>(rows / lowered.ops.size(), 2, 8));
  return record_timeline(lowered, {iterations, 0}, iterations);
}

void add_views(const Subject& subject, const ExplainOptions& options, Explanation& explanation) {
  if (subject.region.block.is_loop) {
    const Streams streams = work_of(explanation.data.streams);
    if (streams.dense) explanation.bytes = streams.bytes;
  }
  if (options.graph) explanation.dependences = dependence_graph(subject);
  if (options.timeline) explanation.timeline = record_timeline(subject.lowered, *options.timeline);
  if (options.short_timeline) explanation.timeline = short_timeline(subject.lowered);
  if (options.statistics) explanation.statistics = gather_statistics(subject.lowered);
}

}  // namespace

std::string RegionSummary::member() const {
  const std::size_t open = file.rfind('(');
  if (open == std::string::npos || !file.ends_with(')')) return {};
  return file.substr(open + 1, file.size() - open - 2);
}

Mention Explanation::mention(std::uint32_t index) const {
  const ExplainedInstruction& one = instructions[index];
  return one.listed.mention(index, one.address, one.opcode, summary.line != 0);
}

std::vector<Mention> Explanation::mentions(std::span<const std::uint32_t> indices) const {
  std::vector<Mention> named;
  named.reserve(indices.size());
  for (const std::uint32_t index : indices) named.push_back(mention(index));
  return named;
}

RegionSummary identify(const Region& region) {
  const std::vector<Instruction>& code = region.block.instructions;
  std::uint32_t opcodes = 0;
  for (const Instruction& instruction : code) opcodes = (opcodes ^ instruction.opcode) * 0x1000193U;
  return {.kind = region.kind,
          .name = region.name,
          .file = region.file,
          .function = region.function,
          .label = region.label,
          .address = region.block.instructions.front().address,
          .line = starting_line(region),
          .source = statement_of(region),
          .instruction_count = code.size(),
          .entry = region.entry,
          .lowest_address = std::ranges::min_element(code, {}, &Instruction::address)->address,
          .end_address = std::ranges::max_element(code, {}, &Instruction::address)->end(),
          .opcodes = opcodes,
          .has_inner_loops = region.has_inner_loops};
}

RegionSummary summarize(const Region& region, Predictor& predictor, bool levels) {
  std::vector<double> others = cycles_of_other_paths(region, predictor);
  const LoweredBlock& lowered = predictor.lower(region.block);
  RegionSummary summary = identify(region);
  summary.prediction = predictor.predict(lowered);
  add_warnings(region, lowered, summary);
  conclude(region, lowered, std::move(others), predictor, summary);
  if (!levels) return summary;
  summary.levels =
      find_levels(lowered, summary.prediction, predictor.streams_of(region.block), predictor);
  return summary;
}

Explanation explain(const Region& region, Predictor& predictor, const ExplainOptions& options,
                    AdviceAids* aids, const std::function<void(RegionSummary&)>& add_nest) {
  // Each further thread costs a copy of the block and of its plan.
  constexpr std::size_t most_threads = 4;
  const bool is_large = region.block.instructions.size() > most_ops_for_every_limit;
  const std::size_t threads = is_large ? std::min(options.threads, most_threads) : 1;
  Explanation explanation{.isa = region.block.isa, .syntax = region.syntax};
  RegionSummary& summary = explanation.summary;
  DataDetails& data = explanation.data;
  std::vector<double> others = cycles_of_other_paths(region, predictor);

  std::optional<AddressTracer> tracer;
  std::packaged_task<std::span<const TracedAccess>()> tracing;
  KnownTrace trace;
  if (is_large) {
    tracing = decltype(tracing)(
        [&] { return tracer.emplace().trace(region.block, predictor.assumptions().conditions); });
    trace = [traced = tracing.get_future().share()] { return traced.get(); };
  }
  const auto follow_addresses = [&] {
    if (is_large) tracing();
    StreamSet streams = predictor.streams_of(region.block);
    if (!streams.streams.empty()) data.streams = std::move(streams);
  };
  const LoweredBlock* lowered = nullptr;
  side_by_side(threads, follow_addresses, [&] {
    summary = identify(region);
    add_instructions(region, explanation);
    lowered = &predictor.lower(region.block, trace);
  });

  Subject subject{.region = region, .lowered = *lowered, .trace = trace};
  const auto describe = [&] {
    add_warnings(region, *lowered, summary);
    subject.chains = loop_carried_chains(*lowered);
    add_details(subject, explanation);
  };
  side_by_side(threads, describe, [&] { subject.prediction = predictor.predict(*lowered); });
  summary.prediction = subject.prediction;
  conclude(region, *lowered, std::move(others), predictor, summary);

  DataMover::KnownWaits waits;
  std::optional<Advising> advising;
  std::vector<Task> tasks;  // Those that may take longest come first.
  tasks.emplace_back([&](Predictor&) { add_cause(subject, explanation); });
  if (options.what_ifs && !region.has_inner_loops) {
    tasks.emplace_back([&](Predictor& own) { explanation.what_ifs = what_ifs(subject, own); });
    tasks.emplace_back([&](Predictor& own) {
      if (const auto doubt = placement_doubt(subject, own)) summary.warnings.push_back(*doubt);
    });
    advising.emplace(subject, data.streams, predictor, waits).add_trials(tasks);
  }
  tasks.emplace_back([&](Predictor& own) {
    summary.levels = find_levels(*lowered, subject.prediction, data.streams, own, &data,
                                 options.size_curve, &waits);
  });
  tasks.emplace_back([&](Predictor&) { add_views(subject, options, explanation); });
  run_tasks(tasks, predictor, threads);

  if (add_nest) add_nest(summary);
  if (summary.nest) {
    // These are of its own instructions alone, and would contradict its levels.
    data.curve.clear();
    data.roofline = {};
  }
  if (!advising) return explanation;
  if (lowered->block != &region.block) predictor.lower(region.block, trace);
  explanation.advice = advising->finish(summary, predictor, aids);
  return explanation;
}

}  // namespace takt
