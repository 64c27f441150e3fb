#pragma once

#include <cstddef>
#include <cstdint>

namespace takt::mc::x86 {

// The head of an encoding, which is all before its displacement and its immediate, taken apart into
// its registers and its shape. All instructions of one shape have one length.
struct Skeleton {
  enum Field : std::uint8_t { reg, rm, index, vvvv, field_count };  // `rm` is also a base.
  static constexpr std::uint8_t absent = 0x20;  // Or more: a field that names no register.

  struct Shape {
    std::uint64_t prefixes = 0;  // But REX. The top byte is free.
    // The opcode, the form of the address, and which registers are equal to each other or pinned.
    std::uint64_t rest = 0;

    bool operator==(const Shape&) const = default;
  };

  Shape shape;
  std::uint32_t fields = 0;  // A byte for each.
  std::uint8_t length = 0;   // 0 for an encoding that is not taken apart.
  std::uint8_t displacement_bytes = 0;
  std::uint8_t vector_escape = 0;  // The first byte of VEX or EVEX. The shape has all of EVEX.
  bool has_rex = false;

  std::uint8_t field(std::size_t which) const { return fields >> 8 * which; }
  // Whether the shape alone says which register it is: the stack pointer, no index, or no vvvv.
  bool is_pinned(std::size_t which) const { return field(which) == (which == vvvv ? 0 : 4); }
  // The shape with its registers, and with one more byte of the encoding.
  Shape exact_shape(std::uint64_t byte) const {
    return {shape.prefixes | byte << 56, shape.rest | 0x10 | (fields & 0x0f0f0f0f)};
  }
};

// It may read 16 bytes, whatever the instruction's length.
Skeleton skeleton_of(const std::uint8_t* code, bool long_mode);

}  // namespace takt::mc::x86
