#include <algorithm>
#include <bit>
#include <unordered_map>
#include <utility>

#include "explain/steps.h"
#include "predict/port_pressure.h"
#include "support/enum_set.h"

namespace takt {
namespace {

double op_latency(const LoweredBlock& lowered, const Op& op) {
  SmallVector<double, 8> starts;
  double latency = 0;
  for (const Node& node : lowered.nodes_of(op)) {
    double start = 0;
    for (const Edge& edge : lowered.edges_to(node)) {
      if (edge.kind != DependenceKind::internal) continue;
      start = std::max(start, starts[edge.from - op.first_node] + edge.latency);
    }
    starts.push_back(start);
    if (node.stage != Stage::stack_sync) latency = std::max(latency, start + node.latency);
  }
  return latency;
}

// A long region has few different costs, and naming ports is slow.
class Costs {
 public:
  explicit Costs(const LoweredBlock& lowered) : lowered_(lowered), shares_(lowered) {}

  std::vector<double> total_pressure() const { return shares_.pressure_of(lowered_.uops); }

  std::shared_ptr<const InstructionCost> of(const Op& op) {
    const Uops uops = uops_of(lowered_, op);
    std::vector<Known>& variants = known_[op.timing];
    for (const Known& known : variants) {
      if (known.uops == uops) return known.cost;
    }
    auto cost = std::make_shared<const InstructionCost>(InstructionCost{
        port_uses(uops), shares_.pressure_of({uops.data(), uops.size()}), op.timing->source});
    variants.push_back({uops, cost});
    return cost;
  }

 private:
  struct Known {
    Uops uops;
    std::shared_ptr<const InstructionCost> cost;
  };

  std::vector<PortUse> port_uses(const Uops& uops) {
    std::vector<PortUse> uses;
    for (const Uop& uop : uops) {
      if (uop.ports == 0) continue;
      std::string& name = port_names_[uop.ports];
      if (name.empty()) name = lowered_.cpu->port_set_name(uop.ports);
      auto use = std::ranges::find(uses, name, &PortUse::ports);
      if (use == uses.end()) use = uses.insert(use, {name});
      use->cycles += uop.cycles;
    }
    return uses;
  }

  const LoweredBlock& lowered_;
  PortShares shares_;
  std::unordered_map<const Timing*, std::vector<Known>> known_;
  std::unordered_map<PortMask, std::string> port_names_;
};

std::vector<Note> op_notes(const LoweredBlock& lowered, std::size_t index) {
  const Op& op = lowered.ops[index];
  const Timing& timing = *op.timing;
  const bool zeroes = timing.independent && op.instruction->has(Trait::zero_idiom);
  EnumSet<DependenceKind> waits;
  for (const Node& node : lowered.nodes_of(op)) {
    for (const Edge& edge : lowered.edges_to(node)) waits.add(edge.kind);
  }
  const std::initializer_list<std::pair<bool, Note>> facts{
      {index > 0 && lowered.ops[index - 1].fused_with_next, Note::fused},
      {zeroes, Note::zero_idiom},
      {timing.eliminated && !zeroes && !op.instruction->has(Trait::nop), Note::eliminated},
      {timing.microcoded, Note::microcoded},
      {op.stack_sync, Note::stack_sync},
      {op.taken_branch && index + 1 < lowered.ops.size(), Note::taken},
      {waits.has(DependenceKind::false_dependence), Note::false_dependence},
      {waits.has(DependenceKind::forwarded), Note::forwarded},
      {waits.has(DependenceKind::renamed), Note::renamed_load},
      {op.loads != 0 && waits.has(DependenceKind::failed_forward), Note::failed_forward},
      {op.split_loads > 0, Note::split_load},
      {timing.source.kind == Source::Kind::placeholder, Note::placeholder_timing},
  };
  std::vector<Note> notes;
  for (const auto& [holds, note] : facts) {
    if (holds) notes.push_back(note);
  }
  return notes;
}

std::vector<PortGroup> port_groups(const LoweredBlock& lowered) {
  std::vector<PortMask> groups;
  for (const Uop& uop : lowered.uops) {
    PortMask ungrouped = uop.ports;
    for (std::size_t index = 0, count = groups.size(); index < count; ++index) {
      const PortMask shared = groups[index] & uop.ports;
      ungrouped &= ~shared;
      if (shared == 0 || shared == groups[index]) continue;
      groups[index] &= ~shared;
      groups.push_back(shared);
    }
    if (ungrouped != 0) groups.push_back(ungrouped);
  }
  std::ranges::sort(groups, {}, [](PortMask ports) { return std::countr_zero(ports); });
  std::vector<PortGroup> named;
  named.reserve(groups.size());
  for (const PortMask ports : groups) named.push_back({lowered.cpu->port_set_name(ports), ports});
  return named;
}

Dependence to_dependence(const Subject& subject, const Edge& edge) {
  return {.from = subject.op_of(edge.from),
          .to = subject.op_of(edge.to),
          .latency = edge.latency,
          .distance = edge.distance,
          .kind = edge.kind,
          .reg = edge.reg};
}

// Counts the stages inside an instruction towards the link that leaves it.
std::vector<Dependence> chain_links(const Subject& subject, const Chain& chain) {
  std::vector<Dependence> links;
  double inside = 0;
  for (const std::uint32_t index : chain.edges) {
    const Edge& edge = subject.lowered.edges[index];
    if (edge.kind == DependenceKind::internal) {
      inside += edge.latency;
    } else {
      links.push_back(to_dependence(subject, edge));
      links.back().latency += std::exchange(inside, 0);
    }
  }
  links.front().latency += inside;
  std::ranges::rotate(links, std::ranges::min_element(links, {}, &Dependence::from));
  return links;
}

ExplainedChain::Route route_of(const LoweredBlock& lowered, const Chain& chain) {
  using enum ExplainedChain::Route;
  EnumSet<DependenceKind> kinds;
  bool chases = false;
  for (const std::uint32_t index : chain.edges) {
    kinds.add(lowered.edges[index].kind);
    chases |= lowered.nodes[lowered.edges[index].to].stage == Stage::load;
  }
  if (kinds.has(DependenceKind::failed_forward)) return failed_forward;
  if (kinds.has(DependenceKind::false_dependence)) return false_dependence;
  if (kinds.has_any({DependenceKind::forwarded, DependenceKind::renamed})) return memory;
  return chases ? address : registers;
}

}  // namespace

void add_instructions(const Region& region, Explanation& explanation) {
  explanation.instructions.reserve(region.listing.size());
  for (const Instruction& instruction : region.block.instructions) {
    const ListedInstruction& listed = region.listing[explanation.instructions.size()];
    explanation.instructions.push_back({.listed = listed,
                                        .address = instruction.address,
                                        .opcode = instruction.name,
                                        .accesses_memory = !instruction.accesses.empty()});
  }
}

void add_details(const Subject& subject, Explanation& explanation) {
  const LoweredBlock& lowered = subject.lowered;
  Costs costs(lowered);
  const CriticalPath path = critical_path(lowered);

  explanation.pressure = costs.total_pressure();
  explanation.port_groups = port_groups(lowered);
  explanation.critical_path = path.latency;
  for (std::size_t index = 0; index < lowered.ops.size(); ++index) {
    const Op& op = lowered.ops[index];
    explanation.uops += op.slots;
    ExplainedInstruction& instruction = explanation.instructions[index];
    instruction.uops = op.slots;
    instruction.latency = op_latency(lowered, op);
    instruction.cost = costs.of(op);
    instruction.on_critical_path = path.on_path[index];
    instruction.critical_latency = path.latency_by_op[index];
    instruction.notes = op_notes(lowered, index);
  }
  for (const Chain& chain : subject.chains) {
    explanation.chains.push_back(
        {chain_links(subject, chain), chain.latency, chain.iterations, route_of(lowered, chain)});
  }
}

std::vector<Dependence> dependence_graph(const Subject& subject) {
  const auto carrier = [&](const Dependence& one) {
    return register_name(subject.region.block.isa, through_memory(one.kind) ? Register{} : one.reg);
  };
  std::vector<Dependence> graph;
  for (const Edge& edge : subject.lowered.edges) {
    if (edge.kind == DependenceKind::internal) continue;
    const Dependence dependence = to_dependence(subject, edge);
    // Several stages of one instruction can wait for the same value.
    const auto same = std::find_if(graph.rbegin(), graph.rend(), [&](const Dependence& other) {
      return other.to != dependence.to ||
             (other.from == dependence.from && other.distance == dependence.distance &&
              carrier(other) == carrier(dependence));
    });
    if (same != graph.rend() && same->to == dependence.to) {
      same->latency = std::max(same->latency, dependence.latency);
    } else {
      graph.push_back(dependence);
    }
  }
  return graph;
}

}  // namespace takt
