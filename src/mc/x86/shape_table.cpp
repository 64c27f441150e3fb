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
  if (skeleton.displacement_bytes != 0 && !is_scaled) {
    // The access of a pop to memory is its second.
    if (form.address_operand == no_operand || (implies && !instruction.has(Trait::branch))) {
      return false;
    }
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

bool is_general(Register reg) {
  return reg.file == RegisterFile::integer || reg.file == RegisterFile::vector;
}

// Whether the registers that it names decide nothing that its shape does not.
bool has_free_registers(const Skeleton& skeleton, const ShapeTable::Entry& entry) {
  const Instruction& instruction = entry.instruction;
  const Form& form = *entry.form;
  const auto is_implied = [&](const auto& use) {
    return use.operand >= instruction.operands.size() && is_general(use.reg) &&
           use.reg.id() != stack_pointer(Isa::x86_64).id();
  };
  const auto& lists = instruction;
  // Among the nops on registers lie other instructions.
  return skeleton.vector_escape != evex && entry.shaping_position == 0 &&
         !(instruction.has(Trait::nop) && form.address_operand == no_operand) &&
         std::ranges::none_of(form.reads, is_implied) &&
         std::ranges::none_of(form.writes, is_implied) && lists.operands.is_short() &&
         lists.reads.is_short() && lists.writes.is_short() && lists.accesses.is_short() &&
         lists.linear_results.is_short();
}

Skeleton::Shape exact_shape(const Skeleton& skeleton, const std::uint8_t* code,
                            std::size_t shaping_position) {
  return skeleton.exact_shape(shaping_position != 0 ? code[shaping_position] : 0);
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
  const std::uint64_t hash = (shape.prefixes * odd + shape.rest) * odd;
  for (std::size_t index = (hash ^ hash >> 17) >> 30;; ++index) {
    index &= last_slot_;
    const Entry* entry = slots_[index];
    if (entry == nullptr || entry->shape == shape) [[likely]]
      return index;
  }
}

ShapeTable::Match ShapeTable::find(const std::uint8_t* code, std::size_t size) const {
  if (last_slot_ == 0) return {};
  const Skeleton skeleton = skeleton_of(code, long_mode_);
  const Entry* entry = slots_[slot_of(skeleton.shape)];
  if (entry != nullptr && entry->defers) [[unlikely]]
    entry = slots_[slot_of(exact_shape(skeleton, code, entry->shaping_position))];
  if (entry == nullptr || entry->length > size ||
      (word_at(code + entry->immediate.position) & entry->untried) != 0) {
    return {};
  }
  return {entry, skeleton.fields};
}

void ShapeTable::fill(Match match, const std::uint8_t* code, std::uint64_t address,
                      Instruction& copy) const {
  const Entry& entry = *match.entry;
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

  const std::int64_t displacement = entry.displacement.value(code);
  copy.operands[entry.displacement.operand].value += displacement;
  const auto offset =
      static_cast<std::int64_t>(displacement + (address + entry.length) * entry.is_relative);
  copy.accesses.data()->address.offset += offset * entry.displaces_access;
  copy.linear_results.data()->value.offset += offset * entry.displaces_result;
  constexpr std::size_t rest = Instruction::max_length - 8;
  llvm::support::endian::write64le(copy.encoding.data(), word_within(code, entry.length, 0));
  llvm::support::endian::write64le(&copy.encoding[rest], word_within(code, entry.length, rest));
}

// Any field that has a register's number will do for it, since the shape says which are equal.
bool ShapeTable::place_registers(const Skeleton& skeleton, Entry& entry) const {
  const Instruction& instruction = entry.instruction;
  if (!has_free_registers(skeleton, entry)) return false;
  const std::uint16_t spare = place_in(instruction, &instruction.address);
  auto places = entry.places;
  std::uint32_t seen = 0;
  bool fits = true;
  const auto note = [&](Register reg, const void* part, bool is_operand) {
    seen |= 1U << reg.number;
    const std::optional<std::uint16_t> names = RegisterMap::names_of(reg);
    for (std::size_t field = 0; names && field < Skeleton::field_count; ++field) {
      Entry::Places& own = places[field];
      const bool is_new = own.operands[0] == spare;
      if (skeleton.field(field) != reg.number || (is_operand && !is_new && own.names != *names)) {
        continue;
      }
      const auto list = is_operand ? std::span<std::uint16_t>(own.operands) : own.numbers;
      const auto free = std::ranges::find(list, spare);
      if (free == list.end()) continue;
      *free = place_in(instruction, part);
      if (is_operand) own.names = *names;
      return;
    }
    fits = false;
  };
  const auto note_number = [&](const Register& reg) {
    const bool is_stack = reg.id() == stack_pointer(Isa::x86_64).id();
    if (is_general(reg) && !is_stack) note(reg, &reg.number, false);
  };
  for (const Operand& operand : instruction.operands) {
    if (operand.kind != Operand::Kind::reg) continue;
    const Register reg = registers_[operand.value];
    const auto part = &operand - instruction.operands.data() - entry.form->address_operand;
    if (!reg && part >= base_part && part <= segment_part) continue;
    fits &= reg.bytes != 1 || skeleton.has_rex;  // Or else the same numbers name ah to bh.
    note(reg, &operand, true);
  }
  for (const Read& read : instruction.reads) note_number(read.reg);
  for (const Write& write : instruction.writes) note_number(write.reg);
  for (const MemoryAccess& access : instruction.accesses) {
    note_number(access.address.base);
    note_number(access.address.index);
  }
  for (const LinearResult& result : instruction.linear_results) {
    for (const Register* reg : {&result.reg, &result.value.base, &result.value.index}) {
      note_number(*reg);
    }
  }
  for (std::size_t field = 0; field < Skeleton::field_count; ++field) {
    const std::uint8_t number = skeleton.field(field);
    fits &= number >= Skeleton::absent || skeleton.is_pinned(field) || (seen >> number & 1) != 0;
  }
  if (fits) entry.places = places;
  return fits;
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

  if (entries_.empty() || entries_.size() >= most_shapes) {
    entries_.clear();
    make_slots(1024);
  }
  const Entry* known = slots_[slot_of(entry.shape)];
  if (known == nullptr && !place_registers(skeleton, entry)) {
    known =
        &insert({.shape = entry.shape, .defers = true, .shaping_position = entry.shaping_position});
  }
  if (known != nullptr && known->defers) {
    if (known->shaping_position != entry.shaping_position) return;
    entry.shape = exact_shape(skeleton, code.data(), entry.shaping_position);
  }
  Entry* const earlier = slots_[slot_of(entry.shape)];
  if (earlier == nullptr) {
    insert(std::move(entry));
  } else if (earlier->untried != 0) {
    earlier->immediate = entry.immediate;
    earlier->untried = entry.untried;
  }
}

const ShapeTable::Entry& ShapeTable::insert(Entry entry) {
  if (8 * entries_.size() > slots_.size()) make_slots(2 * slots_.size());
  Entry& added = entries_.emplace_back(std::move(entry));
  slots_[slot_of(added.shape)] = &added;
  return added;
}

void ShapeTable::make_slots(std::size_t count) {
  slots_.assign(count, nullptr);
  last_slot_ = count - 1;
  for (Entry& entry : entries_) slots_[slot_of(entry.shape)] = &entry;
}

}  // namespace takt::mc::x86
