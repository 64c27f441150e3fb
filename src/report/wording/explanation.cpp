#include "report/wording/explanation.h"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "report/wording/phrases.h"
#include "support/text.h"

namespace takt {
namespace {

std::string_view reason_text(BranchChoice::Reason reason) {
  using enum BranchChoice::Reason;
  switch (reason) {
    case first_case: return "its first case";
    case other_aborts: return "the other way aborts";
    case other_calls: return "the other way makes a call";
    case enters_loop: return "that way leads into a loop";
    case backward: return "backward jumps mostly are";
    case seldom_equal: return "values are seldom equal";
    case layout: return "the likely way is laid out straight";
    case given: return "it mostly goes that way";
    case asked_for: return "the less likely way, which the address or the loop needs";
  }
  return {};
}

// Copies that the renamer eliminates are no part of the story.
std::string chain_members(const Explanation& explanation, const ExplainedChain& chain) {
  std::vector<Mention> members;
  std::vector<double> latencies;
  for (const Dependence& link : chain.links) {
    if (link.latency == 0 && !explanation.instructions[link.from].accesses_memory) continue;
    members.push_back(explanation.mention(link.from));
    latencies.push_back(link.latency);
  }
  constexpr std::size_t most_named = 4;
  if (members.size() > most_named) return "a chain of " + tallied(members, latencies);
  std::vector<std::string> names(members.size());
  std::ranges::transform(members, names.begin(), mnemonic);
  return join(names, " → ");
}

std::string_view route_text(ExplainedChain::Route route) {
  using enum ExplainedChain::Route;
  switch (route) {
    case registers: break;
    case failed_forward: return " through a failed store forward";
    case false_dependence: return " through a false dependence";
    case memory: return " through memory";
    case address: return " through the address of a load";
  }
  return {};
}

}  // namespace

std::string_view name_of(Region::Kind kind) {
  return kind == Region::Kind::marked ? "marked" : kind == Region::Kind::loop ? "loop" : "whole";
}

std::string_view name_of(DependenceKind kind) {
  switch (kind) {
    case DependenceKind::internal:
    case DependenceKind::value: break;
    case DependenceKind::merge: return "merge";
    case DependenceKind::false_dependence: return "false_dependence";
    case DependenceKind::forwarded: return "forwarded";
    case DependenceKind::renamed: return "renamed";
    case DependenceKind::failed_forward: return "failed_forward";
  }
  return "value";
}

std::string_view name_of(Note note) {
  switch (note) {
    case Note::fused: return "fused";
    case Note::zero_idiom: return "zero idiom";
    case Note::eliminated: return "eliminated";
    case Note::microcoded: return "microcoded";
    case Note::stack_sync: return "stack sync";
    case Note::taken: return "taken";
    case Note::false_dependence: return "false dependence";
    case Note::forwarded: return "forwarded";
    case Note::renamed_load: return "renamed load";
    case Note::failed_forward: return "failed forward";
    case Note::split_load: return "split load";
    case Note::placeholder_timing: return "placeholder timing";
  }
  return {};
}

std::string region_place(const RegionSummary& summary) {
  if (summary.line != 0) return fmt::format("{}:{}", summary.file, summary.line);
  if (summary.kind == Region::Kind::whole) return summary.file;
  return fmt::format("{}:{:#x}", summary.file, summary.address);
}

std::string region_title(const RegionSummary& summary) {
  switch (summary.kind) {
    case Region::Kind::marked:
      return (summary.function.empty() ? "" : summary.function + ", ") +
             (summary.name.empty() ? "marked region" : "region " + summary.name);
    case Region::Kind::loop:
      if (!summary.label.empty() && summary.label != summary.function) {
        // The name has the function without its parameters.
        const std::string function = summary.name.substr(0, summary.name.rfind("+0x"));
        return (summary.function.empty() ? "" : function + ", ") + "loop " + summary.label;
      }
      return summary.name.empty() ? "loop" : "loop " + summary.name;
    case Region::Kind::whole: break;
  }
  if (summary.nest) return summary.function;
  return summary.function.empty() ? "" : summary.function + ", as one block";
}

std::string path_text(std::span<const BranchChoice> choices) {
  constexpr std::size_t most_told = 3;
  std::vector<std::string> told;
  for (const BranchChoice& choice : choices.first(std::min(choices.size(), most_told))) {
    const std::string_view reason = reason_text(choice.reason);
    told.push_back(choice.chosen_case.empty()
                       ? fmt::format("the jump at {} is {}taken ({})", choice.place,
                                     choice.taken ? "" : "not ", reason)
                       : fmt::format("the switch at {} goes to {} ({})", choice.place,
                                     choice.chosen_case, reason));
  }
  if (choices.size() > most_told) {
    told.push_back(fmt::format("{} more by the same rules", choices.size() - most_told));
  }
  return join(told, "; ");
}

std::string chain_text(const Explanation& explanation, const ExplainedChain& chain) {
  const Dependence& closing = *std::ranges::max_element(chain.links, {}, &Dependence::distance);
  return fmt::format("{} carries {}{} {}", chain_members(explanation, chain),
                     through_memory(closing.kind) ? "a value" : explanation.name_of(closing.reg),
                     route_text(chain.route),
                     chain.iterations == 1 ? "to the next iteration"
                                           : fmt::format("over {} iterations", chain.iterations));
}

std::string carrier_text(const Explanation& explanation, DependenceKind kind, Register reg) {
  return through_memory(kind) ? "memory" : explanation.name_of(reg);
}

std::string ports_text(const ExplainedInstruction& instruction) {
  std::string text;
  for (const auto& [ports, cycles] : instruction.cost->ports) {
    if (!text.empty()) text += ' ';
    if (cycles != 1) text += short_number(cycles) + '*';
    text += ports;
  }
  return text;
}

std::string_view stall_text(Stall stall) {
  switch (stall) {
    case Stall::front_end: return "front end behind";
    case Stall::reorder_buffer: return "reorder buffer full";
    case Stall::scheduler: return "scheduler full";
    case Stall::integer_registers: return "no integer register free";
    case Stall::vector_registers: return "no vector register free";
    case Stall::load_queue: return "load queue full";
    case Stall::store_queue: return "store queue full";
    case Stall::group: return "dispatch group cut short";
    case Stall::operand: return "operand not ready";
    case Stall::unit: return "unit busy";
  }
  return {};
}

}  // namespace takt
