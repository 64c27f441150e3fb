#include "isa/region.h"

#include <algorithm>

namespace takt {

Mention ListedInstruction::mention(std::uint32_t index, std::uint64_t address,
                                   std::string_view opcode, bool others_have_lines) const {
  // Among the lines of a compiled source file, one without a line is from a header.
  return {.index = index,
          .text = text.empty() ? std::string(opcode) : text,
          .line = line,
          .source = line == 0 && others_have_lines ? source : SourceLine{},
          .address = address};
}

std::vector<Mention> Region::mentions(std::span<const std::uint32_t> indices) const {
  const bool has_lines = std::ranges::any_of(listing, &ListedInstruction::line);
  const ListedInstruction unlisted;
  std::vector<Mention> named;
  named.reserve(indices.size());
  for (const std::uint32_t index : indices) {
    const Instruction& instruction = block.instructions[index];
    const ListedInstruction& listed = listing.empty() ? unlisted : listing[index];
    named.push_back(listed.mention(index, instruction.address, instruction.name, has_lines));
  }
  return named;
}

}  // namespace takt
