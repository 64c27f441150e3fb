#include "mc/decoder.h"

#include <algorithm>
#include <array>
#include <string_view>

#include <llvm/ADT/StringExtras.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/raw_ostream.h>

#include "mc/semantics.h"
#include "mc/target.h"
#include "support/error.h"
#include "support/text.h"

namespace takt::mc {
namespace {

Operand to_operand(const llvm::MCOperand& operand) {
  if (operand.isReg()) return {operand.getReg().id(), Operand::Kind::reg};
  if (operand.isImm()) return {operand.getImm(), Operand::Kind::immediate};
  return {};
}

// LLVM separates the prefixes, the mnemonic and the operands with tabs and newlines.
std::string single_spaced(std::string_view text) {
  std::string line;
  for (const char c : trim(text)) {
    const bool blank = c == ' ' || c == '\t' || c == '\n';
    if (!blank || !line.ends_with(' ')) line += blank ? ' ' : c;
  }
  return line;
}

[[noreturn, gnu::noinline]] void fail_to_decode(ByteView rest, std::size_t offset, Isa isa) {
  fail("the bytes at offset {} ({}) are not a whole {} instruction", offset,
       to_hex(rest.first(std::min<std::size_t>(rest.size(), 8))), isa_name(isa));
}

}  // namespace

struct Decoder::State {
  explicit State(Isa isa)
      : target(Target::of(isa)),
        context(target.triple, target.asm_info.get(), target.registers.get(),
                target.permissive.get()),
        disassembler(target.registry_entry->createMCDisassembler(*target.permissive, context)),
        semantics(target.backend.make_semantics(target)) {}

  // Decodes into `inst`, and gives the length, or 0. LLVM takes some x86 prefixes, such as a
  // leading lock, for instructions of their own: here they join the instruction that follows.
  std::size_t read(ByteView bytes, std::uint64_t address) {
    if (!target.backend.settling_nop.empty() && address != next_address) settle();
    next_address = no_address;
    const std::size_t available = std::min<std::size_t>(bytes.size(), Instruction::max_length);
    unsigned prefix_flags = 0;
    for (std::size_t length = 0; length < available;) {
      std::uint64_t size = 0;
      inst.clear();
      inst.setFlags(0);
      const auto status = disassembler->getInstruction(
          inst, size, {bytes.data() + length, available - length}, address + length, no_comments);
      if (status == llvm::MCDisassembler::Fail || size == 0) return 0;
      length += size;
      const bool may_be_prefix =
          inst.getNumOperands() == 0 && target.backend.prefix_flags != nullptr;
      const auto prefix = may_be_prefix ? target.backend.prefix_flags(name()) : std::nullopt;
      if (!prefix) {
        inst.setFlags(inst.getFlags() | prefix_flags);
        next_address = address + length;
        return length;
      }
      prefix_flags |= *prefix;
    }
    return 0;
  }

  // Thumb's `it` and Helium's `vpt` each put up to four instructions under a condition.
  void settle() {
    const auto nop = llvm::arrayRefFromStringRef(target.backend.settling_nop);
    for (int i = 0; i < 4; ++i) {
      std::uint64_t size = 0;
      inst.clear();
      disassembler->getInstruction(inst, size, nop, 0, no_comments);
    }
  }

  // A copy that Semantics::recall() can read past the end of.
  ByteView pad(ByteView bytes) {
    if (padded.size() < bytes.size() + Semantics::reach) [[unlikely]]
      padded = Bytes(2 * bytes.size() + Semantics::reach);
    std::copy_n(bytes.data(), bytes.size(), padded.data());
    return {padded.data(), bytes.size()};
  }

  std::string_view name() const { return target.instructions->getName(inst.getOpcode()); }

  llvm::MCInstPrinter& printer(Syntax syntax) {
    const unsigned variant = target.isa->has_intel_syntax && syntax == Syntax::intel ? 1 : 0;
    if (!printers[variant]) {
      printers[variant] = target.make_printer(variant);
      printers[variant]->setPrintBranchImmAsAddress(true);
    }
    return *printers[variant];
  }

  const Target& target;
  llvm::MCContext context;
  std::unique_ptr<const llvm::MCDisassembler> disassembler;
  std::unique_ptr<Semantics> semantics;
  std::array<std::unique_ptr<llvm::MCInstPrinter>, 2> printers;
  llvm::raw_null_ostream no_comments;
  llvm::MCInst inst;
  Bytes padded;
  static constexpr std::uint64_t no_address = ~std::uint64_t{0};
  std::uint64_t next_address = no_address;
};

Decoder::Decoder(Isa isa) : state_(std::make_unique<State>(isa)) {}
Decoder::Decoder(Decoder&& other) noexcept = default;
Decoder& Decoder::operator=(Decoder&& other) noexcept = default;
Decoder::~Decoder() = default;

Isa Decoder::isa() const { return state_->target.isa; }

bool Decoder::decode(ByteView bytes, std::uint64_t address, Instruction& instruction) {
  const ByteView readable = bytes.size() < Semantics::reach ? state_->pad(bytes) : bytes;
  return state_->semantics->recall(readable, address, instruction) ||
         decode_afresh(bytes, address, instruction);
}

std::size_t Decoder::append(ByteView bytes, std::uint64_t address, std::vector<Instruction>& code) {
  const ByteView readable = state_->pad(bytes);
  for (std::size_t offset = 0;; offset += code.back().length) {
    offset += state_->semantics->recall_run(readable.subspan(offset), address + offset, code);
    if (offset == bytes.size()) return offset;
    if (decode_afresh(bytes.subspan(offset), address + offset, code.emplace_back())) continue;
    code.pop_back();
    return offset;
  }
}

[[gnu::noinline]] bool Decoder::decode_afresh(ByteView bytes, std::uint64_t address,
                                              Instruction& instruction) {
  const std::size_t length = state_->read(bytes, address);
  if (length == 0) return false;
  const llvm::MCInst& inst = state_->inst;

  instruction.opcode = instruction.timed_opcode = inst.getOpcode();
  instruction.name = state_->name();
  instruction.traits = {};
  instruction.immediate = 0;
  instruction.address = address;
  instruction.length = static_cast<std::uint8_t>(length);
  instruction.prefix_length = 0;
  instruction.encoding = {};
  std::copy_n(bytes.begin(), length, instruction.encoding.begin());
  instruction.printer_flags = inst.getFlags();
  instruction.flow = Flow::next;
  instruction.target = 0;
  instruction.forced_latency = -1;
  instruction.operands.clear();
  for (const llvm::MCOperand& operand : inst) instruction.operands.push_back(to_operand(operand));
  instruction.reads.clear();
  instruction.writes.clear();
  instruction.accesses.clear();
  instruction.linear_results.clear();

  state_->semantics->describe(inst, instruction);
  state_->semantics->remember(instruction);
  return true;
}

std::optional<Step> Decoder::step(ByteView bytes, std::uint64_t address) {
  Step step;
  return steps(bytes, address, {&step, 1}) == 0 ? std::nullopt : std::optional(step);
}

std::size_t Decoder::steps(ByteView bytes, std::uint64_t address, std::span<Step> steps) {
  if (const std::size_t count = state_->semantics->recall_steps(bytes, address, steps)) {
    return count;
  }
  Step& step = steps[0] = {.length = static_cast<std::uint8_t>(state_->read(bytes, address))};
  if (step.length == 0) return 0;
  state_->semantics->describe_flow(state_->inst, address, step);
  state_->semantics->complete_step(state_->inst, bytes.first(step.length), address, step);
  return 1;
}

void Decoder::bind_symbol(Instruction& instruction, SymbolId symbol, std::int64_t addend) {
  state_->semantics->bind_symbol(instruction, symbol, addend);
  // With an address as well, the symbol is the address's.
  if (std::ranges::all_of(instruction.accesses, [](const MemoryAccess& access) {
        return access.address.symbol == no_symbol;
      })) {
    std::ranges::replace(instruction.input_operands, immediate_input, no_input);
  }
}

void Decoder::finish(Block& block, const VectorType& forced) {
  state_->semantics->finish(block, forced);
}

void Decoder::decode_block(ByteView bytes, Block& block) {
  block.isa = isa();
  block.preamble.clear();
  block.is_loop = false;
  block.instructions.clear();
  if (const std::size_t taken = append(bytes, 0, block.instructions); taken != bytes.size()) {
    fail_to_decode(bytes.subspan(taken), taken, isa());
  }
  if (!block.instructions.empty()) {
    const Instruction& last = block.instructions.back();
    const bool jumps = last.flow == Flow::jump || last.flow == Flow::conditional_jump;
    block.is_loop = jumps && last.target == 0;
  }
  finish(block);
}

std::string Decoder::print(const Instruction& instruction, Syntax syntax, bool hex_immediates) {
  llvm::MCInstPrinter& printer = state_->printer(syntax);
  printer.setPrintImmHex(hex_immediates);
  const llvm::MCInst inst = to_mc_inst(instruction);
  std::string text;
  llvm::raw_string_ostream stream(text);
  const std::uint64_t origin =
      state_->target.backend.relative_to_end ? instruction.end() : instruction.address;
  printer.printInst(&inst, origin, "", *state_->target.permissive, stream);
  return single_spaced(text);
}

}  // namespace takt::mc
