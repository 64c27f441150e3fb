#pragma once

#include <cstddef>
#include <cstdint>

namespace takt::mc::x86 {

// The head of an encoding, which is all before its displacement and its immediate, taken apart into
// its registers and its shape. All instructions of one shape have one length.
struct Skeleton {
  enum Field : std::uint8_t { reg, rm, index, vvvv, field_count };  // `rm` is also a base.
  // A field has its register's number in these bits. Above them is whether that is an operand.
  static constexpr std::uint32_t number_bits = 0x0f0f0f0f;

  struct Shape {
    std::uint64_t prefixes = 0;  // But REX. The top byte is free.
    // The opcode, the form of the address, and which operands are one register. Also which fields
    // say "the stack pointer", "no index" or "no vvvv".
    std::uint64_t rest = 0;

    bool operator==(const Shape&) const = default;
  };

  Shape shape;
  std::uint32_t fields = 0;  // A byte for each.
  std::uint8_t length = 0;   // 0 for an encoding that is not taken apart.
  std::uint8_t displacement_bytes = 0;
  std::uint8_t vector_escape = 0;  // The first byte of VEX or EVEX. The shape has all of EVEX.
  bool has_rex = false;

  std::uint8_t number(Field field) const { return fields >> 8 * field & 0x0f; }
  // And not part of an address, or absent.
  bool is_operand(Field field) const { return (fields >> 8 * field & 0xf0) == 0; }
  // The shape with some bits of its fields, and with one more byte of the encoding.
  Shape exact_shape(std::uint32_t field_bits, std::uint64_t byte) const {
    return {shape.prefixes | byte << 56, shape.rest | 0x10 | (fields & field_bits)};
  }
};

// It may read 16 bytes, whatever the instruction's length.
Skeleton skeleton_of(const std::uint8_t* code, bool long_mode);

}  // namespace takt::mc::x86
