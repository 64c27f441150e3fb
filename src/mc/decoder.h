#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "isa/block.h"
#include "support/hex.h"

namespace takt::mc {

// Where control goes from one instruction.
struct Step {
  std::uint8_t length = 0;
  Flow flow = Flow::next;
  bool padding : 1 = false;  // A nop, or a trap of the kind that fills gaps.
  // The bits that hold a distance to other code or to data, in the little-endian word at that byte.
  // An ISA need not tell.
  std::uint8_t distance_at : 4 = 0;
  ConditionCode condition = ConditionCode::none;  // Of a conditional jump.
  std::uint32_t distance_bits = 0;
  std::uint64_t target = 0;
};

// RISC-V vector settings that comments impose, each from one instruction of a block on.
struct VectorType {
  struct Change {
    std::size_t instruction = 0;
    std::optional<int> log2_lmul;  // -3 for MF8 to 3 for M8.
    std::optional<int> element_bits;
  };
  std::vector<Change> changes;
};

// Turns machine code into Instructions, and those into text. Serves one thread.
class Decoder {
 public:
  explicit Decoder(Isa isa);
  Decoder(Decoder&& other) noexcept;
  Decoder& operator=(Decoder&& other) noexcept;
  ~Decoder();

  Isa isa() const;

  // Decodes the instruction at the start of `bytes`, with its prefixes. False if there is none.
  bool decode(ByteView bytes, std::uint64_t address, Instruction& instruction);
  // Appends those of all the bytes, as far as a bad encoding. Gives the bytes that they take.
  std::size_t append(ByteView bytes, std::uint64_t address, std::vector<Instruction>& code);

  // A quicker decoding, for finding loops.
  std::optional<Step> step(ByteView bytes, std::uint64_t address);
  // As many in a row as are quick to give, and their number. That is 0 only at a bad encoding.
  std::size_t steps(ByteView bytes, std::uint64_t address, std::span<Step> steps);

  // Applies a relocation: the instruction refers to symbol + addend, with no pc-relative bias.
  void bind_symbol(Instruction& instruction, SymbolId symbol, std::int64_t addend);

  // Call once on a block that was put together from decode(), before anything reads it.
  void finish(Block& block, const VectorType& forced = {});

  // Decodes and finishes all of `bytes` as code at address 0, reusing the storage of `block`.
  // It is a loop if it ends in a jump to its start. Throws, with the offset, on a bad encoding.
  void decode_block(ByteView bytes, Block& block);

  // On one line, with a space after the mnemonic.
  std::string print(const Instruction& instruction, Syntax syntax = Syntax::standard,
                    bool hex_immediates = false);

 private:
  bool decode_afresh(ByteView bytes, std::uint64_t address, Instruction& instruction);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace takt::mc
