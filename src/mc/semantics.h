#pragma once

#include <cstdint>
#include <vector>

#include "isa/block.h"
#include "mc/decoder.h"
#include "mc/target.h"

namespace takt::mc {

// What an ISA's instructions read, write and access, which LLVM's tables give only in part.
// An instance may keep what it has worked out about each opcode, and serves one thread.
class Semantics {
 public:
  virtual ~Semantics() = default;

  // Fills the traits, flow, target, reads, writes, accesses and linear results of an instruction
  // whose opcode, name, address, encoding and operands are set.
  virtual void describe(const llvm::MCInst& inst, Instruction& instruction) = 0;

  // The bytes that recall() may read at the start of an instruction, whatever its length.
  static constexpr std::size_t reach = 24;
  // It may keep a described instruction, and can then make those like it without LLVM.
  virtual void remember(const Instruction& /*instruction*/) {}
  virtual bool recall(ByteView /*bytes*/, std::uint64_t /*address*/, Instruction& /*instruction*/) {
    return false;
  }
  // Appends instructions for as long as it can, and gives the bytes that they take.
  virtual std::size_t recall_run(ByteView /*bytes*/, std::uint64_t /*address*/,
                                 std::vector<Instruction>& /*run*/) {
    return 0;
  }

  // The flow and target alone, which is all that a scan for loops needs.
  virtual void describe_flow(const llvm::MCInst& inst, std::uint64_t address, Step& step) = 0;

  // Then finds the step's distance, if the ISA can. It may keep the step for recall_steps().
  virtual void complete_step(const llvm::MCInst& /*inst*/, ByteView /*encoding*/,
                             std::uint64_t /*address*/, Step& /*step*/) {}
  // Fills in steps for as long as it has seen their like, and gives their number.
  virtual std::size_t recall_steps(ByteView /*bytes*/, std::uint64_t /*address*/,
                                   std::span<Step> /*steps*/) {
    return 0;
  }

  // Makes the instruction's address or linear result refer to a symbol.
  virtual void bind_symbol(Instruction& instruction, SymbolId symbol, std::int64_t addend) = 0;

  // Settles what depends on earlier instructions: x87's stack, RISC-V's vector type.
  virtual void finish(Block& /*block*/, const VectorType& /*forced*/) {}
};

}  // namespace takt::mc
