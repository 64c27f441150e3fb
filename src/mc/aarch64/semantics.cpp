#include "mc/semantics.h"

#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>

#include <llvm/Support/Endian.h>

#include "mc/aarch64/arithmetic.h"
#include "mc/aarch64/memory.h"
#include "mc/aarch64/operations.h"
#include "mc/aarch64/registers.h"
#include "mc/operand_table.h"

namespace takt::mc::aarch64 {
namespace {

// What all instructions of one opcode share.
struct Form {
  Traits traits;
  Flow flow = Flow::next;
  RegisterUses uses;
  std::optional<MemoryForm> memory;
  ArithmeticForm arithmetic;
  OperationForm operation;

  int target = OpcodeView::none;  // These are operands.
  int condition = OpcodeView::none;
  int immediate = OpcodeView::none;
  int first_of_two_sources = OpcodeView::none;

  bool padding = false;
};

Flow flow_of(const OpcodeView& opcode) {
  const llvm::MCInstrDesc& description = opcode.description();
  if (description.isReturn()) return Flow::ret;
  if (description.isCall()) return opcode.is({"BL"}) ? Flow::call : Flow::indirect_call;
  if (description.isIndirectBranch()) return Flow::indirect_jump;
  if (description.isBranch()) return opcode.is({"B"}) ? Flow::jump : Flow::conditional_jump;
  return opcode.is({"BRK", "HLT", "UDF"}) ? Flow::trap : Flow::next;
}

int condition_operand(const OpcodeView& opcode) {
  if (opcode.is({"Bcc", "BCcc"})) return 0;
  return opcode.starts_with({"CSEL", "CSIN", "CSNEG", "CCM", "FCSEL", "FCCMP"})
             ? opcode.operand_count() - 1
             : OpcodeView::none;
}

// Shifts of a register operand, lane numbers and conditions are not immediates.
int immediate_operand(const OpcodeView& opcode) {
  if (opcode.starts_with({"CCM"})) return opcode.is_immediate(1) ? 1 : OpcodeView::none;
  if (opcode.ends_with({"rs", "rx", "rx64", "lane", "gpr", "Highr"}) ||
      opcode.contains({"_indexed", "lanev", "MOVvi", "DUPi", "ZZZI"}) ||
      condition_operand(opcode) != OpcodeView::none) {
    return OpcodeView::none;
  }
  for (int operand = 0; operand < opcode.operand_count(); ++operand) {
    if (opcode.is_immediate(operand) && operand != opcode.pc_relative_operand()) return operand;
  }
  return OpcodeView::none;
}

// Whether the tied source only supplies the part of the destination that is left unchanged.
bool keeps_part_of_destination(const OpcodeView& opcode) {
  const bool unary_merging = opcode.contains({"_ZPm", "_ZPz", "_PPmP"}) && opcode.is_tied(1);
  const bool narrowing =
      opcode.contains({"XTN", "XTUN", "SHRN", "SHRUN", "ADDHN", "SUBHN", "CVTN", "CVTXN"});
  return unary_merging || narrowing ||
         opcode.starts_with({"MOVK", "BFMW", "BFMX", "INSv", "LD1i", "LD2i", "LD3i", "LD4i",
                             "LDAP1", "SLI", "SRI", "TBX"});
}

// A predicate that governs the instruction, rather than one that it computes with.
bool is_predicated(const OpcodeView& opcode) {
  if (opcode.contains({"_ZPm", "_ZPz", "_PPz", "_PPm", "_ZPZZ"})) return true;
  for (int operand = opcode.result_count(); operand < opcode.operand_count(); ++operand) {
    if (opcode.register_class(operand) == "PPR_3b") return true;
  }
  return false;
}

void correct_register_uses(const OpcodeView& opcode, RegisterUses& uses) {
  if (keeps_part_of_destination(opcode)) {
    for (auto& read : uses.reads) {
      if (opcode.is_tied(read.operand) && read.role == Read::Role::data) {
        read.role = Read::Role::merge;
      }
    }
  }
  // LLVM has these for the compiler's sake: a call uses sp, and any system register might be NZCV.
  if (opcode.description().isCall()) uses.drop_implicit_reads();
  if (opcode.starts_with({"MRS", "MSR"})) uses.drop_implicit_writes();
}

Traits fixed_traits(const OpcodeView& opcode, const Form& form) {
  Traits traits = form.memory ? form.memory->traits : Traits{};
  traits.add_if(form.flow != Flow::next && form.flow != Flow::trap, Trait::branch);
  traits.add_if(form.flow == Flow::conditional_jump || form.condition != OpcodeView::none,
                Trait::conditional);
  traits.add_if(form.immediate != OpcodeView::none, Trait::immediate);
  traits.add_if(is_predicated(opcode), Trait::masked);
  traits.add_if(opcode.is({"NOP"}), Trait::nop);
  traits.add_if(opcode.is({"DMB", "DSB", "DSBnXS", "ISB", "SB", "SVC", "HVC", "SMC", "CLREX"}) ||
                    opcode.starts_with({"SYS", "MSR"}),
                Trait::barrier);
  traits.add_if(opcode.starts_with({"MVNI", "MOVI", "FDUP_ZI", "DUPM_ZI"}) ||
                    (opcode.starts_with({"FMOV"}) && opcode.is_immediate(1)),
                Trait::load_immediate);
  return traits;
}

Form make_form(const OpcodeView& opcode) {
  Form form{.flow = flow_of(opcode), .uses = opcode.register_uses()};
  form.memory = find_memory_form(opcode, form.uses);
  correct_register_uses(opcode, form.uses);
  form.condition = condition_operand(opcode);
  if (!form.memory) {
    form.arithmetic = find_arithmetic_form(opcode);
    form.immediate = immediate_operand(opcode);
    const int first = opcode.result_count();
    if (!opcode.register_class(first).empty() && !opcode.register_class(first + 1).empty() &&
        opcode.register_class(first + 2).empty()) {
      form.first_of_two_sources = first;
    }
  }
  if (form.flow != Flow::next && form.flow != Flow::ret) form.target = opcode.pc_relative_operand();
  form.padding = opcode.is({"NOP", "UDF"});
  form.traits = fixed_traits(opcode, form);
  form.operation = find_operation_form(opcode, form.uses, form.traits, form.immediate);
  return form;
}

// Condition codes come in pairs: a test, then its opposite.
enum class Test : std::uint8_t { equal, carry, sign, overflow, higher };
constexpr Test test_of(std::int64_t condition) { return static_cast<Test>(condition >> 1); }

// What depends on the operands of a few system instructions.
void describe_special_cases(Instruction& instruction) {
  constexpr std::int64_t nzcv_system_register = 0xda10;
  const std::string_view name = instruction.name;
  if (name == "HINT") {
    constexpr std::int64_t first_bti = 32;
    const std::int64_t hint = immediate_at(instruction, 0);
    instruction.traits.add_if(hint == 0 || hint >= first_bti, Trait::nop);
  } else if (name == "MRS" && immediate_at(instruction, 1) == nzcv_system_register) {
    instruction.reads.push_back({condition_flags});
  } else if (name == "MSR" && immediate_at(instruction, 0) == nzcv_system_register) {
    instruction.writes.push_back({condition_flags});
    instruction.traits.remove(Trait::barrier);
  } else if (name == "FMOVXDHighr") {
    instruction.reads.push_back({instruction.writes.front().reg, Read::Role::merge});
  }
}

class AArch64Semantics final : public Semantics {
 public:
  explicit AArch64Semantics(const Target& target)
      : target_(target), registers_(target, parse_register) {}

  void describe(const llvm::MCInst& inst, Instruction& instruction) override {
    const Form& form = form_of(inst.getOpcode());
    instruction.traits = form.traits;
    instruction.flow = form.flow;
    instruction.target = target_of(form, inst, instruction.address);
    registers_.list(form.uses, instruction);
    form.operation.computation.describe(instruction);
    if (form.memory) {
      describe_access(*form.memory, registers_, instruction);
      for (MemoryAccess& access : instruction.accesses) {
        access.non_temporal = form.operation.non_temporal;
        access.scalable = instruction.elements.scalable;
      }
      return;
    }
    add_operand_traits(form, instruction);
    describe_arithmetic(form.arithmetic, registers_, instruction);
    describe_operation(form.operation, instruction);
    describe_special_cases(instruction);
  }

  void describe_flow(const llvm::MCInst& inst, std::uint64_t address, Step& step) override {
    const Form& form = form_of(inst.getOpcode());
    step.flow = form.flow;
    step.target = target_of(form, inst, address);
    step.padding = form.padding;
    if (form.flow != Flow::conditional_jump) return;
    step.condition = form.condition == OpcodeView::none
                         ? form.operation.computation.condition
                         : condition_code(inst.getOperand(form.condition).getImm());
  }

  void complete_step(const llvm::MCInst& /*inst*/, ByteView encoding, std::uint64_t /*address*/,
                     Step& step) override {
    const std::uint32_t word = llvm::support::endian::read32le(encoding.data());
    if ((word & 0x7c000000) == 0x14000000) step.distance_bits = 0x03ffffff;  // b and bl.
    if ((word & 0x1f000000) == 0x10000000) step.distance_bits = 0x60ffffe0;  // adr and adrp.
  }

  void bind_symbol(Instruction& instruction, SymbolId symbol, std::int64_t addend) override {
    bind_whole_address(instruction, symbol, addend);
  }

 private:
  const Form& form_of(unsigned opcode) {
    const auto known = forms_.find(opcode);
    if (known != forms_.end()) return known->second;
    return forms_.emplace(opcode, make_form(OpcodeView(target_, opcode))).first->second;
  }

  static std::uint64_t target_of(const Form& form, const llvm::MCInst& inst,
                                 std::uint64_t address) {
    if (form.target == OpcodeView::none) return 0;
    return address + 4 * inst.getOperand(form.target).getImm();
  }

  void add_operand_traits(const Form& form, Instruction& instruction) {
    Traits& traits = instruction.traits;
    if (form.immediate != OpcodeView::none) {
      traits.add_if(immediate_at(instruction, form.immediate) == 0, Trait::zero_immediate);
    }
    if (form.condition != OpcodeView::none) {
      instruction.condition = condition_code(immediate_at(instruction, form.condition));
      const Test test = test_of(immediate_at(instruction, form.condition));
      traits.add_if(test == Test::carry || test == Test::higher, Trait::tests_carry);
      traits.add_if(test == Test::sign || test == Test::overflow, Trait::tests_sign);
    }
    if (form.first_of_two_sources != OpcodeView::none) {
      const Register first = registers_.at(instruction, form.first_of_two_sources);
      traits.add_if(first && first == registers_.at(instruction, form.first_of_two_sources + 1),
                    Trait::same_sources);
    }
  }

  const Target& target_;
  RegisterTable registers_;
  std::unordered_map<unsigned, Form> forms_;
};

}  // namespace

std::unique_ptr<Semantics> make_semantics(const Target& target) {
  return std::make_unique<AArch64Semantics>(target);
}

}  // namespace takt::mc::aarch64
