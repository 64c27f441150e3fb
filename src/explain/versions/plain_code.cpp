#include "explain/versions/plain_code.h"

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <map>
#include <utility>

#include "explain/alignment.h"
#include "support/hash.h"

namespace takt {
namespace {

using RegisterSet = std::bitset<Register::id_count>;

// Whether a linker fills in its displacement. RISC code adds that to a page in a register.
bool names_a_place(const Instruction& instruction, const RegisterSet& pages) {
  constexpr std::int64_t least_absolute = 1 << 20;
  const auto is_place = [&](const Address& address) {
    return pages[address.base.id()] || address.symbol != no_symbol;
  };
  return instruction.has(Trait::pc_relative) ||
         std::ranges::any_of(instruction.linear_results, is_place, &LinearResult::value) ||
         std::ranges::any_of(instruction.accesses, [&](const MemoryAccess& access) {
           return is_place(access.address) || access.address.offset >= least_absolute;
         });
}

}  // namespace

std::vector<Instruction> instructions_of(Code& code, const FunctionFlow& function) {
  std::vector<Instruction> instructions;
  const auto blocks = entries_between(function.tree->graph(), function.entry.address, function.end);
  std::size_t count = 0;
  for (const BasicBlock& block : blocks) count += block.instructions;
  instructions.reserve(count);
  for (const BasicBlock& block : blocks) {
    code.decode(function.entry.at(block.address), block.end, instructions);
  }
  return instructions;
}

std::uint64_t hash_of_code(std::span<const Instruction> code, Isa isa) {
  std::vector<std::uint64_t> addresses;
  for (const Instruction& instruction : code) {
    if (!instruction.has(Trait::nop)) addresses.push_back(instruction.address);
  }
  std::ranges::sort(addresses);
  std::uint64_t hash = 1;
  const auto add = [&](auto value) {
    hash = combined_hash(hash, static_cast<std::uint64_t>(value));
  };
  RegisterSet pages;
  for (const Instruction& instruction : code) {
    if (instruction.has(Trait::nop)) continue;
    // A jump's opcode goes by its distance.
    const bool jumps = instruction.flow == Flow::jump || instruction.flow == Flow::conditional_jump;
    add(jumps ? static_cast<std::uint32_t>(instruction.condition) : instruction.opcode);
    add(instruction.traits.has(Trait::atomic) + 2 * instruction.traits.has(Trait::repeated));
    if (jumps && instruction.target >= code.front().address &&
        instruction.target < code.back().end()) {
      add(std::ranges::lower_bound(addresses, instruction.target) - addresses.begin());
    }
    const bool is_placed = instruction.flow != Flow::next || names_a_place(instruction, pages);
    for (const Operand& operand : instruction.operands) {
      if (operand.kind == Operand::Kind::reg || !is_placed) add(operand.value);
    }
    if (is_placed && instruction.linear_results.empty()) add(instruction.immediate);
    const bool gives_page = instruction.operation == Operation::address &&
                            instruction.has(Trait::pc_relative) && !isa->memory_operands;
    for (const Write& write : instruction.writes) pages[write.reg.id()] = gives_page;
  }
  return hash;
}

std::vector<std::size_t> lay_out_plainly(Block& block) {
  constexpr std::uint64_t spacing = 1025 * alignment_period;  // Odd, so that all sets are used.
  std::map<std::uint64_t, std::uint64_t> targets;
  std::uint64_t old_end = 0;
  std::uint64_t new_end = 0;
  std::vector<std::size_t> kept;
  for (std::size_t i = 0; i < block.instructions.size(); ++i) {
    Instruction& instruction = block.instructions[i];
    if (instruction.address != old_end || i == 0) {
      new_end =
          targets.try_emplace(instruction.address, (targets.size() + 1) * spacing).first->second;
    }
    old_end = instruction.end();
    if (instruction.has(Trait::nop) && i + 1 < block.instructions.size()) continue;
    instruction.address = new_end;
    new_end = instruction.end();
    kept.push_back(i);
  }
  std::size_t count = 0;
  for (const std::size_t i : kept) std::swap(block.instructions[count++], block.instructions[i]);
  block.instructions.resize(count);
  block.placed = false;
  return kept;
}

}  // namespace takt
