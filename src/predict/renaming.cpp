#include "predict/renaming.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "predict/situations.h"

namespace takt {
namespace {

bool feeds(const Instruction& first, const Instruction& second) {
  // The pair is one operation with a third operand, so nothing may be left of the copy.
  if (first.has(Trait::move) && !first.writes.empty()) {
    return std::ranges::count(second.writes, first.writes.front().reg, &Write::reg) != 0;
  }
  return std::ranges::any_of(first.writes, [&](const Write& write) {
    return std::ranges::any_of(second.reads,
                               [&](const Read& read) { return read.reg.id() == write.reg.id(); });
  });
}

[[gnu::noinline]] void fuse_pairs(const Cpu& cpu, std::span<Op> ops, bool real_addresses) {
  for (std::size_t i = 0; i + 1 < ops.size(); ++i) {
    Op& first = ops[i];
    Op& second = ops[i + 1];
    if ((first.timing->fuses_first & second.timing->fuses_second) == 0) continue;
    if (first.instruction->end() != second.instruction->address) continue;
    const int boundary = cpu.renamer.fusion_boundary_bytes;
    if (real_addresses && boundary != 0 && second.instruction->address % boundary == 0) continue;
    if (fusion_of(cpu, first, second).dependent &&
        !feeds(*first.instruction, *second.instruction)) {
      continue;
    }
    first.fused_with_next = true;
    first.decoded_uops += std::max(second.decoded_uops - 1, 0);
    first.slots += std::max(second.slots - 1, 0);
    second.decoded_uops = second.slots = 0;
    ++i;
  }
}

// What the stack engine has added to the stack pointer since a uop last saw it.
struct StackOffset {
  std::int64_t bytes = 0;

  // True if the instruction needs a sync uop before it.
  bool advance(const Instruction& instruction, int id) {
    const bool implicit = instruction.has(Trait::stack);
    const bool reads = std::ranges::any_of(instruction.reads, [&](const Read& read) {
      return read.reg.id() == id && (!implicit || read.operand < instruction.operands.size());
    });
    const bool sync = reads && bytes != 0;
    const bool overwrites = std::ranges::any_of(instruction.writes, [&](const Write& write) {
      return write.reg.id() == id && write.role == Write::Role::result;
    });
    if (sync || overwrites) bytes = 0;
    if (!implicit || overwrites) return sync;
    for (const LinearResult& result : instruction.linear_results) {
      if (result.reg.id() == id && result.value.base.id() == id) bytes += result.value.offset;
    }
    return sync;
  }
};

// The first pass finds the state that the iteration before leaves.
[[gnu::noinline]] void add_stack_syncs(Isa isa, std::span<Op> ops) {
  StackOffset offset;
  for (int pass = 0; pass < 2; ++pass) {
    for (Op& op : ops) {
      op.stack_sync = offset.advance(*op.instruction, stack_pointer(isa).id());
    }
  }
  for (Op& op : ops) op.slots += op.stack_sync ? 1 : 0;
}

// The uop that merges ah into rax has a rename cycle to itself.
[[gnu::noinline]] void add_high_byte_merges(const Cpu& cpu, std::span<Op> ops) {
  const auto bit = [](Register reg) {
    return reg.file == RegisterFile::integer ? std::uint32_t{1} << reg.number : 0;
  };
  std::uint32_t apart = 0;
  for (int pass = 0; pass < 2; ++pass) {
    for (Op& op : ops) {
      for (const Read& read : op.instruction->reads) {
        if (read.reg.bytes < 2 || read.role == Read::Role::merge) continue;
        if (pass == 1 && (apart & bit(read.reg)) != 0) op.slots += cpu.back_end.issue_width;
        apart &= ~bit(read.reg);
      }
      for (const Write& write : op.instruction->writes) {
        if (write.reg.high_byte) apart |= bit(write.reg);
        if (write.reg.bytes >= 2) apart &= ~bit(write.reg);
      }
    }
  }
}

}  // namespace

const Fusion& fusion_of(const Cpu& cpu, const Op& first, const Op& second) {
  return cpu.fusions[std::countr_zero(first.timing->fuses_first & second.timing->fuses_second)];
}

[[gnu::flatten]] Contents make_ops(Model& model, Blueprints& blueprints, LoweredBlock& lowered) {
  const Block& block = *lowered.block;
  const Cpu& cpu = *lowered.cpu;
  const Context context = plain_context(lowered.assumptions);
  Contents contents;
  std::uint32_t leads = 0;
  std::uint32_t pairs = 0;
  lowered.ops.clear();
  lowered.ops.reserve(block.instructions.size());
  for (const Instruction& instruction : block.instructions) {
    const Timing& timing = model.timing(instruction, block.isa);
    const Blueprint& blueprint = blueprints.find(cpu, instruction, timing, timing, context);
    Op& op = lowered.ops.emplace_back(blueprint.op);
    op.instruction = &instruction;
    op.blueprint = &blueprint;
    if (instruction.flow != Flow::next)
      op.taken_branch = block.jump_is_taken(lowered.ops.size() - 1);
    contents.traits.add(instruction.traits);
    contents.add(blueprint);
    contents.stores |= blueprint.op.stores != 0;
    pairs |= std::exchange(leads, timing.fuses_first) & timing.fuses_second;
  }
  const bool is_retimed = contents.rarities.has(Blueprint::Rarity::situation) &&
                          time_in_situation(model, contents.traits, lowered);
  contents.is_plain = pairs == 0 && !is_retimed;
  if (!contents.is_plain) fuse_pairs(cpu, lowered.ops, block.is_loop);
  if (cpu.renamer.stack_engine && contents.traits.has(Trait::stack)) {
    add_stack_syncs(block.isa, lowered.ops);
  }
  if (cpu.renamer.renames_high_bytes && contents.traits.has(Trait::high_byte)) {
    add_high_byte_merges(cpu, lowered.ops);
  }
  return contents;
}

}  // namespace takt
