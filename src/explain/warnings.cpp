#include "explain/warnings.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "flow/addresses.h"
#include "isa/diagnostic_kind.h"

namespace takt {
namespace {

// Each kind and its facts, with the instructions that it is about.
using Doubts =
    std::map<std::pair<DiagnosticKind, std::vector<Diagnostic::Fact>>, std::vector<std::uint32_t>>;

// Whether the CPU's own warnings, which every report has, name the lender.
bool admits_loan(const Cpu& cpu, const Source& source) {
  const auto names_lender = [&](const Diagnostic::Fact& fact) {
    const auto* text = std::get_if<std::string>(&fact);
    return text != nullptr && text->find(source.detail) != std::string::npos;
  };
  return std::ranges::any_of(cpu.warnings, [&](const Diagnostic& warning) {
    return std::ranges::any_of(warning.facts, names_lender);
  });
}

void add_timing_doubts(const Timing& timing, const Cpu& cpu, std::uint32_t index, Doubts& doubts) {
  if (!timing.missing_feature.empty()) {
    doubts[{DiagnosticKind::missing_feature, {std::string(timing.missing_feature), cpu.name}}]
        .push_back(index);
  }
  if (timing.source.kind == Source::Kind::placeholder) {
    doubts[{DiagnosticKind::no_timing, {cpu.name}}].push_back(index);
  } else if (timing.source.kind == Source::Kind::borrowed && !timing.source.is_inherited &&
             !admits_loan(cpu, timing.source)) {
    doubts[{DiagnosticKind::borrowed_timing, {std::string(timing.source.detail)}}].push_back(index);
  }
}

void add_data_doubts(const LoweredBlock& lowered, Doubts& doubts) {
  if (lowered.misses.empty()) return;
  const Hierarchy& caches = lowered.cpu->caches;
  if (!caches.is_described) {
    doubts[{DiagnosticKind::unknown_caches, {}}];
    return;
  }
  for (const MemoryLevel level : levels_past_l1) {
    const auto reaches = [level](const Miss& miss) { return miss.mix.lines[level] > 0; };
    if (std::ranges::none_of(lowered.misses, reaches)) continue;
    if (level == MemoryLevel::memory) {
      if (!caches.rules.calibrated) doubts[{DiagnosticKind::typical_memory, {}}];
    } else if (caches[level].is_guess) {
      doubts[{DiagnosticKind::guessed_cache, {std::string(level_name(level))}}];
    }
  }
}

// A quick test, which most ops fail, for all that add_timing_doubts() and the next one find.
bool may_be_doubted(const Op& op) {
  constexpr Traits doubtful{Trait::branch, Trait::assumed_vector_type, Trait::repeated,
                            Trait::barrier, Trait::atomic};
  return op.instruction->traits.has_any(doubtful) || divides(*op.instruction) ||
         op.timing->depends_on_values || !op.timing->missing_feature.empty() ||
         op.timing->source.kind >= Source::Kind::borrowed;
}

std::optional<DiagnosticKind> variable_time_doubt(const Op& op) {
  const Instruction& instruction = *op.instruction;
  if (op.situation.has(Trait::known_count)) return {};
  if (is_call(instruction.flow)) return DiagnosticKind::unseen_callee;
  if (instruction.has(Trait::assumed_vector_type)) return DiagnosticKind::assumed_vector_type;
  if (instruction.has(Trait::repeated)) return DiagnosticKind::unknown_count;
  if (instruction.has(Trait::barrier)) return DiagnosticKind::barrier;
  if (instruction.has(Trait::atomic)) return DiagnosticKind::atomic;
  // Most cores end it early when the quotient is short.
  if (divides(instruction) && !instruction.has(Trait::vector)) return DiagnosticKind::division;
  if (op.timing->depends_on_values) return DiagnosticKind::variable_time;
  return {};
}

// By op: whether it accesses an address that comes from a load of the same iteration.
std::vector<bool> loaded_addresses(const LoweredBlock& lowered) {
  std::vector<bool> by_op(lowered.ops.size());
  std::vector<bool> loaded;
  for (const Node& node : lowered.nodes) {
    const bool takes_loaded = std::ranges::any_of(lowered.edges_to(node), [&](const Edge& edge) {
      return edge.distance == 0 && !through_memory(edge.kind) && loaded[edge.from];
    });
    loaded.push_back(takes_loaded || node.stage == Stage::load);
    if (takes_loaded && node.stage == Stage::load) by_op[node.op] = true;
  }
  return by_op;
}

bool chases_pointers(const LoweredBlock& lowered) {
  return std::ranges::any_of(loop_carried_chains(lowered), [&](const Chain& chain) {
    return std::ranges::any_of(chain.edges, [&](std::uint32_t index) {
      const Edge& edge = lowered.edges[index];
      return lowered.nodes[edge.to].stage == Stage::load && !through_memory(edge.kind);
    });
  });
}

// The instructions that update memory at an address from the data, as a histogram's do.
std::vector<std::uint32_t> indirect_updates(const Block& block, const LoweredBlock& lowered) {
  const auto stores = [](const Op& op) { return op.stores != 0; };
  if (!block.is_loop || std::ranges::none_of(lowered.ops, stores)) return {};
  const std::vector<bool> indirect = loaded_addresses(lowered);
  if (std::ranges::count(indirect, true) == 0) return {};
  AddressTracer tracer;
  std::set<std::int64_t> loaded;
  std::vector<std::uint32_t> updates;
  for (const TracedAccess& traced : tracer.trace(block)) {
    if (traced.is_affine() || !traced.access->contiguous) continue;
    if (indirect[traced.instruction]) loaded.insert(traced.addresses[2]);
    if (traced.access->stores && loaded.contains(traced.addresses[2])) {
      updates.push_back(traced.instruction);
    }
  }
  // A walk along a list does not come to the same node twice running.
  if (!updates.empty() && chases_pointers(lowered)) return {};
  return updates;
}

}  // namespace

bool makes_call(const Block& block) {
  return std::ranges::any_of(block.instructions, is_call, &Instruction::flow);
}

void add_unlisted_warnings(const LoweredBlock& trace, RegionSummary& summary) {
  Doubts doubts;
  add_data_doubts(trace, doubts);
  for (const Op& op : trace.ops) {
    if (op.mispredicted && trace.cpu->front_end.misprediction_is_guess) {
      doubts[{DiagnosticKind::guessed_misprediction, {}}];
    }
    add_timing_doubts(*op.timing, *trace.cpu, 0, doubts);
    const auto kind = variable_time_doubt(op);
    if (kind && kind != DiagnosticKind::unseen_callee) doubts.try_emplace({*kind, {}});
    summary.lacks_feature |= !op.timing->missing_feature.empty();
    summary.has_placeholder |= op.timing->source.kind == Source::Kind::placeholder;
  }
  for (const auto& entry : doubts) {
    const auto is_same = [&](const Diagnostic& told) {
      return told.kind == entry.first.first && told.facts == entry.first.second;
    };
    if (std::ranges::any_of(summary.warnings, is_same)) continue;
    summary.warnings.push_back({entry.first.first, entry.first.second});
  }
}

bool may_warn(const Region& region, const LoweredBlock& lowered) {
  return !region.warnings.empty() || region.block.is_loop || !lowered.misses.empty() ||
         std::ranges::any_of(lowered.ops, [](const Op& op) { return may_be_doubted(op); });
}

void add_warnings(const Region& region, const LoweredBlock& lowered, RegionSummary& summary) {
  Doubts doubts;
  for (std::uint32_t index = 0; index < lowered.ops.size(); ++index) {
    const Op& op = lowered.ops[index];
    if (!may_be_doubted(op)) continue;
    add_timing_doubts(*op.timing, *lowered.cpu, index, doubts);
    summary.lacks_feature |= !op.timing->missing_feature.empty();
    summary.has_placeholder |= op.timing->source.kind == Source::Kind::placeholder;
    if (const auto kind = variable_time_doubt(op)) doubts[{*kind, {}}].push_back(index);
    summary.has_call |= is_call(op.instruction->flow);
  }
  for (const std::uint32_t index : indirect_updates(region.block, lowered)) {
    doubts[{DiagnosticKind::indirect_update, {}}].push_back(index);
  }
  add_data_doubts(lowered, doubts);
  summary.warnings = region.warnings;
  for (const auto& [doubt, indices] : doubts) {
    summary.warnings.push_back({doubt.first, doubt.second, region.mentions(indices)});
  }
}

}  // namespace takt
