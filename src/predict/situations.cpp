#include "predict/situations.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <optional>
#include <span>

namespace takt {
namespace {

// Keeps large blocks linear.
constexpr std::size_t writer_horizon = 512;

const Write* write_to(const Instruction& instruction, Register reg) {
  const auto found = std::ranges::find(instruction.writes, reg.id(),
                                       [](const Write& write) { return write.reg.id(); });
  return found == instruction.writes.end() ? nullptr : &*found;
}

const Instruction* last_writer_in(std::span<const Instruction> code, Register reg) {
  code = code.last(std::min(code.size(), writer_horizon));
  const auto found = std::find_if(code.rbegin(), code.rend(), [reg](const Instruction& each) {
    return write_to(each, reg) != nullptr;
  });
  return found == code.rend() ? nullptr : &*found;
}

// The value of a register that is set to a constant, or copied from one that is.
std::optional<std::int64_t> constant_before(const Block& block, std::size_t index, Register reg,
                                            int copies = 4) {
  const Instruction* writer = latest_writer(block, index, reg);
  if (writer == nullptr || writer->linear_results.size() != 1) return {};
  const auto& [result, value] = writer->linear_results.front();
  if (result.id() != reg.id() || value.index || value.symbol != no_symbol) return {};
  if (!value.base) return value.offset;
  const Instruction* first = block.instructions.data();
  const bool in_block =
      !std::less()(writer, first) && std::less()(writer, first + block.instructions.size());
  if (!in_block || !writer->has(Trait::move) || copies == 0) return {};
  return constant_before(block, writer - first, value.base, copies - 1);
}

// The bytes that a repeated instruction goes over, or the set bits of another's last source.
std::optional<std::int64_t> count_of(const Block& block, std::size_t index) {
  constexpr std::int64_t most_repeats = 1 << 20;
  const Instruction& instruction = block.instructions[index];
  const bool repeats = instruction.has(Trait::repeated);
  if (repeats == instruction.accesses.empty()) return {};
  Register source;
  for (const Read& read : instruction.reads) {
    if (read.role == Read::Role::data && read.reg.file == RegisterFile::integer) source = read.reg;
  }
  const auto value = source ? constant_before(block, index, source) : std::nullopt;
  if (!value) return {};
  if (!repeats) {
    const auto bits = static_cast<std::uint64_t>(*value);
    return std::popcount(source.bytes == 4 ? bits & UINT32_MAX : bits);
  }
  // A search may end before its count does.
  if (!instruction.has(Trait::store) || *value < 0 || *value > most_repeats) return {};
  return *value * instruction.accesses.front().bytes;
}

// The upper halves of the sixteen registers that SSE can name, as in Intel's optimisation manual.
class UpperHalves {
 public:
  Traits advance(const Instruction& instruction) {
    if (instruction.has(Trait::clears_upper_halves)) {
      state_ = State::clean;
      return {};
    }
    const auto is_shared = [](const auto& use) {
      return use.reg.file == RegisterFile::vector && use.reg.number < 16;
    };
    if (std::ranges::none_of(instruction.reads, is_shared) &&
        std::ranges::none_of(instruction.writes, is_shared)) {
      return {};
    }
    Traits traits;
    if (!instruction.has(Trait::vex)) {
      if (state_ == State::clean) return {};
      traits.add(Trait::dirty_upper_halves);
      traits.add_if(state_ == State::dirty, Trait::changes_encoding);
      state_ = State::saved;
      return traits;
    }
    traits.add_if(state_ == State::saved, Trait::changes_encoding);
    const bool dirties = std::ranges::any_of(instruction.writes, [&](const Write& write) {
      return is_shared(write) && write.reg.bytes > 16;
    });
    if (dirties || state_ == State::saved) state_ = State::dirty;
    return traits;
  }

 private:
  enum class State : std::uint8_t { clean, dirty, saved };
  State state_ = State::clean;
};

void mark_encodings(Traits present, LoweredBlock& lowered) {
  const Block& block = *lowered.block;
  if (!present.has(Trait::vector)) return;
  UpperHalves halves;
  for (const Instruction& instruction : block.preamble) {
    present.add(instruction.traits);
    halves.advance(instruction);
  }
  if (!present.has(Trait::vex) || !present.has_any({Trait::vector256, Trait::vector512})) return;
  // The first pass finds the state that the iteration before leaves.
  for (int pass = 0; pass < 2; ++pass) {
    for (Op& op : lowered.ops) op.situation = halves.advance(*op.instruction);
  }
}

// A renamer that adds small constants itself keeps such a value as a register and an offset.
bool has_folded_source(const Block& block, std::size_t index) {
  constexpr std::int64_t largest = 1024;
  return std::ranges::any_of(block.instructions[index].reads, [&](const Read& read) {
    const Instruction* writer =
        read.role == Read::Role::data ? latest_writer(block, index, read.reg) : nullptr;
    if (writer == nullptr || writer->linear_results.empty() ||
        !writer->traits.has_any({Trait::load_immediate, Trait::add_immediate})) {
      return false;
    }
    const std::int64_t offset = writer->linear_results.front().value.offset;
    return write_to(*writer, read.reg)->reg.bytes == 8 && offset >= -largest && offset < largest;
  });
}

// A load that replaces its own base, after an operation took its operand from that base.
bool chases_behind_operand(const Block& block, std::size_t index) {
  const Instruction& load = block.instructions[index];
  const Register base = load.accesses.front().address.base;
  const Write* write = base ? write_to(load, base) : nullptr;
  if (write == nullptr || write->role != Write::Role::result) return false;
  for (std::size_t back = 1; back <= index && back < writer_horizon; ++back) {
    const Instruction& earlier = block.instructions[index - back];
    if (write_to(earlier, base) != nullptr) return false;
    if (earlier.has(Trait::load) && !earlier.traits.has_any({Trait::transfer, Trait::vector}) &&
        !earlier.accesses.empty() && earlier.accesses.front().address.base.id() == base.id()) {
      return true;
    }
  }
  return false;
}

}  // namespace

const Instruction* latest_writer(const Block& block, std::size_t index, Register reg) {
  const std::span<const Instruction> code = block.instructions;
  if (const Instruction* writer = last_writer_in(code.first(index), reg)) return writer;
  if (code.size() > writer_horizon) return nullptr;
  const Instruction* writer = last_writer_in(code.subspan(index), reg);
  return writer != nullptr ? writer : last_writer_in(block.preamble, reg);
}

[[gnu::noinline]] bool time_in_situation(Model& model, Traits present, LoweredBlock& lowered) {
  constexpr std::int64_t usual_count = 16;
  constexpr std::int64_t longest_short_count = 128;
  const Block& block = *lowered.block;
  mark_encodings(present, lowered);
  const std::span ops(lowered.ops);
  bool is_retimed = false;
  bool follows_operand_load = false;
  for (std::size_t i = 0; i < ops.size(); ++i) {
    Op& op = ops[i];
    const Instruction& instruction = *op.instruction;
    const bool shifts = instruction.operation == Operation::shift_left ||
                        instruction.operation == Operation::shift_right;
    if (instruction.has(Trait::vex) && !instruction.has(Trait::vector) && shifts) {
      op.situation.add_if(has_folded_source(block, i), Trait::folded_source);
    }
    const bool transfers = instruction.has(Trait::transfer);
    follows_operand_load |= instruction.has(Trait::load) & !transfers;
    if (follows_operand_load & transfers & (op.loads != 0)) {
      op.situation.add_if(chases_behind_operand(block, i), Trait::behind_operand_load);
    }
    std::int64_t count = usual_count;
    if (op.timing->stall_per_count != 0) {
      const std::optional<std::int64_t> known = count_of(block, i);
      count = known.value_or(usual_count);
      op.situation.add_if(known.has_value(), Trait::known_count);
      op.situation.add_if(count > longest_short_count, Trait::long_count);
    }
    if (!op.situation.empty() && !op.situation.has_any(lowered.assumptions.avoided)) {
      Instruction situated = instruction;
      situated.traits.add(op.situation);
      op.timing = &model.timing(situated, block.isa);
      is_retimed = true;
      op.decoded_uops = static_cast<std::uint16_t>(op.timing->decoded_uops);
      op.slots = static_cast<std::uint16_t>(op.timing->slots);
    }
    op.stall = op.timing->stall + op.timing->stall_per_count * static_cast<float>(count);
  }
  return is_retimed;
}

}  // namespace takt
