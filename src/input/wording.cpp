#include "input/wording.h"

#include <string_view>

#include <fmt/core.h>

#include "mc/demangle.h"

namespace takt {
namespace {

std::string_view statement_text(const mc::CodeImage& image,
                                const mc::CodeImage::Statement& statement) {
  return std::string_view(image.text).substr(statement.text_offset, statement.text_length);
}

std::string_view last_component(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string symbol_named_by(const Program& program, std::size_t section,
                            const Instruction& instruction) {
  const mc::CodeImage& image = *program.image;
  const auto references =
      entries_between(image.sections[section].references, instruction.address, instruction.end());
  if (!references.empty()) {
    const std::string name = mc::demangle_briefly(image.symbols[references[0].symbol]);
    const std::int64_t addend = references[0].addend_for(instruction);
    return addend == 0 ? name : fmt::format("{}{:+#x}", name, addend);
  }
  if (instruction.flow != Flow::call) return {};
  const std::optional<CodeAddress> entry = program.place_of(section, instruction.target);
  if (!entry) return {};
  const Function& callee = program.function_at(entry->section, entry->address);
  return callee.address == entry->address ? mc::demangle_briefly(callee.symbol) : "";
}

}  // namespace

std::string place_name(const Program& program, std::size_t section, std::uint64_t address) {
  const auto* statement = entry_before(program.image->sections[section].statements, address);
  if (statement != nullptr && program.origin == Origin::listing) {
    return fmt::format("line {}", statement->line);
  }
  return fmt::format("{:#x}", address);
}

ListedInstruction lines_of(const Program& program, std::size_t section, std::uint64_t address,
                           const mc::CodeImage::Statement* statement) {
  const mc::CodeImage& image = *program.image;
  ListedInstruction listed;
  if (image.source_line) listed.source = image.source_line(section, address);
  if (program.origin == Origin::listing) {
    if (statement != nullptr) listed.line = statement->line;
  } else if (last_component(listed.source.file) == last_component(image.name)) {
    listed.line = listed.source.line;  // The input is that source file.
  }
  return listed;
}

std::string text_of(const Program& program, std::size_t section, const Instruction& instruction,
                    const mc::CodeImage::Statement* statement, mc::Decoder& decoder) {
  const mc::CodeImage& image = *program.image;
  if (statement != nullptr && statement->address == instruction.address &&
      statement->length == instruction.length && statement->text_length > 0) {
    return std::string(statement_text(image, *statement));
  }
  std::string text = decoder.print(instruction, image.syntax);
  const std::string symbol = symbol_named_by(program, section, instruction);
  if (symbol.empty()) return text;
  const bool has_target = instruction.flow == Flow::call || instruction.flow == Flow::jump ||
                          instruction.flow == Flow::conditional_jump;
  // Before linking, the number in place of the target means nothing.
  return has_target ? text.substr(0, text.rfind(' ') + 1) + symbol
                    : fmt::format("{} <{}>", text, symbol);
}

std::string label_at(const mc::CodeImage& image, std::size_t section, std::uint64_t address,
                     std::uint64_t jump) {
  const auto* statement = entry_before(image.sections[section].statements, jump);
  const std::string_view jump_text = statement == nullptr ? "" : statement_text(image, *statement);
  std::string_view best;
  for (const auto& label : entries_between(image.sections[section].labels, address, address + 1)) {
    if (label.name.empty()) continue;
    if (jump_text.ends_with(label.name)) return label.name;
    // Those that debug information adds, such as .LVL12, are mostly longer.
    if (!label.is_function && (best.empty() || label.name.size() < best.size())) best = label.name;
  }
  return std::string(best);
}

}  // namespace takt
