#include "predict/lowering.h"

#include <algorithm>
#include <vector>

#include "flow/addresses.h"
#include "predict/alternatives.h"
#include "predict/cache_access.h"
#include "predict/caches/misses.h"
#include "predict/dependences.h"
#include "predict/memory_dependences.h"
#include "predict/renaming.h"
#include "predict/splits.h"
#include "predict/wakeups.h"

namespace takt {
namespace {

Context::Pair place_in_pair(const Cpu& cpu, const Op& first, const Op& second) {
  switch (fusion_of(cpu, first, second).executes) {
    case Fusion::Executes::first: return Context::Pair::after_first;
    case Fusion::Executes::second: return Context::Pair::after_second;
    default: return Context::Pair::after_both;
  }
}

void find_contexts(std::span<const MemoryDependence> dependences, bool is_irregular,
                   const LoweredBlock& lowered, std::vector<Context>& contexts) {
  const Cpu& cpu = *lowered.cpu;
  Context usual = plain_context(lowered.assumptions);
  usual.is_irregular = is_irregular;
  contexts.assign(lowered.ops.size(), usual);
  for (std::size_t i = 0; i < lowered.ops.size(); ++i) {
    if (!lowered.ops[i].fused_with_next) continue;
    contexts[i].pair = Context::Pair::leads;
    contexts[i + 1].pair = place_in_pair(cpu, lowered.ops[i], lowered.ops[i + 1]);
  }
  for (const MemoryDependence& dependence : dependences) {
    contexts[dependence.load].reads_a_store = true;
    contexts[dependence.store].blocks_a_load |= cpu.memory.failed_forwards_block &&
                                                dependence.distance <= 1 &&
                                                dependence.kind == DependenceKind::failed_forward;
  }
}

void apply_contexts(std::span<const Context> contexts, Blueprints& blueprints,
                    LoweredBlock& lowered, Contents& contents) {
  const Context plain = plain_context(lowered.assumptions);
  for (std::size_t i = 0; i < lowered.ops.size(); ++i) {
    Op& op = lowered.ops[i];
    if (contexts[i] == plain && op.timing == op.blueprint->op.timing) continue;
    const bool runs_next =
        op.fused_with_next && contexts[i + 1].pair == Context::Pair::after_second;
    op.blueprint = &blueprints.find(*lowered.cpu, *op.instruction, *op.timing,
                                    *lowered.ops[runs_next ? i + 1 : i].timing, contexts[i]);
    contents.add(*op.blueprint);
  }
}

// The block has been made without them. False if no op has any.
bool set_alternatives(const LoweredBlock& lowered, std::span<Context> contexts) {
  std::vector<const std::vector<Uops>*> undecided;
  for (const Op& op : lowered.ops) {
    if (!op.timing->alternatives.empty()) undecided.push_back(&op.timing->alternatives);
  }
  if (undecided.empty() || lowered.assumptions.even_ports) return false;
  PortDemands fixed;
  fixed.add(lowered.uops);
  const std::vector<std::size_t> choices = choose_alternatives(fixed, undecided);
  auto choice = choices.begin();
  for (std::size_t i = 0; i < lowered.ops.size(); ++i) {
    if (lowered.ops[i].timing->alternatives.empty()) continue;
    contexts[i].alternative = static_cast<std::uint16_t>(*choice++);
  }
  return true;
}

void close_ports_to_vectors(Traits present, LoweredBlock& lowered) {
  const PortMask closed = lowered.cpu->renamer.ports_closed_by_512;
  if (closed == 0 || !present.has(Trait::vector512)) return;
  for (const Node& node : lowered.nodes) {
    if (!lowered.ops[node.op].instruction->has(Trait::vector)) continue;
    for (Uop& uop : std::span(lowered.uops).subspan(node.first_uop, node.uop_count)) {
      if ((uop.ports & ~closed) != 0) uop.ports &= ~closed;
    }
  }
}

}  // namespace

struct Lowering::Workspace {
  AddressTracer tracer;
  MemoryDependenceFinder finder;
  GraphMaker graph;
  std::vector<Context> contexts;  // By op.
};

Lowering::Lowering() : workspace_(std::make_unique<Workspace>()) {}
Lowering::Lowering(Lowering&& other) noexcept = default;
Lowering& Lowering::operator=(Lowering&& other) noexcept = default;
Lowering::~Lowering() = default;

void Lowering::lower(const Block& block, Model& model, const Assumptions& assumptions,
                     LoweredBlock& lowered, const KnownTrace& recorded) {
  const Cpu& cpu = model.cpu();
  lowered.block = &block;
  lowered.cpu = &cpu;
  if (&assumptions != &lowered.assumptions) lowered.assumptions = assumptions;
  Blueprints& blueprints = Blueprints::of(model);
  blueprints.drop_unlisted();
  Contents contents = make_ops(model, blueprints, lowered);

  std::span<const MemoryDependence> dependences;
  const bool has_addresses = contents.stores || (contents.traits.has(Trait::load) &&
                                                 may_split_loads(lowered.ops, cpu.memory));
  bool may_split = false;
  if (has_addresses) {
    auto accesses = recorded ? recorded() : std::span<const TracedAccess>();
    if (accesses.empty()) accesses = workspace_->tracer.trace(block, assumptions.conditions);
    may_split = !std::ranges::all_of(accesses, &TracedAccess::is_aligned);
    if (may_split) assign_split_loads(accesses, cpu.memory, lowered.ops);
    if (assumptions.track_memory && contents.traits.has(Trait::load))
      dependences = workspace_->finder.find(block, accesses, cpu.memory);
    assign_commit_cycles(accesses, dependences, cpu.memory, lowered.ops);
    if (may_split) charge_page_splits(accesses, lowered);
  }
  std::vector<Context>& contexts = workspace_->contexts;
  const bool is_irregular =
      contents.rarities.has(Blueprint::Rarity::forced_latency) ||
      (cpu.renamer.renames_high_bytes && contents.traits.has(Trait::high_byte));
  const bool is_plain = contents.is_plain && !is_irregular && dependences.empty() &&
                        !contents.rarities.has(Blueprint::Rarity::alternatives);
  const auto make_graph = [&] {
    if (!is_plain) apply_contexts(contexts, blueprints, lowered, contents);
    workspace_->graph.make(dependences, contents, lowered);
    close_ports_to_vectors(contents.traits, lowered);
  };
  if (!is_plain) find_contexts(dependences, is_irregular, lowered, contexts);
  make_graph();
  if (!is_plain && set_alternatives(lowered, contexts)) make_graph();
  charge_wakeups(lowered);
  if (may_split) charge_split_latencies(lowered);
  assign_misses(workspace_->tracer, lowered);
}

}  // namespace takt
