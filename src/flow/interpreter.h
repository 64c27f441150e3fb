#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "flow/arithmetic.h"
#include "isa/instruction.h"

namespace takt {

inline constexpr std::int64_t made_up_alignment = 4096;

// A difference of made-up values, if the code fixes it. One that a register holds is as large as
// a made-up pointer.
constexpr std::optional<std::int64_t> constant_step(std::int64_t difference) {
  constexpr std::int64_t largest = std::int64_t{1} << 28;
  return difference >= -largest && difference <= largest ? std::optional(difference) : std::nullopt;
}

struct Value {
  // Each passes to whatever is computed from the value.
  enum Mark : std::uint8_t {
    guessed = 1,  // It rests on a made-up value, on memory or on arithmetic that is not followed.
    loaded = 2,   // It comes from data: memory that the code did not write.
    masked = 4,   // It went through a constant mask or shift, which fixed its low bits.
    recurrence = 8,  // Set only by callers, through Interpreter::mark.
    supposed = 16,   // Likewise: it follows from a count that was given to an input.
    periodic = 32,   // It follows from the low bits of a counter.
  };
  std::uint64_t bits = 0;
  std::uint8_t marks = 0;

  // Copied as one vector, a new value would wait for its two stores to reach the cache.
  constexpr Value(std::uint64_t number = 0, std::uint8_t known = 0) : bits(number), marks(known) {}
  // NOLINTBEGIN(modernize-use-equals-default)
  constexpr Value(const Value& other) : bits(other.bits), marks(other.marks) {}
  constexpr Value& operator=(const Value& other) {
    bits = other.bits;
    marks = other.marks;
    return *this;
  }
  // NOLINTEND(modernize-use-equals-default)

  Value with(unsigned more) const { return {bits, static_cast<std::uint8_t>(marks | more)}; }
  bool has(Mark mark) const { return (marks & mark) != 0; }
  bool is_exact() const { return !has(guessed); }
  bool is_linear() const { return !has(guessed) && !has(masked); }  // In the given registers.
  // Among made-up values: it is a real number, which the code fixes.
  bool is_fixed() const {
    return is_exact() || constant_step(with_sign(bits, bits <= UINT32_MAX ? 4 : 8));
  }
};

// Of made-up values.
struct Comparison : Compared<Value> {
  std::int64_t difference() const;
  bool has(Value::Mark mark) const { return a.has(mark) || b.has(mark); }
  // Nothing if the code does not fix it.
  std::optional<bool> holds(ConditionCode condition) const;
};

// Runs the integer arithmetic of any sequence of instructions, whatever its jumps say, to tell
// where it reads and writes and what its values depend on. What it stores it finds again.
class Interpreter {
 public:
  // What it works out, besides copies and linear results.
  enum class Follows : std::uint8_t {
    no_more,
    masks,     // And shifts, by a constant, with which code aligns pointers and rounds counts.
    fixed,     // All arithmetic on numbers that the code fixes, and the flags.
    products,  // Those of unknown sizes too, as in a[i * n + j].
  };

  // On made-up values, which show how addresses relate. Every value that the code does not define
  // is a distinct random pointer, aligned to a page, so two addresses come close only if the code
  // derives them from one source. A result that is not followed is a hash of the inputs: it repeats
  // exactly when they do. Nothing wraps at 32 bits.
  explicit Interpreter(Follows follows = Follows::no_more) : follows_(follows) { restart(false); }
  void restart(bool bases_alias);  // The same again. If bases alias, all are one pointer.

  // On given integer registers, to tell real addresses. Memory that was not written holds
  // `unknown_word`. Through arithmetic other than masks, a pointer is guessed to pass.
  Interpreter(std::span<const std::uint64_t> registers, std::uint64_t unknown_word);

  static std::uint64_t made_up(std::uint64_t seed);

  void store(std::uint64_t address, Value value);
  Value load(std::uint64_t address, bool is_data) const;
  void set(Register reg, Value value) {
    bits_[reg.id()] =
        is_given() && reg.bytes == 4 ? static_cast<std::uint32_t>(value.bits) : value.bits;
    marks_[reg.id()] = value.marks;
  }
  void mark(Register reg, Value::Mark mark) { marks_[reg.id()] |= mark; }
  void forget_flags() { flags_ = {}; }

  // Tells whether it followed the result. A load that is known to find the same each time, such as
  // a spilled limit, reads no data.
  bool execute(const Instruction& instruction, bool loads_data = true);
  void execute(std::span<const Instruction> code);

  // These three are of the instruction to be executed next.
  Value hash_of_inputs(const Instruction& instruction, bool loads_data) const;
  Value input(const Instruction& instruction, std::size_t index);
  std::optional<Comparison> comparison_for(const Instruction& instruction);

  // Changes each value `times` more as it has changed since `before`, and gives it `marks`.
  void extrapolate(const Interpreter& before, std::uint64_t times, std::uint8_t marks = 0);

  Value value(Register reg) const;
  Value value(const Address& address) const {
    return is_given() || address.symbol != no_symbol ? unusual_value(address) : plain_sum(address);
  }
  // With a made-up base for a segment.
  Value address_of(const MemoryAccess& access) const {
    const Value offset = value(access.address);
    if (access.segment == 0) return offset;
    return Value{offset.bits + made_up(access.segment), offset.marks}.with(Value::guessed);
  }
  Value loaded(const MemoryAccess& access) const { return load(address_of(access).bits, true); }

 private:
  class Domain;
  struct Cell {
    std::uint64_t address = 0;
    std::uint64_t bits = 0;
    std::uint32_t generation = 0;
    std::uint8_t marks = 0;
  };

  bool is_given() const { return follows_ == Follows::masks; }
  std::size_t cell_of(std::uint64_t address) const;
  Value plain_sum(const Address& address) const {
    const int base = address.base.id();
    const int index = address.index.id();
    return {bits_[base] + bits_[index] * address.scale + address.offset,
            static_cast<std::uint8_t>(marks_[base] | marks_[index])};
  }
  Value unusual_value(const Address& address) const;
  std::uint64_t guess(const Instruction& instruction) const;

  Follows follows_;
  std::optional<std::uint64_t> unknown_word_;  // If absent, each address holds its own pointer.
  // An absent register has an id below Register::per_file, and stays exactly 0.
  std::array<std::uint64_t, Register::id_count> bits_{};
  std::array<std::uint8_t, Register::id_count> marks_{};
  Compared<Value> flags_;
  std::vector<Cell> memory_ = std::vector<Cell>(16);  // A hash table, at most half full.
  std::size_t cells_used_ = 0;
  std::uint32_t generation_ = 1;  // Cells of any other are empty.
};

}  // namespace takt
