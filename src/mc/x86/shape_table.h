#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "isa/instruction.h"
#include "mc/x86/form.h"
#include "mc/x86/skeleton.h"

namespace takt::mc::x86 {

// The instructions that have been decoded, by their shapes. A whole library has only a few thousand
// of those, and a copy with other registers and numbers costs a fraction of a decoding.
class ShapeTable {
 public:
  struct Entry {
    // Where an Instruction has the register of one field, in bytes from its start. Spare places
    // are in its address, which is written last.
    struct Places {
      std::array<std::uint16_t, 4> numbers;
      std::array<std::uint16_t, 2> operands;
      std::uint16_t names = 0;  // Where those of its class start in RegisterMap::names().
    };
    // A little-endian number among its bytes, which is an operand.
    struct Number {
      std::uint64_t mask = 0;
      std::uint64_t sign = 0;  // The top bit, if LLVM extends it.
      std::uint8_t position = 0;
      std::uint8_t operand = 0;

      std::uint64_t bits(const std::uint8_t* code) const;
      std::int64_t value(const std::uint8_t* code) const;
    };

    Skeleton::Shape shape;
    std::uint8_t length = 0;
    // The bits of fields that bear on more than their places, and the position of a byte that does.
    // The entry of a shape that has any only says so, and that of the exact shape is the real one.
    std::uint32_t shaping_fields = 0;
    std::uint8_t shaping_position = 0;
    bool defers = false;
    bool has_vvvv = false;
    bool displaces_access = false;  // Or else its linear result, or nothing.
    bool displaces_result = false;
    bool is_relative = false;  // To the end of the instruction.
    Number displacement;
    Number immediate;
    std::uint64_t untried = 0;  // Bits at the immediate's position that were never seen set.
    const Form* form = nullptr;
    std::array<Places, Skeleton::field_count> places;
    Instruction instruction;  // With 0 for what comes from those numbers.
  };
  struct Match {
    const Entry* entry = nullptr;  // If the shape is known.
    std::uint32_t fields = 0;
  };

  // The bytes that may be read at the start of an instruction, whatever its length.
  static constexpr std::size_t reach = 24;

  ShapeTable(const RegisterMap& registers, bool long_mode)
      : registers_(registers), long_mode_(long_mode) {}

  Match find(const std::uint8_t* code, std::size_t size) const;
  // Gives a copy of the entry's instruction the encoding, the registers and the displacement that
  // `code` has. The immediate is left to the caller.
  void fill(Match match, const std::uint8_t* code, std::uint64_t address, Instruction& copy) const;

  void add(const Instruction& instruction, const Form& form);

 private:
  std::size_t slot_of(const Skeleton::Shape& shape) const;
  Entry& find_or_add(const Entry& entry);

  const RegisterMap& registers_;
  bool long_mode_;
  std::vector<std::uint16_t> slots_;  // A hash table of indices.
  std::vector<Entry> entries_;        // The first is that of an empty slot, and has no length.
  std::size_t missed_ = 0;
};

}  // namespace takt::mc::x86
