#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "flow/graph.h"
#include "mc/code_image.h"
#include "mc/decoder.h"

namespace takt {

using CodeSection = mc::CodeImage::Section;

// Enough places for the instructions of that many bytes, as a rule.
constexpr std::size_t room_for_instructions(std::uint64_t bytes) { return bytes / 3; }

// Decodes the instruction that starts [address, end), and binds the symbols that it names.
bool decode_bound(const CodeSection& section, std::uint64_t address, std::uint64_t end,
                  mc::Decoder& decoder, Instruction& instruction);

// Appends those of [begin, end), up to any bytes that are none.
void decode_all(const CodeSection& section, std::uint64_t begin, std::uint64_t end,
                mc::Decoder& decoder, std::vector<Instruction>& code);

struct ScannedInstruction : mc::Step {
  std::uint64_t address = 0;
  bool relocated = false;      // It names a symbol, so `target` means nothing.
  bool never_returns = false;  // A call that FlowGraphBuilder found not to.

  std::uint64_t end() const { return address + length; }
  bool jumps_directly() const {
    return !relocated && (flow == Flow::jump || flow == Flow::conditional_jump);
  }
  bool calls() const { return is_call(flow); }
  // As a call of the next instruction does, unless that is the last of its function.
  bool reads_pc() const { return flow == Flow::call && !relocated && target == end(); }
};

// Steps through the instructions of [begin, end). Bytes that are none count as a trap.
class Scanner {
 public:
  Scanner(const CodeSection& section, std::uint64_t begin, std::uint64_t end, mc::Decoder& decoder);

  bool next(ScannedInstruction& instruction) {
    if (taken_ == count_ && !read_ahead()) return false;
    static_cast<mc::Step&>(instruction) = ahead_[taken_];
    instruction.address = address_;
    instruction.relocated = instruction.never_returns = false;
    address_ += ahead_[taken_++].length;
    for (; !references_.empty() && references_.front().address < address_;
         references_ = references_.subspan(1)) {
      instruction.relocated = true;
    }
    return true;
  }

 private:
  bool read_ahead();

  const CodeSection& section_;
  std::uint64_t address_;
  std::uint64_t end_;
  std::array<mc::Step, 16> ahead_;
  std::size_t count_ = 0;
  std::size_t taken_ = 0;
  std::span<const mc::CodeImage::Reference> references_;
  mc::Decoder& decoder_;
};

}  // namespace takt
