#include "measure/bench/draft.h"

#include <algorithm>
#include <array>

namespace takt {
namespace {

using Kind = mc::OperandSlot::Kind;

// Addresses and sources choose first. On x86 they get rdi, rsi and rbx, which as bases need no
// displacement and which few opcodes imply.
int preference(Register reg) {
  constexpr std::array<std::uint8_t, 3> first = {7, 6, 3};
  if (reg.file == RegisterFile::integer)
    return std::ranges::find(first, reg.number) - first.begin();
  // k0 cannot be a mask, and some opcodes imply xmm0.
  return reg.number == 0 ? 1 : 0;
}

// A tuple's members follow its first register, and wrap around.
RegisterSet members_of(const mc::OperandSlot::Choice& choice) {
  RegisterSet members;
  for (int i = 0; i < choice.members; ++i) {
    const auto number = static_cast<std::uint8_t>((choice.reg.number + i) % Register::per_file);
    members.set(Register{choice.reg.file, number}.id());
  }
  return members;
}

}  // namespace

Draft::Draft(mc::InstructionBuilder& builder, std::uint32_t opcode)
    : builder_(&builder),
      opcode_(opcode),
      slots_(builder.slots(opcode)),
      operands_(builder.plain_operands(opcode)) {}

Draft::Draft(mc::InstructionBuilder& builder, std::string_view name,
             std::initializer_list<Register> registers)
    : Draft(builder, builder.find_opcode(name).value()) {
  int operand = 0;
  for (const Register reg : registers) {
    while (!is_free(operand)) ++operand;
    set_register(operand++, reg);
  }
}

int Draft::find(Kind kind) const {
  const auto found = std::ranges::find(slots_, kind, &mc::OperandSlot::kind);
  return found == slots_.end() ? -1 : static_cast<int>(found - slots_.begin());
}

bool Draft::is_free(int operand) const {
  return operand < std::ssize(slots_) && slots_[operand].tied_to < 0 &&
         slots_[operand].registers.size() > 1 && slots_[operand].registers.front().reg;
}

Register Draft::register_at(int operand) const {
  const auto& choices = slots_[operand].registers;
  const auto found = std::ranges::find(choices, std::int64_t{operands_[operand].value},
                                       &mc::OperandSlot::Choice::number);
  return found == choices.end() ? Register() : found->reg;
}

bool Draft::set_register(int operand, Register reg) {
  if (slots_[operand].tied_to >= 0) operand = slots_[operand].tied_to;
  const auto& choices = slots_[operand].registers;
  const auto found =
      std::ranges::find(choices, reg.id(), [](const auto& choice) { return choice.reg.id(); });
  if (!reg || found == choices.end()) return false;
  for (int i = 0; i < std::ssize(slots_); ++i) {
    if (i == operand || slots_[i].tied_to == operand) operands_[i].value = found->number;
  }
  return true;
}

void Draft::set_immediate(Kind kind, std::int64_t value) {
  if (const int operand = find(kind); operand >= 0)
    operands_[operand].value = value / slots_[operand].unit;
}

bool Draft::choose_register(int operand, RegisterSet& taken) {
  mc::OperandSlot::Choice best;
  for (const mc::OperandSlot::Choice& choice : slots_[operand].registers) {
    if (!choice.reg || (best.reg && preference(choice.reg) >= preference(best.reg))) continue;
    if ((taken & members_of(choice)).none()) best = choice;
  }
  if (best.reg) taken |= members_of(best);
  return set_register(operand, best.reg);
}

RegisterSet Draft::registers_at(int operand) const {
  return members_of({.reg = register_at(operand), .members = slots_[operand].registers[0].members});
}

void Draft::choose_registers(RegisterSet& taken) {
  const auto rank = [this](int i) {
    return slots_[i].kind == Kind::base ? 0 : 1 + slots_[i].is_result;
  };
  for (const int turn : {0, 1, 2}) {
    for (int i = 0; i < std::ssize(slots_); ++i) {
      if (rank(i) == turn && is_free(i) && operands_[i].value != 0) choose_register(i, taken);
    }
  }
}

}  // namespace takt
