#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "isa/isa.h"
#include "isa/operation.h"
#include "isa/register.h"
#include "isa/trait.h"
#include "support/hex.h"
#include "support/inline_list.h"
#include "support/small_vector.h"

namespace takt {

// Numbers a symbol within one input. Different symbols are different objects.
using SymbolId = std::uint32_t;
inline constexpr SymbolId no_symbol = 0;

// An operand as LLVM's instruction lists it, which scheduling tables and printers need back.
struct [[gnu::packed]] Operand {
  enum class Kind : std::uint8_t { reg, immediate, other };
  std::int64_t value = 0;  // LLVM's register number, or the immediate.
  Kind kind = Kind::other;
};

// Reads and writes name their operand by its index in Instruction::operands. Implicit ones follow
// those: first LLVM's implicit definitions, then its implicit uses.
inline constexpr std::uint8_t unlisted_operand = 255;  // One that LLVM leaves out.

struct Read {
  enum class Role : std::uint8_t {
    data,     // An input of the operation, or the value that a plain store writes.
    address,  // A base or an index of an access. lea's registers are data.
    merge,    // The old value of a destination that is written only in part.
  };
  Register reg;
  Role role = Role::data;
  std::uint8_t operand = unlisted_operand;
};

struct Write {
  enum class Role : std::uint8_t {
    result,
    address,  // The updated base: writeback, or the stack pointer of push and pop.
  };
  Register reg;
  Role role = Role::result;
  std::uint8_t operand = unlisted_operand;
};

// base + index * scale + symbol + offset, from the registers' values before the instruction.
struct Address {
  Register base;  // Absent for an absolute or pc-relative address, whose offset is absolute.
  Register index;
  SymbolId symbol = no_symbol;
  std::int32_t scale = 1;
  std::int64_t offset = 0;
};

struct MemoryAccess {
  Address address;
  std::uint16_t bytes = 0;  // Of a pair or a structure, the whole. A scalable vector counts as 16.
  bool loads = false;       // A read-modify-write both loads and stores; a prefetch does neither.
  bool stores = false;
  bool contiguous = true;     // False where the bytes touched are unknown: gathers, strides, rep.
  std::uint8_t segment = 0;   // 1 for fs, 2 for gs.
  bool non_temporal = false;  // It asks to bypass the caches.
  bool scalable = false;      // Its real length grows with the CPU's vectors.
};

// An integer result that is linear in the inputs, which lets addresses be followed through it.
struct LinearResult {
  Register reg;  // If absent, `value` is what a read-modify-write adds to memory.
  Address value;
};

enum class Flow : std::uint8_t {
  next,
  conditional_jump,
  jump,
  indirect_jump,
  call,
  indirect_call,
  ret,
  trap,  // Execution does not go on: ud2, brk, hlt.
};

constexpr bool is_call(Flow flow) { return flow == Flow::call || flow == Flow::indirect_call; }

// One decoded instruction. It says what the ISA defines, and nothing about any CPU.
struct Instruction {
  static constexpr int max_length = 15;

  // The members are ordered so as to leave no gaps: a large region has many thousands of these.
  std::uint32_t opcode = 0;  // LLVM's number.
  // The opcode whose timing applies. It differs from `opcode` where earlier code decides the cost,
  // as vsetvli does for RISC-V's vectors.
  std::uint32_t timed_opcode = 0;
  std::string_view name;  // LLVM's name of timed_opcode, such as "ADD64rr". Static storage.
  Traits traits;

  std::uint64_t address = 0;
  std::uint64_t target = 0;    // Of a direct jump or call.
  std::int64_t immediate = 0;  // The value of an immediate_input.

  std::int32_t forced_latency = -1;  // From an LLVM-MCA-LATENCY comment, if not negative.
  std::uint32_t printer_flags = 0;   // LLVM's record of prefixes.

  Flow flow = Flow::next;
  Operation operation = Operation::other;
  ConditionCode condition = ConditionCode::none;
  Elements elements;
  InputOperands input_operands = no_inputs;

  std::uint8_t length = 0;
  std::uint8_t prefix_length = 0;  // x86: the bytes before the main opcode byte.
  std::array<std::uint8_t, max_length> encoding{};

  InlineList<Operand, 7> operands;
  [[no_unique_address]] InlineList<MemoryAccess, 1> accesses;
  InlineList<Write, 4> writes;
  [[no_unique_address]] InlineList<LinearResult, 1> linear_results;
  InlineList<Read, 6> reads;

  bool has(Trait trait) const { return traits.has(trait); }
  // Input 0, 1 or 2, in the order that Operation gives. `other` has none, and nor has a constant
  // that is no plain integer, or that a linker fills in.
  Argument input(std::size_t index) const;
  int flops() const;
  ByteView bytes() const { return {encoding.data(), length}; }
  std::uint64_t end() const { return address + length; }
};

}  // namespace takt
