#include "mc/x86/shape_table.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <span>

#include <llvm/Support/Endian.h>
#include <llvm/Support/MathExtras.h>

namespace takt::mc::x86 {
namespace {

constexpr std::uint8_t evex = 0x62;
constexpr std::size_t most_shapes = 16384;
constexpr std::size_t slot_count = 2 * most_shapes;
// A small input is over before the table has paid for its memory.
constexpr std::size_t ignored_instructions = 200;

std::uint64_t word_at(const std::uint8_t* bytes) { return llvm::support::endian::read64le(bytes); }

// The word at `position`, less what lies past the instruction's end.
std::uint64_t word_within(const std::uint8_t* code, std::size_t length, std::size_t position) {
  static constexpr auto ones_then_zeros = [] {
    std::array<std::uint8_t, std::size_t{2} * Instruction::max_length> mask{};
    std::fill_n(mask.begin(), Instruction::max_length, 0xff);
    return mask;
  }();
  return word_at(code + position) &
         word_at(&ones_then_zeros[Instruction::max_length - length + position]);
}

std::uint16_t place_in(const Instruction& instruction, const void* part) {
  return static_cast<std::uint16_t>(static_cast<const char*>(part) -
                                    reinterpret_cast<const char*>(&instruction));
}

// Makes the operand 0. False if it is not what the bytes hold.
bool take_number(const std::uint8_t* code, std::size_t bytes, bool is_signed,
                 ShapeTable::Entry::Number& number, Instruction& instruction) {
  if (number.operand >= instruction.operands.size() || bytes > sizeof number.mask) return false;
  Operand& operand = instruction.operands[number.operand];
  number.mask = llvm::maskTrailingOnes<std::uint64_t>(8 * bytes);
  if (is_signed || operand.value != number.value(code)) number.sign = number.mask / 2 + 1;
  const bool fits = operand.value == number.value(code);
  operand.value = 0;
  return fits;
}

// False if its numbers are not in its operands as they are in its bytes, or bear on more.
bool place_numbers(const Skeleton& skeleton, const std::uint8_t* code, ShapeTable::Entry& entry) {
  const Form& form = *entry.form;
  Instruction& instruction = entry.instruction;
  const bool implies = !form.implied_accesses.empty() || !form.implied_results.empty();
  const bool is_scaled = skeleton.vector_escape == evex && skeleton.displacement_bytes == 1;
  if (is_scaled) entry.shaping_position = skeleton.length;
  if (skeleton.displacement_bytes != 0 && form.address_operand == no_operand) {
    // A long nop has one, which is nearly always 0. Any other is left to LLVM.
    entry.immediate.position = skeleton.length;
    entry.untried = llvm::maskTrailingOnes<std::uint64_t>(8 * skeleton.displacement_bytes);
    return (word_at(code + skeleton.length) & entry.untried) == 0 &&
           skeleton.length + skeleton.displacement_bytes == instruction.length;
  }
  if (skeleton.displacement_bytes != 0 && !is_scaled) {
    // The access of a pop to memory is its second.
    if (implies && !(form.access && form.access->loads)) return false;
    entry.displacement = {.position = skeleton.length,
                          .operand = static_cast<std::uint8_t>(form.address_operand + offset_part)};
    entry.displaces_access = form.access.has_value();
    entry.displaces_result = form.linear == Linear::address;
    entry.is_relative = instruction.has(Trait::pc_relative);
    if (entry.displaces_access) instruction.accesses.front().address.offset = 0;
    if (entry.displaces_result) instruction.linear_results.front().value.offset = 0;
    if (!take_number(code, skeleton.displacement_bytes, true, entry.displacement, instruction)) {
      return false;
    }
  }
  const std::uint8_t position = skeleton.length + skeleton.displacement_bytes;
  const std::uint8_t operand =
      form.target_operand != no_operand ? form.target_operand : form.immediate_operand;
  if (position >= instruction.length) {
    return position == instruction.length && form.target_operand == no_operand;
  }
  if (operand == no_operand) {
    // A last byte may instead name a register.
    entry.shaping_position = position;
    return position + 1 == instruction.length && !is_scaled;
  }
  if (implies && form.linear != Linear::none) return false;
  entry.immediate = {.position = position, .operand = operand};
  if (!take_number(code, instruction.length - position, false, entry.immediate, instruction)) {
    return false;
  }
  entry.untried = ~entry.immediate.bits(code) & (entry.immediate.mask / 2 + 1);
  return true;
}

// Notes where an instruction has the registers of some fields.
class RegisterPlacer {
 public:
  RegisterPlacer(const Skeleton& skeleton, const RegisterMap& registers, ShapeTable::Entry& entry)
      : skeleton_(skeleton),
        registers_(registers),
        entry_(entry),
        instruction_(entry.instruction),
        form_(*entry.form) {}

  // Gives the bits of the fields that have to be part of the shape.
  std::uint32_t place() {
    const Instruction& lists = instruction_;
    if (skeleton_.vector_escape == evex || !lists.operands.is_short() || !lists.reads.is_short() ||
        !lists.writes.is_short() || !lists.accesses.is_short() ||
        !lists.linear_results.is_short()) {
      return Skeleton::number_bits;
    }
    const auto unplaced = entry_.places;
    if (!place_address()) {
      entry_.places = unplaced;
      return Skeleton::number_bits;
    }
    const auto of_address = entry_.places;
    if (place_operands()) return 0;
    entry_.places = of_address;
    constexpr std::uint32_t address_bits = 0x0f << 8 * Skeleton::rm | 0x0f << 8 * Skeleton::index;
    return Skeleton::number_bits & ~(has_address() ? address_bits : 0);
  }

 private:
  bool has_address() const { return form_.address_operand != no_operand; }
  bool is_of_address(std::size_t operand) const {
    return has_address() && operand - form_.address_operand <= segment_part;
  }

  bool note(Skeleton::Field field, Register reg, const void* part, bool is_operand) {
    ShapeTable::Entry::Places& places = entry_.places[field];
    const std::uint16_t spare = place_in(instruction_, &instruction_.address);
    const std::optional<std::uint16_t> names = RegisterMap::names_of(reg);
    const auto list = is_operand ? std::span<std::uint16_t>(places.operands) : places.numbers;
    const auto free = std::ranges::find(list, spare);
    if (!names || reg.number != skeleton_.number(field) || free == list.end() ||
        (is_operand && free != list.begin() && places.names != *names)) {
      return false;
    }
    *free = place_in(instruction_, part);
    if (is_operand) places.names = *names;
    return true;
  }

  bool place_address() {
    if (has_address() == skeleton_.is_operand(Skeleton::rm)) return false;
    if (!has_address()) return skeleton_.number(Skeleton::index) == 4;
    const Address* address = form_.access ? &instruction_.accesses[0].address
                             : form_.linear == Linear::address
                                 ? &instruction_.linear_results[0].value
                                 : nullptr;
    bool fits = true;
    for (const Read& read : instruction_.reads) {
      if (!is_of_address(read.operand)) continue;
      const bool is_base = read.operand == form_.address_operand + base_part;
      const Skeleton::Field field = is_base ? Skeleton::rm : Skeleton::index;
      fits &= note(field, read.reg, &read.reg.number, false) &&
              note(field, read.reg, &instruction_.operands[read.operand], true);
      if (address == nullptr) continue;
      fits &= note(field, read.reg, &(is_base ? address->base : address->index).number, false);
    }
    return fits;
  }

  // Any field that has a register's number will do for it, since the shape says which are equal.
  bool place_operands() {
    // Only in vvvv does the shape not say whether a register is the stack pointer.
    const auto is_general = [&](Register reg) {
      return (reg.file == RegisterFile::integer || reg.file == RegisterFile::vector) &&
             (reg.id() != stack_pointer(Isa::x86_64).id() || skeleton_.is_operand(Skeleton::vvvv));
    };
    const auto is_implied = [&](const auto& use) {
      return use.operand >= instruction_.operands.size() && is_general(use.reg);
    };
    // A last byte may name a register, and among the nops on registers lie other instructions.
    bool fits = entry_.shaping_position == 0 && (has_address() || !instruction_.has(Trait::nop)) &&
                std::ranges::none_of(form_.reads, is_implied) &&
                std::ranges::none_of(form_.writes, is_implied);
    constexpr std::array fields{Skeleton::reg, Skeleton::rm, Skeleton::vvvv};
    std::uint32_t named = 0;
    const auto note_anywhere = [&](Register reg, const void* part, bool is_operand) {
      named |= 1U << reg.number;
      fits &= std::ranges::any_of(fields, [&](Skeleton::Field field) {
        return skeleton_.is_operand(field) && note(field, reg, part, is_operand);
      });
    };
    const auto note_number = [&](const Register& reg) {
      if (is_general(reg)) note_anywhere(reg, &reg.number, false);
    };
    for (const Operand& operand : instruction_.operands) {
      if (operand.kind != Operand::Kind::reg) continue;
      if (is_of_address(&operand - instruction_.operands.data())) continue;
      const Register reg = registers_[operand.value];
      fits &= reg.bytes != 1 || skeleton_.has_rex;  // Or else the same numbers name ah to bh.
      note_anywhere(reg, &operand, true);
    }
    for (const Read& read : instruction_.reads) {
      if (!is_of_address(read.operand)) note_number(read.reg);
    }
    for (const Write& write : instruction_.writes) note_number(write.reg);
    for (const LinearResult& result : instruction_.linear_results) {
      note_number(result.reg);
      if (form_.linear == Linear::address) continue;
      note_number(result.value.base);
      note_number(result.value.index);
    }
    return fits && std::ranges::all_of(fields, [&](Skeleton::Field field) {
             const int number = skeleton_.number(field);
             return !skeleton_.is_operand(field) || number == (field == Skeleton::vvvv ? 0 : 4) ||
                    (named >> number & 1) != 0;
           });
  }

  const Skeleton& skeleton_;
  const RegisterMap& registers_;
  ShapeTable::Entry& entry_;
  const Instruction& instruction_;
  const Form& form_;
};

Skeleton::Shape exact_shape(const Skeleton& skeleton, const std::uint8_t* code,
                            const ShapeTable::Entry& entry) {
  return skeleton.exact_shape(entry.shaping_fields,
                              entry.shaping_position != 0 ? code[entry.shaping_position] : 0);
}

}  // namespace

std::uint64_t ShapeTable::Entry::Number::bits(const std::uint8_t* code) const {
  return word_at(code + position) & mask;
}

std::int64_t ShapeTable::Entry::Number::value(const std::uint8_t* code) const {
  return static_cast<std::int64_t>((bits(code) ^ sign) - sign);
}

std::size_t ShapeTable::slot_of(const Skeleton::Shape& shape) const {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
  const std::uint64_t mixed = shape.prefixes * odd + shape.rest;
  for (std::size_t index = (mixed ^ mixed >> 29) * odd >> 40;; ++index) {
    index %= slot_count;
    if (entries_[slots_[index]].shape == shape || slots_[index] == 0) [[likely]]
      return index;
  }
}

ShapeTable::Match ShapeTable::find(const std::uint8_t* code, std::size_t size) const {
  if (entries_.empty()) return {};
  const Skeleton skeleton = skeleton_of(code, long_mode_);
  const Entry* entry = &entries_[slots_[slot_of(skeleton.shape)]];
  if (entry->defers) [[unlikely]]
    entry = &entries_[slots_[slot_of(exact_shape(skeleton, code, *entry))]];
  if (entry->length - 1U >= size ||
      (word_at(code + entry->immediate.position) & entry->untried) != 0) {
    return {};
  }
  return {entry, skeleton.fields};
}

void ShapeTable::fill(Match match, const std::uint8_t* code, std::uint64_t address,
                      Instruction& copy) const {
  const Entry& entry = *match.entry;
  // Without a displacement these add 0, which costs less than a mispredicted branch. They read the
  // entry, since a load from the fresh copy could have to wait for its stores.
  const Instruction& known = entry.instruction;
  const std::int64_t displacement = entry.displacement.value(code);
  const std::size_t operand = entry.displacement.operand;
  copy.operands.data()[operand].value = known.operands.data()[operand].value + displacement;
  const auto offset =
      static_cast<std::int64_t>(displacement + (address + entry.length) * entry.is_relative);
  copy.accesses.data()->address.offset =
      known.accesses.data()->address.offset + offset * entry.displaces_access;
  copy.linear_results.data()->value.offset =
      known.linear_results.data()->value.offset + offset * entry.displaces_result;

  static_assert(std::endian::native == std::endian::little);
  auto* const bytes = reinterpret_cast<std::uint8_t*>(&copy);
  const std::uint16_t* const names = registers_.names();
  const auto fill_field = [&](Skeleton::Field field) {
    const Entry::Places& places = entry.places[field];
    const std::size_t number = (match.fields >> 8 * field) % RegisterMap::names_per_class;
    const std::uint16_t name = names[places.names + number];
#pragma GCC unroll 4
    for (const std::uint16_t place : places.numbers) bytes[place] = number;
#pragma GCC unroll 2
    for (const std::uint16_t place : places.operands) std::memcpy(bytes + place, &name, 2);
  };
  fill_field(Skeleton::reg);
  fill_field(Skeleton::rm);
  fill_field(Skeleton::index);
  if (entry.has_vvvv) fill_field(Skeleton::vvvv);
  copy.address = address;

  constexpr std::size_t rest = Instruction::max_length - 8;
  llvm::support::endian::write64le(copy.encoding.data(), word_within(code, entry.length, 0));
  llvm::support::endian::write64le(&copy.encoding[rest], word_within(code, entry.length, rest));
}

void ShapeTable::add(const Instruction& instruction, const Form& form) {
  if (++missed_ <= ignored_instructions) return;
  std::array<std::uint8_t, reach> code{};
  std::ranges::copy(instruction.encoding, code.begin());
  const Skeleton skeleton = skeleton_of(code.data(), long_mode_);
  const bool is_vex = skeleton.vector_escape != 0;
  if (skeleton.length == 0 || is_vex != instruction.has(Trait::vex)) return;
  Entry entry{.shape = skeleton.shape,
              .length = instruction.length,
              .has_vvvv = is_vex,
              .form = &form,
              .instruction = instruction};
  for (Entry::Places& places : entry.places) {
    places.numbers.fill(place_in(instruction, &instruction.address));
    places.operands.fill(places.numbers[0]);
  }
  if (!place_numbers(skeleton, code.data(), entry)) return;

  if (entries_.empty() || entries_.size() + 2 > most_shapes) {
    slots_.assign(slot_count, 0);
    entries_.reserve(most_shapes);
    entries_.resize(1);
  }
  entry.shaping_fields = RegisterPlacer(skeleton, registers_, entry).place();
  if (entry.shaping_fields != 0) {
    const Entry& general = find_or_add({.shape = entry.shape,
                                        .shaping_fields = entry.shaping_fields,
                                        .shaping_position = entry.shaping_position,
                                        .defers = true});
    if (general.shaping_fields != entry.shaping_fields ||
        general.shaping_position != entry.shaping_position) {
      return;
    }
    entry.shape = exact_shape(skeleton, code.data(), entry);
  }
  if (Entry& known = find_or_add(entry); known.untried != 0) {
    known.immediate = entry.immediate;
    known.untried = entry.untried;
  }
}

ShapeTable::Entry& ShapeTable::find_or_add(const Entry& entry) {
  std::uint16_t& slot = slots_[slot_of(entry.shape)];
  if (slot == 0) {
    slot = static_cast<std::uint16_t>(entries_.size());
    entries_.push_back(entry);
  }
  return entries_[slot];
}

}  // namespace takt::mc::x86
