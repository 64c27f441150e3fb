// Completes an opcode's Form with the registers, constants and prefixes of one instruction.

#include "mc/semantics.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <llvm/MC/MCInstPrinter.h>
#include <llvm/Support/MathExtras.h>

#include "mc/x86/encoding.h"
#include "mc/x86/form_table.h"
#include "mc/x86/shape_table.h"
#include "mc/x86/step_table.h"
#include "mc/x86/x87_stack.h"

namespace takt::mc::x86 {
namespace {

// A condition's encoding without its lowest bit, which negates it.
enum class Condition : std::uint8_t { overflow, below, equal, below_or_equal, sign, parity, less };

ConditionCode condition_code(std::int64_t encoded) {
  using enum ConditionCode;
  constexpr std::array codes{other,    below, equal, below_or_equal,
                             negative, other, less,  less_or_equal};
  const ConditionCode code = codes[encoded / 2 % codes.size()];
  return encoded % 2 == 0 ? code : opposite(code);
}

void add_condition(const Form& form, Instruction& instruction) {
  instruction.condition = condition_code(instruction.operands[form.condition_operand].value);
  const auto code = static_cast<Condition>(instruction.operands[form.condition_operand].value / 2);
  const bool carry = code == Condition::below || code == Condition::below_or_equal;
  instruction.traits.add_if(carry, Trait::tests_carry);
  instruction.traits.add_if(code == Condition::below_or_equal, Trait::tests_two_flags);
  instruction.traits.add_if(code == Condition::below_or_equal || code >= Condition::less,
                            Trait::tests_order);
  instruction.traits.add_if(
      code == Condition::overflow || code == Condition::sign || code == Condition::parity,
      Trait::tests_sign);
  const std::uint8_t operand = form.flags_read_operand;
  if (operand == unlisted_operand) return;  // cmpccxadd tests its own comparison.
  if (code != Condition::below) {
    instruction.reads.push_back({flag_register(status_flags), Read::Role::data, operand});
  }
  if (carry) instruction.reads.push_back({flag_register(carry_flag), Read::Role::data, operand});
}

// The immediate as the operation sees it. LLVM leaves some unsigned.
std::int64_t immediate_of(const Form& form, const Instruction& instruction) {
  const std::int64_t value = instruction.operands[form.immediate_operand].value;
  const bool narrow = form.operand_bytes > 0 && form.operand_bytes < 8;
  return narrow ? llvm::SignExtend64(value, 8 * form.operand_bytes) : value;
}

void add_immediate_traits(const Form& form, Instruction& instruction) {
  const std::int64_t value = immediate_of(form, instruction);
  instruction.immediate = value;
  const bool fits =
      form.address_operand == no_operand ? llvm::isInt<32>(value) : llvm::isInt<16>(value);
  instruction.traits.add_if(value == 0, Trait::zero_immediate);
  instruction.traits.add_if(!fits, Trait::wide_immediate);
}

void add_source_traits(const Form& form, Instruction& instruction) {
  if (form.source_count == 0) return;
  const Register a = instruction.reads[form.a].reg;
  if (form.source_count == 2 && a == instruction.reads[form.b].reg) {
    instruction.traits.add(Trait::same_sources);
    if (form.idiom) instruction.traits.add(*form.idiom);
  }
  if (form.traits.has_any({Trait::move, Trait::extending_move})) {
    instruction.traits.add_if(a.id() == instruction.writes.front().reg.id(), Trait::same_register);
    instruction.traits.add_if(a.id() == stack_pointer(Isa::x86_64).id(),
                              Trait::copies_stack_pointer);
    if (a.high_byte) instruction.traits.remove(Trait::extending_move);
  }
}

// Gives nothing where the result is not linear after all.
std::optional<Address> linear_value(const Form& form, const Instruction& instruction) {
  const bool has_immediate = form.immediate_operand != no_operand;
  const std::int64_t constant = has_immediate ? immediate_of(form, instruction) : 0;
  const Register a = form.source_count > 0 ? instruction.reads[form.a].reg : Register{};
  const Register b = form.source_count > 1 ? instruction.reads[form.b].reg : Register{};
  switch (form.linear) {
    case Linear::copy: return Address{.base = a};
    case Linear::constant:
      return Address{.offset = form.operand_bytes == 4 ? constant & UINT32_MAX : constant};
    case Linear::sum: return Address{.base = a, .index = b, .offset = constant};
    case Linear::difference:
      return Address{.base = a, .index = b, .scale = b ? -1 : 1, .offset = -constant};
    case Linear::increment: return Address{.base = a, .offset = 1};
    case Linear::decrement: return Address{.base = a, .offset = -1};
    case Linear::negation: return Address{.index = a, .scale = -1};
    case Linear::product: return Address{.index = a, .scale = static_cast<std::int32_t>(constant)};
    case Linear::shift: {
      const std::int64_t count = has_immediate ? constant & (8 * form.operand_bytes - 1) : 1;
      if (count > 30) return std::nullopt;
      return Address{.index = a, .scale = 1 << count};
    }
    default: return std::nullopt;
  }
}

void add_linear_result(const Form& form, Instruction& instruction) {
  const bool zeroes = instruction.has(Trait::zero_idiom) && !instruction.has(Trait::vector);
  if (!zeroes && form.linear == Linear::none) return;
  if (const auto value = zeroes ? Address{} : linear_value(form, instruction)) {
    const Register reg = form.access ? Register{} : instruction.writes.front().reg;
    instruction.linear_results.push_back({reg, *value});
  }
}

void add_repetition(Register counter, Instruction& instruction) {
  instruction.traits.add(Trait::repeated);
  instruction.reads.push_back({counter});
  instruction.writes.push_back({counter});
  instruction.linear_results.clear();
  for (MemoryAccess& access : instruction.accesses) access.contiguous = false;
}

void add_implied(const Form& form, Instruction& instruction) {
  for (const MemoryAccess& access : form.implied_accesses) {
    instruction.accesses.push_back(access);
  }
  if (instruction.accesses.size() == 2 && instruction.accesses[1].loads &&
      !instruction.accesses[0].loads) {
    std::swap(instruction.accesses[0], instruction.accesses[1]);
  }
  for (LinearResult result : form.implied_results) {
    const Write& first = instruction.writes.front();
    const bool pops_pointer = first.operand == 0 && !instruction.operands.empty() &&
                              first.role == Write::Role::result &&
                              first.reg.id() == result.reg.id();
    if (pops_pointer) continue;
    if (form.flow == Flow::ret && form.immediate_operand != no_operand) {
      result.value.offset += instruction.operands[form.immediate_operand].value & UINT16_MAX;
    }
    instruction.linear_results.push_back(result);
  }
}

class X86Semantics final : public Semantics {
 public:
  explicit X86Semantics(const Target& target)
      : target_(target),
        long_mode_(target.isa == Isa::x86_64),
        forms_(FormTable::of(target)),
        registers_(forms_.registers()),
        shapes_(registers_, long_mode_) {}

  void describe(const llvm::MCInst& inst, Instruction& instruction) override {
    const Form& form = form_of(inst);
    const bool has_address = form.address_operand != no_operand;
    const Encoding encoding =
        scan_encoding(instruction, long_mode_, has_address && !form.absolute_address);
    instruction.prefix_length = encoding.opcode_position;
    instruction.traits = form.traits;
    form.computation.describe(instruction);
    instruction.traits.add_if(encoding.vex, Trait::vex);
    instruction.traits.add_if(encoding.length_changing_prefix, Trait::length_changing_prefix);
    instruction.traits.add_if(encoding.locked && form.traits.has(Trait::store), Trait::atomic);
    instruction.flow = form.flow;
    add_target(form, instruction);

    add_register_operands(form, instruction);
    add_source_traits(form, instruction);
    if (form.condition_operand != no_operand) add_condition(form, instruction);
    if (form.immediate_operand != no_operand) add_immediate_traits(form, instruction);
    if (has_address) add_address(form, encoding, instruction);
    add_linear_result(form, instruction);
    add_implied(form, instruction);
    if (form.string_operation && encoding.repeat_prefix) {
      add_repetition(integer_register(rcx, long_mode_ ? 8 : 4), instruction);
    }
  }

  void remember(const Instruction& instruction) override {
    shapes_.add(instruction, form_of(instruction));
  }

  [[gnu::flatten]] bool recall(ByteView bytes, std::uint64_t address,
                               Instruction& instruction) override {
    return copy_known(bytes, address, [&](const Instruction& known) -> Instruction& {
             return instruction = known;
           }) != 0;
  }

  [[gnu::flatten]] std::size_t recall_run(ByteView bytes, std::uint64_t address,
                                          std::vector<Instruction>& run) override {
    const auto append = [&](const Instruction& known) -> Instruction& {
      return run.emplace_back(known);
    };
    std::size_t offset = 0;
    for (std::size_t length = 1; offset < bytes.size() && length != 0; offset += length) {
      length = copy_known(bytes.subspan(offset), address + offset, append);
    }
    return offset;
  }

  void describe_flow(const llvm::MCInst& inst, std::uint64_t address, Step& step) override {
    const Form& form = form_of(inst);
    step.flow = form.flow;
    step.padding = form.padding || (!long_mode_ && copies_onto_itself(inst));
    if (form.target_operand != no_operand) {
      step.target = target(address + step.length, inst.getOperand(form.target_operand).getImm());
    }
    if (form.flow != Flow::conditional_jump || form.condition_operand == no_operand) return;
    step.condition = condition_code(inst.getOperand(form.condition_operand).getImm());
  }

  void complete_step(const llvm::MCInst& inst, ByteView encoding, std::uint64_t address,
                     Step& step) override {
    const auto is_pointer = [&](const llvm::MCOperand& operand) {
      return operand.isReg() && registers_.is_instruction_pointer(operand.getReg().id());
    };
    if (long_mode_) steps_.complete(encoding, address, std::ranges::any_of(inst, is_pointer), step);
  }

  std::size_t recall_steps(ByteView bytes, std::uint64_t address, std::span<Step> steps) override {
    return steps_.recall(bytes, address, steps);
  }

  void bind_symbol(Instruction& instruction, SymbolId symbol, std::int64_t addend) override {
    const Form& form = form_of(instruction);
    Address* address = relocated_address(form, instruction, addend);
    if (address == nullptr) {
      instruction.traits.remove(Trait::zero_immediate);
      if (form.linear != Linear::constant && form.linear != Linear::sum) {
        if (form.linear != Linear::none) instruction.linear_results.clear();
        return;
      }
      address = &instruction.linear_results.front().value;
    }
    instruction.traits.remove(Trait::add_immediate);
    address->symbol = symbol;
    address->offset = addend;
  }

  void finish(Block& block, const VectorType& /*forced*/) override {
    if (std::ranges::none_of(block.instructions, names_x87_register)) return;
    X87Stack trial(true);
    for (const Instruction& instruction : block.instructions) {
      trial.advance(form_of(instruction), instruction);
    }
    // The next iteration looks for each value under the name that this one started with.
    X87Stack stack(trial.names_restored());
    for (Instruction& instruction : block.instructions) {
      stack.assign_slots(form_of(instruction), instruction);
    }
  }

 private:
  // Gives its length, or 0.
  std::size_t copy_known(ByteView bytes, std::uint64_t address, auto copy) const {
    static_assert(ShapeTable::reach <= reach);
    const ShapeTable::Match match = shapes_.find(bytes.data(), bytes.size());
    if (match.entry == nullptr) return 0;
    const ShapeTable::Entry& entry = *match.entry;
    Instruction& instruction = copy(entry.instruction);
    shapes_.fill(match, bytes.data(), address, instruction);
    if (entry.immediate.mask != 0) {
      instruction.operands[entry.immediate.operand].value = entry.immediate.value(bytes.data());
      renew_immediate(*entry.form, instruction);
    }
    return entry.length;
  }

  void renew_immediate(const Form& form, Instruction& instruction) const {
    add_target(form, instruction);
    if (form.immediate_operand == no_operand) return;
    instruction.traits.remove(Trait::zero_immediate);
    instruction.traits.remove(Trait::wide_immediate);
    add_immediate_traits(form, instruction);
    if (form.linear == Linear::none) return;
    instruction.linear_results.clear();
    add_linear_result(form, instruction);
  }

  static bool names_x87_register(const Instruction& instruction) {
    const auto is_x87 = [](const auto& use) { return is_x87_register(use.reg); };
    return instruction.has(Trait::vector) && (std::ranges::any_of(instruction.reads, is_x87) ||
                                              std::ranges::any_of(instruction.writes, is_x87));
  }

  // GNU's assembler pads 32-bit code with "lea 0(%esi), %esi" and "mov %esi, %esi".
  bool copies_onto_itself(const llvm::MCInst& inst) const {
    const llvm::StringRef opcode = target_.instructions->getName(inst.getOpcode());
    if (opcode != "LEA32r" && opcode != "MOV32rr") return false;
    if (inst.getOperand(0).getReg() != inst.getOperand(1).getReg()) return false;
    if (opcode == "MOV32rr") return true;
    const llvm::MCRegister index = inst.getOperand(3).getReg();
    return (!index || llvm::StringRef(target_.registers->getName(index)) == "EIZ") &&
           inst.getOperand(4).getImm() == 0;
  }

  const Form& form_of(const llvm::MCInst& inst) {
    const Form* form = forms_.find(inst.getOpcode());
    return form != nullptr ? *form : add_form(inst);
  }

  [[gnu::noinline]] const Form& add_form(const llvm::MCInst& inst) {
    if (!printer_) printer_ = target_.make_printer(1);
    return forms_.add(inst.getOpcode(), make_form(inst, target_, registers_, *printer_));
  }

  const Form& form_of(const Instruction& instruction) {
    const Form* form = forms_.find(instruction.opcode);
    return form != nullptr ? *form : add_form(to_mc_inst(instruction));
  }

  std::uint64_t target(std::uint64_t end, std::int64_t distance) const {
    return long_mode_ ? end + distance : (end + distance) & UINT32_MAX;
  }

  void add_target(const Form& form, Instruction& instruction) const {
    if (form.target_operand == no_operand) return;
    instruction.target = target(instruction.end(), instruction.operands[form.target_operand].value);
  }

  void add_register_operands(const Form& form, Instruction& instruction) const {
    const auto complete = [&](auto use) {
      if (use.operand < instruction.operands.size()) {
        use.reg = registers_[instruction.operands[use.operand].value];
      }
      instruction.traits.add_if(use.reg.high_byte, Trait::high_byte);
      return use;
    };
    for (const Read& read : form.reads) instruction.reads.push_back(complete(read));
    for (const Write& write : form.writes) instruction.writes.push_back(complete(write));
    if (!form.traits.has(Trait::partial_write)) return;
    for (const Write& write : instruction.writes) {
      if (write.reg.file == RegisterFile::integer && write.reg.bytes < 4) {
        instruction.reads.push_back({write.reg, Read::Role::merge});
      }
    }
  }

  // Also lists the address's registers as read.
  Address modrm_address(const Form& form, Instruction& instruction) const {
    const auto part = [&](AddressPart which) {
      return instruction.operands[form.address_operand + which].value;
    };
    const auto read_part = [&](AddressPart which) {
      const Register reg = registers_[part(which)];
      const Read::Role role = form.access ? Read::Role::address : Read::Role::data;
      const auto operand = static_cast<std::uint8_t>(form.address_operand + which);
      if (reg) instruction.reads.push_back({reg, role, operand});
      return reg;
    };
    Address address{.base = read_part(base_part), .index = read_part(index_part)};
    address.scale = address.index ? static_cast<std::int32_t>(part(scale_part)) : 1;
    const bool is_relative = registers_.is_instruction_pointer(part(base_part));
    instruction.traits.add_if(is_relative, Trait::pc_relative);
    address.offset =
        static_cast<std::int64_t>((is_relative ? instruction.end() : 0) + part(offset_part));
    return address;
  }

  void add_address(const Form& form, const Encoding& encoding, Instruction& instruction) const {
    const Address address =
        form.absolute_address ? Address{.offset = instruction.operands[form.address_operand].value}
                              : modrm_address(form, instruction);
    const bool displaced = form.absolute_address || encoding.displacement_bytes != 0;
    Traits& traits = instruction.traits;
    traits.add_if(displaced, Trait::displaced);
    traits.add_if(static_cast<bool>(address.index), Trait::indexed);
    traits.add_if(address.scale > 1, Trait::scaled);
    traits.add_if(address.base && address.index && displaced, Trait::three_components);

    if (form.access) {
      instruction.accesses.push_back(*form.access);
      MemoryAccess& access = instruction.accesses.back();
      access.address = address;
      const int segment = form.address_operand + (form.absolute_address ? 1 : segment_part);
      access.segment = registers_.segment(instruction.operands[segment].value);
      if (traits.has(Trait::gather) && address.index.bytes > 16) widen(address.index, traits);
    } else if (form.linear == Linear::address) {
      instruction.linear_results.push_back({instruction.writes.front().reg, address});
      traits.add_if(address.base.bytes == 8 && !address.index && form.operand_bytes == 8,
                    Trait::add_immediate);
    }
  }

  // A gather's indices can be wider than its data.
  static void widen(Register index, Traits& traits) {
    if (index.bytes == 64) traits.remove(Trait::vector256);
    traits.add_if(index.bytes == 64, Trait::vector512);
    traits.add_if(!traits.has(Trait::vector512), Trait::vector256);
  }

  // The address whose displacement a relocation fills, or null if it fills the immediate. A field
  // that awaits a relocation holds 0 or the addend, and of two relocations the address's is first.
  Address* relocated_address(const Form& form, Instruction& instruction,
                             std::int64_t addend) const {
    if (form.address_operand == no_operand) return nullptr;
    if (!form.access) {
      return instruction.linear_results.empty() ? nullptr : &instruction.linear_results[0].value;
    }
    const auto access = std::ranges::find_if(instruction.accesses, [&](const MemoryAccess& entry) {
      return entry.loads == form.access->loads;
    });
    Address& address = access->address;
    if (form.immediate_operand == no_operand) return &address;
    const bool awaits = !address.base || address.offset == 0 || address.offset == addend;
    const bool has_room = scan_encoding(instruction, long_mode_, true).displacement_bytes == 4;
    return awaits && has_room && address.symbol == no_symbol ? &address : nullptr;
  }

  const Target& target_;
  bool long_mode_;
  StepTable steps_;
  FormTable& forms_;
  const RegisterMap& registers_;
  ShapeTable shapes_;
  std::unique_ptr<llvm::MCInstPrinter> printer_;
};

}  // namespace

std::unique_ptr<Semantics> make_semantics(const Target& target) {
  return std::make_unique<X86Semantics>(target);
}

}  // namespace takt::mc::x86
