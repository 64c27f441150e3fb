#include "input/functions.h"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

namespace takt {
namespace {

// Of several names for one function, users know "memcpy" rather than "__GI_memcpy".
bool is_better_alias(std::string_view a, std::string_view b) {
  const auto rank = [](std::string_view name) {
    return std::tuple(name.empty(), name.find_first_not_of('_'), name.size());
  };
  return rank(a) < rank(b);
}

std::vector<Function> labelled_functions(const CodeSection& section, bool is_text) {
  std::vector<Function> functions;
  if (section.bytes.empty()) return functions;
  functions.reserve(2 * section.labels.size() + 1);
  // Until its size is known, a function ends where it starts.
  functions.push_back({section.address, section.address});
  const auto close_last = [&](std::uint64_t next) {
    Function& last = functions.back();
    if (last.end == last.address) last.end = next;
    if (const std::uint64_t end = last.end; end < next) functions.push_back({end, next});
  };
  for (const auto& label : entries_between(section.labels, section.address, section.end())) {
    if (!label.is_function) continue;
    if (label.address != functions.back().address) {
      if (label.address < functions.back().end) continue;
      close_last(label.address);
      functions.push_back({label.address, label.address, {}, is_text});
    }
    Function& function = functions.back();
    const std::uint64_t size = std::min(label.size, section.end() - label.address);
    function.end = std::max(function.end, label.address + size);
    function.doubtful = function.doubtful && size == 0;
    function.is_resolver |= label.is_resolver;
    if (is_better_alias(label.name, function.symbol)) function.symbol = label.name;
  }
  close_last(section.end());
  return functions;
}

// Code that neither symbols nor unwind tables describe starts a function wherever it is called.
void add_called_functions(const CodeSection& section, std::vector<Function>& functions,
                          mc::Decoder& decoder) {
  constexpr std::uint64_t largest_padding = 64;
  std::vector<bool> undescribed;
  std::vector<std::uint64_t> targets;
  auto sized = section.labels.begin();
  for (const Function& function : functions) {
    sized = std::find_if(sized, section.labels.end(), [&](const mc::CodeImage::Label& label) {
      return label.address >= function.address && label.size != 0;
    });
    undescribed.push_back(function.end - function.address > largest_padding &&
                          (sized == section.labels.end() || sized->address != function.address));
    if (!undescribed.back()) continue;
    Scanner scanner(section, function.address, function.end, decoder);
    for (ScannedInstruction step; scanner.next(step);) {
      if (step.flow == Flow::call && !step.relocated && !step.reads_pc()) {
        targets.push_back(step.target);
      }
    }
  }
  std::ranges::sort(targets);
  std::vector<Function> divided;
  divided.reserve(functions.size());
  for (std::size_t index = 0; const Function& function : functions) {
    divided.push_back(function);
    if (!undescribed[index++]) continue;
    auto target = std::ranges::upper_bound(targets, function.address);
    for (; target != targets.end() && *target < function.end; ++target) {
      if (*target == divided.back().address) continue;
      divided.back().end = *target;
      divided.push_back({*target, function.end});
    }
  }
  functions = std::move(divided);
}

// How control comes to a label of a listing.
struct Arrivals {
  Flow before = Flow::ret;  // Of the instruction before it.
  bool jumped_to = false;
  bool jumped_back_to = false;
  bool branched_forward_to = false;

  // A function's start may be the top of its loop, or the target of a tail call.
  bool show_an_inner_label() const {
    const bool run_into = before == Flow::next || before == Flow::conditional_jump;
    return branched_forward_to || (jumped_to && run_into) ||
           (jumped_back_to && before == Flow::jump);
  }
};

// Hand-written code has plain labels, such as "loop:", inside its functions.
void merge_inner_labels(const CodeSection& section, std::vector<Function>& functions,
                        mc::Decoder& decoder) {
  std::vector<Arrivals> arrivals(functions.size() + 1);
  for (std::size_t index = 0; index < functions.size(); ++index) {
    const bool next_is_doubtful = index + 1 < functions.size() && functions[index + 1].doubtful;
    if (!functions[index].doubtful && !next_is_doubtful) continue;
    Scanner scanner(section, functions[index].address, functions[index].end, decoder);
    for (ScannedInstruction step; scanner.next(step);) {
      if (!step.padding) arrivals[index + 1].before = step.flow;
      const Function* target =
          step.jumps_directly() ? entry_before(functions, step.target) : nullptr;
      if (target == nullptr || target->address != step.target) continue;
      Arrivals& found = arrivals[target - functions.data()];
      found.jumped_to = true;
      found.jumped_back_to |= step.target <= step.address;
      found.branched_forward_to |=
          step.target > step.address && step.flow == Flow::conditional_jump;
    }
  }
  std::vector<Function> merged;
  for (std::size_t index = 0; index < functions.size(); ++index) {
    const Function& function = functions[index];
    // Where a compiler's jump goes to a function's start, it names a second label there.
    const bool sole_label =
        entries_between(section.labels, function.address, function.address + 1).size() == 1;
    if (function.doubtful && sole_label && arrivals[index].show_an_inner_label() &&
        !merged.back().symbol.empty()) {
      merged.back().end = function.end;
    } else {
      merged.push_back(function);
    }
  }
  functions = std::move(merged);
}

}  // namespace

Program::Program(const mc::CodeImage& image, Origin origin, mc::Decoder& decoder, std::size_t index)
    : image(&image), origin(origin), index(index) {
  for (const CodeSection& section : image.sections) {
    functions.push_back(labelled_functions(section, is_text()));
    (is_text() ? merge_inner_labels : add_called_functions)(section, functions.back(), decoder);
    std::vector<std::uint32_t>& stretches = stretches_.emplace_back();
    for (std::uint32_t i = 0; i < functions.back().size(); ++i) {
      const std::uint64_t end = functions.back()[i].end - section.address;
      stretches.resize((end + stretch_bytes - 1) / stretch_bytes, i);
    }
  }
}

const Function& Program::function_at(std::size_t section, std::uint64_t address) const {
  const std::vector<Function>& all = functions[section];
  if (address >= all.back().address) return all.back();
  std::size_t index = stretches_[section][(address - all[0].address) / stretch_bytes];
  while (all[index].end <= address) ++index;
  return all[index];
}

CodeAddress Program::start_of(std::size_t section) const {
  return {static_cast<std::uint32_t>(index), static_cast<std::uint32_t>(section),
          image->sections[section].address};
}

std::optional<CodeAddress> Program::place_of(std::size_t section, std::uint64_t target) const {
  // Only in a linked file can a jump without a relocation leave its section.
  const bool linked = image->sections[section].file_offset.has_value();
  const std::size_t end = linked ? functions.size() : section + 1;
  for (std::size_t other = linked ? 0 : section; other < end; ++other) {
    const CodeSection& code = image->sections[other];
    if (target >= code.address && target < code.end()) return start_of(other).at(target);
  }
  return std::nullopt;
}

std::string Program::symbol_of(const Function& function) const {
  if (!function.symbol.empty() || origin != Origin::object) return std::string(function.symbol);
  return fmt::format("sub_{:x}", function.address);
}

}  // namespace takt
