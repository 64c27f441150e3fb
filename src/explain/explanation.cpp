#include "explain/explanation.h"

#include <algorithm>

#include "explain/alignment.h"
#include "explain/interval.h"
#include "explain/steps.h"
#include "explain/warnings.h"
#include "flow/streams.h"
#include "predict/kind.h"
#include "support/library_source.h"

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

// Gives the likeliest path, lowered. The others go first, since each lowering replaces the last.
const LoweredBlock& summarize_into(const Region& region, Predictor& predictor,
                                   RegionSummary& summary) {
  std::vector<double> cycles;
  for (const Block& path : region.other_paths) {
    if (makes_call(path) && !makes_call(region.block)) continue;
    cycles.push_back(predictor.predict(path).cycles);
  }
  const std::size_t with_calls = region.other_paths.size() - cycles.size();

  const LoweredBlock& lowered = predictor.lower(region.block);
  summary = identify(region);
  summary.prediction = predictor.predict(lowered);
  summary.limit = limit_of(summary.prediction, predictor.cpu());
  add_warnings(region, lowered, summary);

  if (!region.other_paths.empty() || !region.choices.empty()) {
    cycles.push_back(summary.prediction.cycles);
    summary.paths = PathRange{.choices = region.choices,
                              .fewest_cycles = std::ranges::min(cycles),
                              .most_cycles = std::ranges::max(cycles),
                              .count = cycles.size(),
                              .more = region.more_paths,
                              .with_calls = with_calls};
  }
  set_interval(kinds_of(lowered, summary.prediction), predictor.model(), summary);
  return lowered;
}

std::optional<Timeline> short_timeline(const LoweredBlock& lowered) {
  constexpr std::size_t rows = 64;
  constexpr std::size_t most_ops = 400;
  if (lowered.ops.size() > most_ops) return {};
  const int iterations = static_cast<int>(std::clamp<std::size_t>(rows / lowered.ops.size(), 2, 8));
  return record_timeline(lowered, {iterations, 0}, iterations);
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
  RegionSummary summary;
  const LoweredBlock& lowered = summarize_into(region, predictor, summary);
  if (levels) summary.levels = find_levels(lowered, summary.prediction, predictor, nullptr, false);
  return summary;
}

Explanation explain(const Region& region, Predictor& predictor, const ExplainOptions& options,
                    AdviceAids* aids, const std::function<void(RegionSummary&)>& add_nest) {
  Explanation explanation{.isa = region.block.isa, .syntax = region.syntax};
  const LoweredBlock& lowered = summarize_into(region, predictor, explanation.summary);
  Subject subject{region, lowered, explanation.summary.prediction, loop_carried_chains(lowered)};

  add_details(subject, explanation);
  add_cause(subject, explanation);
  explanation.summary.levels =
      find_levels(lowered, subject.prediction, predictor, &explanation.data, options.size_curve);
  if (region.block.is_loop) {
    const Streams streams = work_of(explanation.data.streams);
    if (streams.dense) explanation.bytes = streams.bytes;
  }
  if (options.graph) explanation.dependences = dependence_graph(subject);
  const bool tries_changes = options.what_ifs && !region.has_inner_loops;
  if (tries_changes) {
    if (const auto doubt = placement_doubt(subject, predictor)) {
      explanation.summary.warnings.push_back(*doubt);
    }
    explanation.what_ifs = what_ifs(subject, predictor);
  }
  if (options.timeline) explanation.timeline = record_timeline(lowered, *options.timeline);
  if (options.short_timeline) explanation.timeline = short_timeline(lowered);
  if (options.statistics) explanation.statistics = gather_statistics(lowered);

  if (add_nest) add_nest(explanation.summary);
  if (explanation.summary.nest) {
    // These are of its own instructions alone, and would contradict its levels.
    explanation.data.curve.clear();
    explanation.data.roofline = {};
  }
  if (!tries_changes) return explanation;
  if (lowered.block != &region.block) predictor.lower(region.block);
  explanation.advice = advice_for(std::move(subject), explanation, predictor, aids);
  return explanation;
}

}  // namespace takt
