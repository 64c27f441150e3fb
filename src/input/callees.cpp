#include "input/callees.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "input/no_return_names.h"

namespace takt {
namespace {

// "abort" for abort@plt, abort@GOTPCREL, abort@GLIBC_2.2.5 and __imp_abort.
std::string_view without_decoration(std::string_view symbol) {
  if (symbol.starts_with("__imp_")) symbol.remove_prefix(std::string_view("__imp_").size());
  // Microsoft's mangled names are full of '@', and need no suffix.
  return symbol.starts_with('?') ? symbol : symbol.substr(0, symbol.find('@', 1));
}

Callee with_name(Callee callee, std::string_view symbol) {
  if (!symbol.empty()) callee.symbol = symbol;
  callee.returns = callee.returns && !name_says_no_return(symbol, callee.entry.has_value());
  return callee;
}

}  // namespace

const CodeSection& CalleeFinder::section_of(CodeAddress place) const {
  return programs_[place.image].image->sections[place.section];
}

Callee CalleeFinder::callee_of(CodeAddress section, const ScannedInstruction& call,
                               JumpTargets* targets) {
  const bool direct = call.flow != Flow::indirect_call && call.flow != Flow::indirect_jump;
  const mc::CodeImage& image = *programs_[section.image].image;
  if (call.relocated) {
    const auto& reference =
        entries_between(section_of(section).references, call.address, call.end()).back();
    return named(section, image.symbols[reference.symbol],
                 direct ? reference.addend_before(call.end()) : 0);
  }
  if (direct) return at_address(section, call.target);
  const std::optional<LinkedValue> target = targets->target_of(call.address, image.table_base);
  return target ? resolve(section, *target) : Callee();
}

Callee CalleeFinder::resolve(CodeAddress from, const LinkedValue& value) {
  if (value.symbol != no_symbol) {
    const auto& symbols = programs_[from.image].image->symbols;
    return named(from, symbols[value.symbol - section_of(from).symbol_base],
                 value.loaded ? 0 : value.offset);
  }
  const auto address = static_cast<std::uint64_t>(value.offset);
  return value.loaded ? in_slot(from, address) : at_address(from, address);
}

Callee CalleeFinder::at_address(CodeAddress from, std::uint64_t address) {
  const std::optional<CodeAddress> entry = programs_[from.image].place_of(from.section, address);
  return entry ? starting_at(*entry) : Callee();
}

Callee CalleeFinder::in_slot(CodeAddress from, std::uint64_t address) {
  const mc::CodeImage::Slot* slot = entry_before(programs_[from.image].image->slots, address);
  if (slot == nullptr || slot->address != address) return {};
  return with_name(slot->target ? at_address(from, *slot->target) : Callee(), slot->symbol);
}

Callee CalleeFinder::named(CodeAddress from, std::string_view symbol, std::int64_t addend) {
  symbol = without_decoration(symbol);
  const std::optional<CodeAddress> start = definition_of(from.image, symbol);
  if (!start) return with_name({}, symbol);
  const Callee callee = at_address(*start, start->address + static_cast<std::uint64_t>(addend));
  const bool is_section = symbol == section_of(*start).name;
  return is_section || addend != 0 ? callee : with_name(callee, symbol);
}

// As a linker chooses: the file's own, or else the first that another member of the archive offers.
std::optional<CodeAddress> CalleeFinder::definition_of(std::uint32_t image,
                                                       std::string_view symbol) {
  for (std::size_t i = definitions_.empty() ? 0 : programs_.size(); i < programs_.size(); ++i) {
    const std::vector<CodeSection>& sections = programs_[i].image->sections;
    for (std::size_t index = 0; index < sections.size(); ++index) {
      const CodeAddress start = programs_[i].start_of(index);
      definitions_.emplace(sections[index].name, Definition{start, true});
      for (const mc::CodeImage::Label& label : sections[index].labels) {
        if (label.name.empty()) continue;
        definitions_.emplace(label.name, Definition{start.at(label.address), label.is_local});
      }
    }
  }
  std::optional<CodeAddress> own;
  std::optional<CodeAddress> offered;
  for (auto [entry, end] = definitions_.equal_range(symbol); entry != end; ++entry) {
    const auto [place, is_local] = entry->second;
    if (place.image == image) {
      if (own && own != place) return std::nullopt;  // Sections may share a name.
      own = place;
    } else if (!is_local) {
      offered = std::min(offered.value_or(place), place);
    }
  }
  return own ? own : offered;
}

Callee CalleeFinder::starting_at(CodeAddress entry) {
  constexpr int deepest = 100;
  const Function& function = programs_[entry.image].function_at(entry.section, entry.address);
  const bool is_start = function.address == entry.address;
  const std::string_view symbol = is_start ? function.symbol : "";
  if (const auto returns = function.returns.get(); returns && is_start) {
    return {symbol, entry, *returns};
  }
  Callee callee{symbol, entry};
  if (depth_ == deepest) return callee;
  // While it is being looked at it counts as returning, which settles recursion.
  const auto [known, is_new] = known_.try_emplace(entry, callee);
  if (!is_new) return known->second;

  ++depth_;
  if (is_start && function.is_resolver) {
    callee.entry.reset();
  } else if (const std::optional<Callee> behind = behind_stub(entry, function)) {
    callee = *behind;
    callee.stub = entry;
  } else if (symbol.ends_with("@plt")) {
    callee = named(entry, symbol, 0);
  } else {
    callee.returns =
        !name_says_no_return(symbol, true) &&
        ((is_start && function.ends_plainly.get()) || has_way_out(entry, function.end));
    if (is_start) function.returns.set(callee.returns);
  }
  --depth_;
  known->second = callee;
  if (is_start && function.returns.get().has_value()) known_.erase(known);
  return callee;
}

// Whatever the format and the linker, a stub is a few instructions that jump through a slot.
std::optional<Callee> CalleeFinder::behind_stub(CodeAddress entry, const Function& function) {
  constexpr int longest_stub = 6;
  const mc::CodeImage& image = *programs_[entry.image].image;
  if (image.slots.empty()) return std::nullopt;
  const bool has_name = function.address == entry.address && !function.symbol.empty() &&
                        !function.symbol.ends_with("@plt");
  Scanner scanner(section_of(entry), entry.address, section_of(entry).end(), decoder_);
  ScannedInstruction step;
  for (int left = has_name ? 1 : longest_stub; left > 0 && step.flow == Flow::next; --left) {
    if (!scanner.next(step)) break;
  }
  if (step.flow != Flow::indirect_jump) return std::nullopt;
  const FlowGraph stub{{.address = entry.address, .end = step.end()}};
  const std::optional<LinkedValue> slot = JumpTargets(section_of(entry), stub, decoder_)
                                              .target_of(step.address, image.table_base, true);
  if (!slot || !slot->loaded) return std::nullopt;
  const Callee callee = resolve(entry, *slot);
  return callee.entry || !callee.symbol.empty() ? std::optional(callee) : std::nullopt;
}

// Any return counts, not only those that the entry reaches: an exception's handler may lead to it.
// The exception is a plain epilogue after a call that never returns.
bool CalleeFinder::has_way_out(CodeAddress entry, std::uint64_t end) {
  constexpr std::uint64_t largest_examined = 16 << 10;
  if (end - entry.address > largest_examined) return true;
  const auto returns = [&](const ScannedInstruction& call, std::uint64_t run_start) {
    const FlowGraph run{{.address = run_start, .end = call.end()}};
    JumpTargets targets(section_of(entry), run, decoder_);
    return callee_of(entry, call, &targets).returns;
  };
  std::vector<std::uint64_t> labels;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> runs;  // No jump may enter these.
  ScannedInstruction transfer;  // The latest, and where its run starts.
  std::uint64_t transfer_start = entry.address;
  std::uint64_t start = entry.address;
  Flow last = Flow::next;
  Scanner scanner(section_of(entry), entry.address, end, decoder_);
  for (ScannedInstruction step; scanner.next(step);) {
    if (!step.padding) last = step.flow;
    if (step.flow == Flow::next) continue;
    if (step.jumps_directly() && step.target >= entry.address && step.target < end) {
      labels.push_back(step.target);
    } else if (step.flow == Flow::ret) {
      if (!transfer.calls() || returns(transfer, transfer_start)) return true;
      runs.emplace_back(transfer.flow == Flow::call ? transfer.address : transfer_start,
                        step.address);
    } else if (!step.calls() && step.flow != Flow::trap) {
      if (returns(step, start)) return true;
      if (step.flow == Flow::indirect_jump) runs.emplace_back(start, step.address);
    }
    transfer = step;
    transfer_start = std::exchange(start, step.end());
  }
  std::ranges::sort(labels);
  return last == Flow::next || last == Flow::conditional_jump ||
         std::ranges::any_of(runs, [&](const auto& run) {
           const auto label = std::ranges::upper_bound(labels, run.first);
           return label != labels.end() && *label <= run.second;
         });
}

}  // namespace takt
