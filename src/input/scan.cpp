#include "input/scan.h"

#include <algorithm>

namespace takt {
namespace {

void bind_references(const CodeSection& section, mc::Decoder& decoder, Instruction& instruction) {
  for (const auto& reference :
       entries_between(section.references, instruction.address, instruction.end())) {
    decoder.bind_symbol(instruction, section.symbol_base + reference.symbol,
                        reference.addend_for(instruction));
  }
}

}  // namespace

bool decode_bound(const CodeSection& section, std::uint64_t address, std::uint64_t end,
                  mc::Decoder& decoder, Instruction& instruction) {
  if (!decoder.decode(section.view(address, end), address, instruction)) return false;
  bind_references(section, decoder, instruction);
  return true;
}

void decode_all(const CodeSection& section, std::uint64_t begin, std::uint64_t end,
                mc::Decoder& decoder, std::vector<Instruction>& code) {
  if (begin >= end) return;
  const std::size_t first = code.size();
  decoder.append(section.view(begin, end), begin, code);
  if (entries_between(section.references, begin, end).empty()) return;
  for (Instruction& added : std::span(code).subspan(first))
    bind_references(section, decoder, added);
}

Scanner::Scanner(const CodeSection& section, std::uint64_t begin, std::uint64_t end,
                 mc::Decoder& decoder)
    : section_(section),
      address_(begin),
      end_(end),
      references_(entries_between(section.references, begin, end)),
      decoder_(decoder) {}

bool Scanner::read_ahead() {
  if (address_ >= end_) return false;
  taken_ = 0;
  count_ = decoder_.steps(section_.view(address_, end_), address_, ahead_);
  if (count_ == 0) {
    const auto length = static_cast<std::uint8_t>(
        std::min<std::uint64_t>(decoder_.isa()->instruction_alignment, end_ - address_));
    ahead_[count_++] = {.length = length, .flow = Flow::trap, .padding = true};
  }
  return true;
}

}  // namespace takt
