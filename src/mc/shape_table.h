#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "isa/instruction.h"

namespace takt::mc {

// Bytes of an encoding that hold one operand as a plain little-endian number.
struct NumberField {
  std::uint8_t operand = 0;
  std::uint8_t bytes = 0;  // 0 if there is no such field.
  bool is_signed = false;  // Otherwise that is not known.
};

// The fields that end an encoding, in its order. All before them is the instruction's shape.
using NumberFields = std::array<NumberField, 2>;

// The instructions that have been decoded, by their shapes. Code has few of those, and a copy with
// other numbers costs a fraction of a decoding.
class ShapeTable {
 public:
  // The bytes that may be read at the start of an instruction, whatever its length.
  static constexpr std::size_t reach = 24;

  struct Field {
    std::uint64_t mask = 0;
    std::uint64_t sign = 0;     // The top bit, if LLVM extends it.
    std::uint64_t untried = 0;  // The top bit, until it has been seen set.
    std::uint8_t operand = 0;
    std::uint8_t position = 0;
  };
  struct Shape {
    std::array<Field, 2> fields;
    Instruction instruction;  // With 0 for the operands of those.

    // Gives a copy of its instruction the encoding and the operands that `code` has.
    void fill(const std::uint8_t* code, std::uint64_t address, Instruction& copy) const;
  };
  struct Match {
    const Shape* shape = nullptr;  // If one is known.
    std::size_t length = 0;
  };

  Match find(const std::uint8_t* code, std::size_t size) const;
  void add(const Instruction& instruction, const NumberFields& fields);

 private:
  // A trie. An entry is the index of a node, or else `leaf` and that of a shape. The first node is
  // empty, and the second is the root.
  static constexpr std::uint32_t leaf = 0x8000;
  std::vector<std::array<std::uint16_t, 256>> nodes_;
  std::vector<Shape> shapes_;
  std::vector<std::uint8_t>
      lengths_;  // With these apart, the next search need not wait for a shape.
  std::size_t added_ = 0;
};

}  // namespace takt::mc
