#include "mc/encoder.h"

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <vector>

#include "mc/aarch64/memory.h"
#include "mc/aarch64/registers.h"

namespace takt::mc::aarch64 {
namespace {

// The frame pointer, the link register, the stack pointer and the zero register are left out.
bool is_usual_group(const RegisterGroup& group) {
  return !group.empty() && std::ranges::none_of(group, [](Register reg) {
    return reg.file == RegisterFile::integer && reg.number >= 29;
  });
}

// LLVM does not say which values an immediate can have. The last one is mostly a shift, an offset
// or a lane, for which 0 is plainest.
std::int64_t likely_immediate(const OpcodeView& opcode, int operand) {
  const bool is_last = operand + 1 == opcode.operand_count();
  constexpr int all_elements = 31;
  if (opcode.ends_with({"PiI", "PiWdI"})) return is_last ? 1 : all_elements;
  if (opcode.starts_with({"PTRUE"})) return all_elements;
  if (opcode.ends_with({"roW", "roX"})) return 0;
  // As a shift to the right, which is their commonest use.
  if (opcode.starts_with({"UBFM", "SBFM"}) && is_last) return 8 * opcode.register_bytes(0) - 1;
  // With 0, these would be idioms.
  if (opcode.is({"MOVID", "MOVIv2d_ns", "MOVIv8b_ns", "MOVIv16b_ns"})) return 1;
  return is_last ? 0 : 1;
}

class AArch64Encoder final : public Encoder {
 public:
  using Encoder::Encoder;

  void refine(std::uint32_t opcode, std::span<OperandSlot> slots) override {
    const auto [known, is_new] = slots_.try_emplace(opcode, slots.begin(), slots.end());
    if (is_new) {
      describe(OpcodeView(target_, opcode), known->second);
      settle_immediates(opcode, known->second);
    }
    std::ranges::copy(known->second, slots.begin());
  }

 private:
  void describe(const OpcodeView& opcode, std::vector<OperandSlot>& slots) const {
    for (int i = 0; i < std::ssize(slots); ++i) {
      std::vector<OperandSlot::Choice> usual;
      for (const OperandSlot::Choice& choice : slots[i].registers) {
        const RegisterGroup group = parse_register(target_.registers->getName(choice.number));
        if (is_usual_group(group)) {
          usual.push_back({choice.number, group.front(), static_cast<int>(group.size())});
        }
      }
      if (!usual.empty()) slots[i].registers = std::move(usual);
      if (slots[i].registers.empty()) slots[i].plain = likely_immediate(opcode, i);
    }
    RegisterUses uses = opcode.register_uses();
    const std::optional<MemoryForm> memory = find_memory_form(opcode, uses);
    if (memory && memory->mode == MemoryForm::Mode::offset &&
        memory->traits.has(Trait::displaced)) {
      slots[memory->base + 1].kind = OperandSlot::Kind::displacement;
      slots[memory->base + 1].unit = std::max(memory->offset_scale, 1);
    }
  }

  // The encoder keeps only the bits that it has room for, so the decoder says what they stand for.
  void settle_immediates(std::uint32_t opcode, std::vector<OperandSlot>& slots) {
    if (target_.instructions->get(opcode).isPseudo()) return;
    Instruction draft{.opcode = opcode};
    for (std::size_t i = 0; i < slots.size(); ++i) {
      const auto& choices = slots[i].registers;
      const std::size_t own = slots[i].tied_to >= 0 ? slots[i].tied_to : i;
      draft.operands.push_back(
          choices.empty() ? Operand{slots[i].plain.value_or(0), Operand::Kind::immediate}
                          : Operand{choices[own % choices.size()].number, Operand::Kind::reg});
    }
    const std::optional<Instruction> decoded = encode(draft);
    if (!decoded || decoded->opcode != opcode || decoded->operands.size() != slots.size()) return;
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (slots[i].plain) slots[i].plain = std::int64_t{decoded->operands[i].value};
    }
  }

  std::unordered_map<std::uint32_t, std::vector<OperandSlot>> slots_;
};

}  // namespace

std::unique_ptr<Encoder> make_encoder(const Target& target) {
  return std::make_unique<AArch64Encoder>(target);
}

}  // namespace takt::mc::aarch64
