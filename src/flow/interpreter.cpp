#include "flow/interpreter.h"

#include <algorithm>
#include <utility>

#include "flow/transfer.h"

namespace takt {
namespace {

constexpr std::uint64_t mix(std::uint64_t value) {
  value = (value + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9;
  return value ^ (value >> 31);
}

// Page-aligned, and small enough to be scaled or summed without wrapping.
constexpr std::uint64_t random_pointer(std::uint64_t seed) { return (mix(mix(seed)) >> 30) << 12; }

constexpr auto distinct_pointers = [] {
  std::array<std::uint64_t, Register::id_count> values{};
  for (std::size_t id = Register::per_file; id < values.size(); ++id)
    values[id] = random_pointer(id);
  return values;
}();

constexpr int first_integer = Register{RegisterFile::integer}.id();

// A counter's low bits are known, since what is made up of it is aligned.
bool takes_low_bits_of_counter(Value a, Value mask) {
  return a.has(Value::recurrence) && !a.has(Value::masked) && !a.has(Value::loaded) &&
         mask.bits < made_up_alignment;
}

}  // namespace

std::int64_t Comparison::difference() const {
  return with_sign(a.bits - b.bits, a.is_fixed() && b.is_fixed() ? bytes : 8);
}

std::optional<bool> Comparison::holds(ConditionCode condition) const {
  if (!is_known || (is_unsigned(condition) && lacks_carry)) return std::nullopt;
  if (a.is_fixed() && b.is_fixed()) return condition_holds(condition, a.bits, b.bits, bytes);
  constexpr std::uint64_t far_from_wrapping = std::uint64_t{1} << 62;
  if (!constant_step(difference())) return std::nullopt;
  return condition_holds(condition, far_from_wrapping + difference(), far_from_wrapping, 8);
}

// For the TransferFunction of one instruction.
class Interpreter::Domain {
 public:
  using Value = takt::Value;

  Domain(Interpreter& state, bool loads_data) : state_(state), loads_data_(loads_data) {}

  Value read(Register reg) const { return {state_.bits_[reg.id()], state_.marks_[reg.id()]}; }
  void write(Register reg, Value value) { state_.set(reg, value); }
  Compared<Value>& flags() { return state_.flags_; }
  Value value(const Address& address) const { return state_.value(address); }
  Value address_of(const MemoryAccess& access) const { return state_.address_of(access); }
  Value load(Value address, int /*bytes*/) const {
    return state_.load(address.bits, loads_data_).with(address.marks);
  }
  void store(Value address, int /*bytes*/, Value value) { state_.store(address.bits, value); }

  bool computes(const Instruction& instruction) const {
    if (!state_.is_given()) return state_.follows_ != Follows::no_more;
    const Operation operation = instruction.operation;
    return (operation == Operation::bit_and || operation == Operation::bit_or ||
            operation == Operation::shift_right) &&
           instruction.input(0).reg.bytes >= 4 && !instruction.has(Trait::shifted) &&
           instruction.input(1).kind == Argument::Kind::constant;
  }

  std::optional<Value> derived(const Arithmetic& arithmetic, Value a, Value b,
                               std::uint64_t bits) const {
    const Value result = Value{bits, a.marks}.with(b.marks);
    const bool is_fixed = a.is_fixed() && b.is_fixed();
    const bool multiplies_all = state_.follows_ == Follows::products;
    if (state_.is_given() && arithmetic.operation != Operation::add) {
      return result.with(Value::masked);
    }
    switch (arithmetic.operation) {
      case Operation::add:
      case Operation::subtract:
      case Operation::negate:
      case Operation::bit_not: return result;
      case Operation::move:
      case Operation::extend:
        if (arithmetic.bytes >= 4) return a;
        return is_fixed ? std::optional(result) : std::nullopt;
      case Operation::multiply_add: return multiplies_all ? std::optional(result) : std::nullopt;
      case Operation::multiply:
        if (multiplies_all || (!is_fixed && std::min(a.bits, b.bits) < made_up_alignment)) {
          return result;
        }
        break;
      case Operation::test:
      case Operation::bit_and:
        if (is_fixed || a.bits == b.bits) return result;
        if (takes_low_bits_of_counter(a, b)) return result.with(Value::periodic);
        break;
      default: break;
    }
    if (!is_fixed) return std::nullopt;
    return Value{static_cast<std::uint64_t>(with_sign(bits, arithmetic.bytes)), result.marks};
  }

  static std::optional<Value> chosen(const Compared<Value>& compared, ConditionCode condition,
                                     Value a, Value b) {
    const std::optional<bool> holds = Comparison{compared}.holds(condition);
    if (!holds) return std::nullopt;
    return (*holds ? a : b)
        .with(compared.a.marks | compared.b.marks | ((a.marks | b.marks) & Value::loaded));
  }

  Value obscured(Value value) const {
    return Value{state_.is_given() ? value.bits : random_pointer(~value.bits), value.marks}.with(
        Value::guessed);
  }

  Value unknown(const Instruction& instruction) {
    const Value& all = inputs(instruction);
    return {state_.is_given() ? all.bits : random_pointer(all.bits), all.marks};
  }

  void forget(const Instruction& instruction, const Write& write) {
    const Value& all = inputs(instruction);
    state_.marks_[write.reg.id()] = all.marks;
    if (!state_.is_given()) {
      state_.bits_[write.reg.id()] =
          random_pointer(all.bits + (&write - instruction.writes.data()));
    } else if (write.reg.file == RegisterFile::integer && write.role == Write::Role::result) {
      state_.set(write.reg, all);
    }
  }

 private:
  const Value& inputs(const Instruction& instruction) {
    if (inputs_) return *inputs_;
    Value& all = inputs_.emplace(state_.hash_of_inputs(instruction, loads_data_));
    if (state_.is_given()) all.bits = state_.guess(instruction);
    return all;
  }

  Interpreter& state_;
  bool loads_data_;
  std::optional<Value> inputs_;
};

void Interpreter::restart(bool bases_alias) {
  flags_ = {};
  unknown_word_.reset();
  bits_ = distinct_pointers;
  if (bases_alias) {
    unknown_word_ = random_pointer(0);
    std::fill(bits_.begin() + Register::per_file, bits_.end(), *unknown_word_);
  }
  std::fill(marks_.begin() + Register::per_file, marks_.end(), Value::guessed);
  cells_used_ = 0;
  if (++generation_ == 0) {
    std::ranges::fill(memory_, Cell());
    generation_ = 1;
  }
}

Interpreter::Interpreter(std::span<const std::uint64_t> registers, std::uint64_t unknown_word)
    : follows_(Follows::masks), unknown_word_(unknown_word) {
  registers = registers.first(std::min<std::size_t>(registers.size(), Register::per_file));
  std::ranges::copy(registers, bits_.begin() + first_integer);
  std::fill(marks_.begin() + first_integer + registers.size(), marks_.end(), Value::guessed);
}

Value Interpreter::value(Register reg) const {
  const std::uint64_t whole = bits_[reg.id()];
  // An index of 32 bits is taken as signed.
  return {is_given() && reg.bytes == 4 ? static_cast<std::int32_t>(whole) : whole,
          marks_[reg.id()]};
}

Value Interpreter::unusual_value(const Address& address) const {
  const Value sum = plain_sum(address);
  if (!is_given()) {
    return Value{sum.bits + random_pointer(~address.symbol), sum.marks}.with(Value::guessed);
  }
  // Whoever gives the registers has placed the symbols, in the offsets.
  return {value(address.base).bits + value(address.index).bits * address.scale + address.offset,
          sum.marks};
}

void Interpreter::execute(std::span<const Instruction> code) {
  for (const Instruction& instruction : code) execute(instruction);
}

[[gnu::flatten]] bool Interpreter::execute(const Instruction& instruction, bool loads_data) {
  Domain domain(*this, loads_data);
  return TransferFunction(domain, instruction).execute();
}

Value Interpreter::input(const Instruction& instruction, std::size_t index) {
  Domain domain(*this, false);
  return TransferFunction(domain, instruction).input(index);
}

std::optional<Comparison> Interpreter::comparison_for(const Instruction& instruction) {
  Domain domain(*this, false);
  const Comparison found{TransferFunction(domain, instruction).question()};
  return found.is_known ? std::optional(found) : std::nullopt;
}

Value Interpreter::hash_of_inputs(const Instruction& instruction, bool loads_data) const {
  Value hash{instruction.opcode, Value::guessed};
  const auto add = [&](Value input) {
    hash.bits = mix(hash.bits + input.bits);
    hash.marks |= input.marks;
  };
  for (const Operand& operand : instruction.operands) {
    if (operand.kind == Operand::Kind::immediate) hash.bits = 31 * hash.bits + operand.value;
  }
  if (!instruction.has(Trait::zero_idiom)) {
    for (const Read& read : instruction.reads) add({bits_[read.reg.id()], marks_[read.reg.id()]});
  }
  for (const MemoryAccess& access : instruction.accesses) {
    if (access.loads) add(load(address_of(access).bits, loads_data));
  }
  return hash;
}

std::uint64_t Interpreter::made_up(std::uint64_t seed) { return random_pointer(seed); }

void Interpreter::extrapolate(const Interpreter& before, std::uint64_t times, std::uint8_t marks) {
  const auto advance = [&](std::uint64_t& bits, std::uint8_t& own, std::uint64_t earlier) {
    if (bits == earlier) return;
    bits += (bits - earlier) * times;
    own |= marks;
    // What follows from its own past in no linear way is as good as random.
    if ((marks & Value::recurrence) != 0 && (own & Value::masked) != 0) own |= Value::loaded;
  };
  for (std::size_t id = 0; id < bits_.size(); ++id)
    advance(bits_[id], marks_[id], before.bits_[id]);
  for (Cell& cell : memory_) {
    if (cell.generation != generation_) continue;
    advance(cell.bits, cell.marks, before.load(cell.address, false).bits);
  }
}

// What it overwrites in memory is guessed to be of the same kind as before.
std::uint64_t Interpreter::guess(const Instruction& instruction) const {
  const bool multiplies = instruction.operation == Operation::multiply;
  std::uint64_t result = multiplies ? 1 : 0;
  for (const Read& read : instruction.reads) {
    if (!is_integer_data(read)) continue;
    result = multiplies ? result * value(read.reg).bits : value(read.reg).bits;
    if (!multiplies) break;
  }
  for (const MemoryAccess& access : instruction.accesses) {
    if (access.stores) return loaded(access).bits;
    if (!access.loads) continue;
    result = multiplies ? result * loaded(access).bits : result + loaded(access).bits;
  }
  return result;
}

void Interpreter::store(std::uint64_t address, Value value) {
  Cell& cell = memory_[cell_of(address)];
  cells_used_ += cell.generation != generation_ ? 1 : 0;
  cell = {address, value.bits, generation_, value.marks};
  if (2 * cells_used_ <= memory_.size()) return;
  for (const Cell& kept : std::exchange(memory_, std::vector<Cell>(4 * memory_.size()))) {
    if (kept.generation == generation_) memory_[cell_of(kept.address)] = kept;
  }
}

// It is never exact, since a store of another width or to an unknown place may have changed it.
Value Interpreter::load(std::uint64_t address, bool is_data) const {
  const Cell& cell = memory_[cell_of(address)];
  if (cell.generation == generation_) return Value{cell.bits, cell.marks}.with(Value::guessed);
  return Value{unknown_word_ ? *unknown_word_ : random_pointer(address), Value::guessed}.with(
      is_data ? Value::loaded : 0);
}

std::size_t Interpreter::cell_of(std::uint64_t address) const {
  for (std::uint64_t slot = mix(address);; ++slot) {
    const Cell& cell = memory_[slot & (memory_.size() - 1)];
    if (cell.generation != generation_ || cell.address == address) {
      return slot & (memory_.size() - 1);
    }
  }
}

}  // namespace takt
