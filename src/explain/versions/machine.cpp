#include "explain/versions/machine.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "flow/transfer.h"
#include "support/hash.h"

namespace takt {
namespace {

enum KeyKind : std::uint8_t {
  argument_key = 1,
  register_key,
  element_key,
  global_key,
  result_key,
  power_key
};

bool is_integer_register(Register reg) { return reg.file == RegisterFile::integer; }

// Compilers park integers in vector registers, which are kept as cells.
std::uint64_t parking_place(Register reg) { return Register::per_file + reg.number; }

Number sum_of(Number a, const Number& b, std::int64_t scale) {
  a.bits += b.bits * static_cast<std::uint64_t>(scale);
  a.mask = 0;
  a.absorb(b, scale < 0 ? -1 : 1, true);
  if (scale == 1 && a.array == 0) a.array = b.array;
  if (scale == -1 && b.from_pointer) a.array = 0;
  return a;
}

}  // namespace

bool Predicate::is_computed() const {
  return is_known && !a.opaque && !b.opaque && condition >= ConditionCode::equal &&
         !(lacks_carry && is_unsigned(condition));
}

bool Predicate::is_settled() const {
  if (!is_computed()) return false;
  const bool arbitrary = a.arbitrary || b.arbitrary;
  if (!a.from_pointer && !b.from_pointer) return !arbitrary;
  if (condition > ConditionCode::not_equal) return (a.loaded | b.loaded) == 0 || !arbitrary;
  const bool tests_for_null =
      (a.array != 0 && !b.from_pointer) || (b.array != 0 && !a.from_pointer);
  return !arbitrary && !tests_for_null && (a.array == b.array || a.array == 0 || b.array == 0);
}

Number Predicate::difference() const { return sum_of(a, b, -1); }

Number* MachineState::find(std::uint64_t location) {
  if (location < registers.size()) return &registers[location];
  const auto cell = std::ranges::lower_bound(cells, location, {}, &Cell::location);
  return cell != cells.end() && cell->location == location ? &cell->value : nullptr;
}

void MachineState::put(const Cell& cell) {
  if (Number* value = find(cell.location)) {
    *value = cell.value;
  } else {
    cells.insert(std::ranges::lower_bound(cells, cell.location, {}, &Cell::location), cell);
  }
}

void MachineState::join(MachineState& other, bool trusting) {
  const auto meet = [trusting](Number& mine, const Number& theirs) {
    if (trusting && mine.opaque) mine = theirs;
    const bool opaque =
        trusting ? mine.opaque : mine.opaque || theirs.opaque || mine.bits != theirs.bits;
    mine.absorb(theirs);
    mine.opaque = opaque;
  };
  for_each([&](std::uint64_t location, std::uint64_t, Number& mine) {
    const Number* theirs = other.find(location);
    meet(mine, theirs != nullptr ? *theirs : Number{.opaque = true});
  });
  for (Cell cell : other.cells) {
    cell.value.opaque |= !trusting;
    if (find(cell.location) == nullptr) put(cell);
  }
  meet(flags.a, other.flags.a);
  meet(flags.b, other.flags.b);
  flags.is_known |= other.flags.is_known;
}

MachineState Machine::at_entry() {
  MachineState state;
  for (std::size_t number = 0; number < state.registers.size(); ++number) {
    state.registers[number] = given(combined_hash(register_key, number));
  }
  std::uint64_t position = 0;
  for (const std::uint8_t number : isa_->calls.integer_arguments) {
    state.registers[number] = given(combined_hash(argument_key, position++));
  }
  Number& stack = state.registers[isa_->stack_pointer.number];
  unknowns_[stack.array].is_pointer = true;
  stack.bits = without_sign(unknowns_.value_of(stack.array, {}).bits, isa_->pointer_bytes);
  stack.terms = {};
  return state;
}

Number Machine::value_of(const Address& address, const MachineState& state) {
  const auto part = [&](Register reg) {
    if (!is_integer_register(reg)) return Number{.varies = 0, .opaque = static_cast<bool>(reg)};
    Number value = state.registers[reg.number];
    value.bits = with_sign(value.bits, reg.bytes);
    return value;
  };
  Number sum = sum_of(part(address.base), part(address.index), address.scale);
  sum.bits += address.offset;
  if (address.symbol != no_symbol) {
    sum.bits += combined_hash(global_key, address.symbol) >> 24 << 6;
    sum.from_pointer = true;
  }
  return sum;
}

// For the TransferFunction of one instruction.
class Machine::Domain {
 public:
  using Value = Number;

  Domain(Machine& machine, MachineState& state) : machine_(machine), state_(state) {}

  Compared<Number>& flags() { return state_.flags; }
  Number value(const Address& address) const { return value_of(address, state_); }
  Number address_of(const MemoryAccess& access) const { return value(access.address); }
  static bool computes(const Instruction& /*instruction*/) { return true; }

  Number read(Register reg) const {
    if (is_integer_register(reg)) return state_.registers[reg.number];
    if (reg.file == RegisterFile::flags) return Predicate{state_.flags}.difference();
    const Number* parked =
        reg.file == RegisterFile::vector ? state_.find(parking_place(reg)) : nullptr;
    return parked != nullptr ? *parked : Number{.varies = 0xff, .loaded = 0xff, .opaque = true};
  }

  void write(Register reg, Number value) {
    if (reg.file == RegisterFile::vector &&
        (!value.opaque || state_.find(parking_place(reg)) != nullptr)) {
      state_.put({parking_place(reg), 0, value});
    }
    if (!is_integer_register(reg)) return;
    value.opaque |= reg.high_byte;
    state_.registers[reg.number] = narrowed(value, reg.bytes);
  }

  Number load(const Number& address, int bytes) {
    if (!machine_.counts_) machine_.unknowns_[address.array].is_pointer = true;
    Number value{.opaque = true};
    if (address.varies == 0 && !address.opaque) {
      const Number* stored =
          address.bits < 2 * Register::per_file ? nullptr : state_.find(address.bits);
      value = stored != nullptr ? *stored : machine_.given(key_of(address));
    } else if (address.array != 0) {
      value = machine_.given(combined_hash(machine_.unknowns_[address.array].key, element_key));
      // Pointers that come from data have no order.
      value.arbitrary |= value.from_pointer;
    }
    value.varies |= address.varies;
    value.loaded |= address.varies;
    value.opaque |= bytes > 8;
    return narrowed(value, bytes);
  }

  void store(const Number& address, int bytes, const Number& value) {
    if (!machine_.counts_) machine_.unknowns_[address.array].is_pointer = true;
    if (address.varies != 0 || address.opaque || address.bits < 2 * Register::per_file) return;
    for (auto cell = std::ranges::upper_bound(state_.cells, address.bits, {},
                                              &MachineState::Cell::location);
         cell != state_.cells.end() && cell->location < address.bits + bytes; ++cell) {
      cell->value.opaque = true;
    }
    state_.put({address.bits, key_of(address), value});
  }

  std::optional<Number> derived(const Arithmetic& arithmetic, const Number& a, const Number& b,
                                std::uint64_t bits) {
    // A table's size is often given by its logarithm.
    if (arithmetic.operation == Operation::shift_left && a.terms[0] == 0 && !a.opaque &&
        a.varies == 0 && a.bits == 1 && b.terms[0] > 0 && b.terms[1] == 0 && b.varies == 0) {
      return machine_.given(combined_hash(machine_.unknowns_[b.terms[0]].key, power_key));
    }
    Number result = a;
    result.bits = bits;
    result.array = 0;
    result.mask = 0;
    switch (arithmetic.operation) {
      case Operation::move: return a;
      case Operation::add: return sum_of(a, b, 1);
      case Operation::subtract:
      case Operation::compare: return sum_of(a, b, -1);
      case Operation::negate: return sum_of({}, a, -1);
      case Operation::bit_not: return sum_of({~std::uint64_t{0}}, a, -1);
      // It has either sign. A product of the addend's own quotient gives a remainder.
      case Operation::multiply_add:
        return sum_of(a, b, a.terms[0] != 0 && a.terms[0] == b.terms[0] ? -1 : 1);
      case Operation::multiply_high:
      case Operation::divide:
      case Operation::shift_right:
        result.absorb(b, -1);
        result.halved |= a.varies != 0;
        return result;
      case Operation::test:
      case Operation::bit_and:
        if (with_sign(b.bits, arithmetic.bytes) < 0)
          result.array = a.array;  // It aligns a pointer.
        if (b.bits <= UINT8_MAX && (b.bits & (b.bits + 1)) == 0) result.mask = b.bits;
        [[fallthrough]];
      default: result.absorb(b); return result;
    }
  }

  std::optional<Number> chosen(const Compared<Number>& compared, ConditionCode condition,
                               const Number& a, const Number& b) const {
    const Predicate question{compared, condition};
    Number result = question.holds() ? a : b;
    Number asked = question.difference();
    asked.terms = {};
    asked.from_pointer = false;
    asked.opaque = !question.is_computed() || (machine_.counts_ && !question.is_settled());
    asked.arbitrary = asked.opaque;
    if (!machine_.counts_ || asked.opaque) result.absorb(question.holds() ? b : a);
    result.absorb(asked);
    return result;
  }

  static Number obscured(Number value) {
    value.opaque = true;
    value.array = 0;
    return value;
  }

  Number unknown(const Instruction& instruction) {
    if (inputs_) return *inputs_;
    Number blend{.opaque = true};
    for (const Read& one : instruction.reads) {
      if (one.role == Read::Role::data) blend.absorb(read(one.reg));
    }
    for (const MemoryAccess& access : instruction.accesses) {
      if (access.loads) blend.absorb(load(address_of(access), access.bytes));
    }
    return inputs_.emplace(blend);
  }

  void forget(const Instruction& instruction, const Write& one) {
    if (one.role == Write::Role::result && one.reg.file != RegisterFile::flags) {
      write(one.reg, unknown(instruction));
    }
  }

 private:
  Number narrowed(Number value, int bytes) const {
    value.bits = without_sign(value.bits, bytes);
    if (bytes < machine_.isa_->pointer_bytes) value.array = 0;
    return value;
  }

  // A field is known by its pointer and offset. A global's address means nothing in the other
  // version.
  std::uint64_t key_of(const Number& address) const {
    if (address.array == 0) {
      return combined_hash(combined_hash(global_key, machine_.version_), address.bits);
    }
    const Unknowns& unknowns = machine_.unknowns_;
    const std::uint64_t offset =
        address.bits - unknowns.value_of(address.array, machine_.counts_).bits;
    return combined_hash(unknowns[address.array].key, without_sign(offset, 4) << 8);
  }

  Machine& machine_;
  MachineState& state_;
  std::optional<Number> inputs_;
};

void Machine::execute(const Instruction& instruction, MachineState& state) {
  Domain domain(*this, state);
  TransferFunction(domain, instruction).execute();
}

Predicate Machine::question_of(const Instruction& instruction, MachineState& state) {
  Domain domain(*this, state);
  return {TransferFunction(domain, instruction).question(), instruction.condition};
}

void Machine::return_from(std::uint64_t callee, std::uint8_t loops, MachineState& state) {
  for (std::uint8_t number = 0; number < Register::per_file; ++number) {
    const Register reg{RegisterFile::integer, number};
    if (!isa_->calls.results.has(reg)) continue;
    Number& result = state.registers[number];
    result = given(combined_hash(combined_hash(result_key, callee), number));
    result.varies = result.loaded = loops;
  }
  state.flags = {{.opaque = true}};
}

}  // namespace takt
