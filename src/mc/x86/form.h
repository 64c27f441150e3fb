#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "isa/instruction.h"
#include "mc/computation.h"
#include "mc/target.h"
#include "mc/x86/mnemonic.h"
#include "mc/x86/registers.h"

namespace takt::mc::x86 {

inline constexpr std::uint8_t no_operand = 255;

// The parts of an address, counted from Form::address_operand.
enum AddressPart : std::uint8_t { base_part, scale_part, index_part, offset_part, segment_part };

// How an integer result follows from the sources `a` and `b`, and the immediate.
enum class Linear : std::uint8_t {
  none,
  copy,
  constant,
  sum,
  difference,
  increment,
  decrement,
  negation,
  shift,
  product,
  address,
};

// What all instructions with one opcode have in common.
struct Form {
  Traits traits;
  Computation computation;
  Flow flow = Flow::next;
  bool padding = false;

  // Where `operand` is an explicit one, the instruction gives the register.
  std::vector<Read> reads;
  std::vector<Write> writes;

  // The address that the operands spell: base, scale, index, displacement and segment, or for the
  // accumulator's absolute moves only the last two.
  std::uint8_t address_operand = no_operand;
  bool absolute_address = false;
  std::optional<MemoryAccess> access;  // Through that address. lea and nop have none.

  // Through registers that the opcode implies: the stack's, the strings'.
  std::vector<MemoryAccess> implied_accesses;
  std::vector<LinearResult> implied_results;
  bool string_operation = false;

  std::uint8_t immediate_operand = no_operand;
  std::uint8_t target_operand = no_operand;
  std::uint8_t condition_operand = no_operand;
  std::uint8_t flags_read_operand = unlisted_operand;

  // Indices into `reads` of the first two data registers, and their number.
  std::uint8_t a = no_operand;
  std::uint8_t b = no_operand;
  std::uint8_t source_count = 0;
  std::optional<Trait> idiom;  // If its two sources are one register.

  Linear linear = Linear::none;  // Of writes.front(), or of the memory that it updates.
  std::uint8_t operand_bytes = 0;

  std::int8_t x87_pops = 0;  // Negative for a push.
  bool x87_exchange = false;
};

// What the parts that work out a Form know of its opcode.
struct Opcode {
  const llvm::MCInst& inst;  // Any instruction with this opcode.
  const llvm::MCInstrDesc& description;
  const Target& target;
  const RegisterMap& registers;
  std::string_view name;
  Mnemonic mnemonic;
  std::uint16_t memory_bytes;  // As Intel's syntax names it; 0 if it does not.

  int address_bytes() const { return target.isa == Isa::x86_64 ? 8 : 4; }
};

// `printer` is the one for Intel's syntax.
Form make_form(const llvm::MCInst& inst, const Target& target, const RegisterMap& registers,
               llvm::MCInstPrinter& printer);

// The steps of make_form, in its order.
void add_registers(const Opcode& opcode, Form& form);
void add_memory(const Opcode& opcode, Form& form);
void add_x87_stack(const Opcode& opcode, Form& form);
void add_computation(const Opcode& opcode, Form& form);

}  // namespace takt::mc::x86
