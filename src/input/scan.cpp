#include "input/scan.h"

#include <algorithm>

namespace takt {

bool decode_bound(const CodeSection& section, std::uint64_t address, std::uint64_t end,
                  mc::Decoder& decoder, Instruction& instruction) {
  if (!decoder.decode(section.view(address, end), address, instruction)) return false;
  for (const auto& reference : entries_between(section.references, address, instruction.end())) {
    decoder.bind_symbol(instruction, section.symbol_base + reference.symbol,
                        reference.addend_for(instruction));
  }
  return true;
}

void decode_all(const CodeSection& section, std::uint64_t begin, std::uint64_t end,
                mc::Decoder& decoder, std::vector<Instruction>& code) {
  for (; begin < end; begin = code.back().end()) {
    if (!decode_bound(section, begin, end, decoder, code.emplace_back())) return code.pop_back();
  }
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
