#include "input/jump_target.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace takt {
namespace {

// The search is for a few instructions that may have been moved out of a loop.
constexpr int most_instructions_searched = 2048;
constexpr int longest_derivation = 6;

bool changes(const Instruction& instruction, Register reg, Isa isa) {
  if (is_call(instruction.flow)) {
    return isa->calls.results.has(reg);
  }
  // What has no operands and yet writes a jump's register only authenticates it: autia1716.
  return !instruction.operands.empty() &&
         std::ranges::any_of(instruction.writes,
                             [&](const Write& write) { return write.reg.id() == reg.id(); });
}

}  // namespace

std::optional<LinkedValue> JumpTargets::target_of(std::uint64_t address,
                                                  std::optional<std::uint64_t> table,
                                                  bool is_stub) {
  constexpr std::size_t most_blocks_kept = 1024;
  if (decoded_.size() > most_blocks_kept) decoded_.clear();
  budget_ = most_instructions_searched;
  const BlockIndex block = block_at(graph_, address);
  if (block == no_block) return std::nullopt;
  Instruction jump;
  if (!decode_bound(section_, address, graph_[block].end, decoder_, jump)) return std::nullopt;
  const Point point{block, address};

  if (!jump.accesses.empty() && jump.accesses[0].loads) {
    // Outside a stub, only the slots below the table's base cannot be a structure's fields.
    const Address& slot = jump.accesses[0].address;
    if (table && slot.base && !slot.index && (is_stub || slot.offset < 0)) {
      return LinkedValue{no_symbol, static_cast<std::int64_t>(*table + slot.offset), true};
    }
    return loaded_by(jump, point);
  }
  if (jump.reads.empty()) return std::nullopt;
  Address target{.base = jump.reads[0].reg};
  for (const Operand& operand : jump.operands) {
    if (operand.kind == Operand::Kind::immediate) target.offset = operand.value;
  }
  return value_of(target, point);
}

std::span<const std::pair<BlockIndex, BlockIndex>> JumpTargets::edges_to(BlockIndex block) {
  if (edges_.empty()) {
    for (const BasicBlock& from : entries_between(graph_, begin_, end_)) {
      for (const BlockIndex to : from.successors) edges_.emplace_back(to, &from - graph_.data());
    }
    std::ranges::sort(edges_);
  }
  return std::ranges::equal_range(edges_, block, {}, &std::pair<BlockIndex, BlockIndex>::first);
}

const std::vector<Instruction>& JumpTargets::code_of(BlockIndex block) {
  const auto [entry, is_new] = decoded_.try_emplace(block);
  if (is_new) {
    entry->second.reserve(graph_[block].instructions);
    decode_all(section_, graph_[block].address, graph_[block].end, decoder_, entry->second);
  }
  return entry->second;
}

std::optional<LinkedValue> JumpTargets::value_of(Register reg, Point point) {
  std::optional<LinkedValue> value;
  std::unordered_set<BlockIndex> seen;
  for (std::vector<Point> pending{point}; !pending.empty();) {
    const auto [block, address] = pending.back();
    pending.pop_back();
    const std::vector<Instruction>& code = code_of(block);
    std::size_t index = entries_between(code, 0, address).size();
    for (; index > 0 && !changes(code[index - 1], reg, decoder_.isa()); --index) {
      if (--budget_ < 0) return std::nullopt;
    }
    if (index > 0) {
      const std::optional<LinkedValue> result = result_of(reg, code[index - 1], block);
      if (!result || value.value_or(*result) != *result) return std::nullopt;
      value = result;
      continue;
    }
    if (block == 0 || graph_[block].address == begin_) {
      met_start_ = true;
      return std::nullopt;
    }
    const auto edges = edges_to(block);
    if (edges.empty()) return std::nullopt;
    for (const auto& [to, before] : edges) {
      if (seen.insert(before).second) pending.push_back({before, UINT64_MAX});
    }
  }
  return value;
}

std::optional<LinkedValue> JumpTargets::value_of(const Address& address, Point point) {
  if (address.index) return std::nullopt;
  if (address.symbol != no_symbol || !address.base) {
    return LinkedValue{address.symbol, address.offset};
  }
  if (depth_ == longest_derivation || --budget_ < 0) return std::nullopt;
  ++depth_;
  std::optional<LinkedValue> value = value_of(address.base, point);
  --depth_;
  if (!value || (value->loaded && address.offset != 0)) return std::nullopt;
  value->offset = static_cast<std::int64_t>(static_cast<std::uint64_t>(value->offset) +
                                            static_cast<std::uint64_t>(address.offset));
  return value;
}

std::optional<LinkedValue> JumpTargets::loaded_by(const Instruction& instruction, Point point) {
  const MemoryAccess& access = instruction.accesses[0];
  if (!access.loads || access.segment != 0 || access.bytes != decoder_.isa()->pointer_bytes) {
    return std::nullopt;
  }
  // Where an instruction can name a slot in full, what a register points to is none.
  if (decoder_.isa()->memory_operands && access.address.base &&
      access.address.symbol == no_symbol) {
    return std::nullopt;
  }
  // A slot's address is a constant, so a pointer that is itself loaded leads to none.
  if (std::exchange(seeks_slot_, true)) return std::nullopt;
  const std::optional<LinkedValue> slot = value_of(access.address, point);
  seeks_slot_ = false;
  if (!slot) return std::nullopt;
  return LinkedValue{slot->symbol, slot->offset, true};
}

std::optional<LinkedValue> JumpTargets::result_of(Register reg, const Instruction& instruction,
                                                  BlockIndex block) {
  const Point point{block, instruction.address};
  for (const LinearResult& result : instruction.linear_results) {
    if (result.reg.id() == reg.id()) return value_of(result.value, point);
  }
  if (!instruction.has(Trait::transfer) || instruction.accesses.empty()) return std::nullopt;
  return loaded_by(instruction, point);
}

}  // namespace takt
