#include "mc/x86/step_table.h"

#include <algorithm>
#include <tuple>

#include <llvm/Support/Endian.h>

#include "mc/x86/encoding.h"

namespace takt::mc::x86 {
namespace {

std::uint64_t target_after(ByteView instruction, std::uint64_t address, int distance_bytes) {
  const std::uint8_t* field = instruction.data() + instruction.size() - distance_bytes;
  const std::int64_t distance =
      distance_bytes == 1 ? static_cast<std::int8_t>(*field)
                          : static_cast<std::int32_t>(llvm::support::endian::read32le(field));
  return address + instruction.size() + static_cast<std::uint64_t>(distance);
}

}  // namespace

std::size_t StepTable::recall(ByteView bytes, std::uint64_t address, std::span<Step> steps) const {
  if (nodes_.empty()) return 0;
  const auto* const nodes = nodes_.data();
  const Known* const all = known_.data();
  std::size_t count = 0;
  for (; count < steps.size(); ++count) {
    std::size_t entry = 0;
    for (std::size_t i = 0; entry < leaf; ++i) {
      if (i == bytes.size()) return count;
      entry = nodes[entry][bytes[i]];
    }
    const std::size_t length = entry % (1 << length_bits);
    if (length == 0 || length > bytes.size()) break;
    const Known& known = all[(entry - leaf) >> length_bits];
    steps[count] = known.step;
    if (known.target_bytes != 0) {
      steps[count].target = target_after(bytes.first(length), address, known.target_bytes);
    }
    bytes = bytes.subspan(length);
    address += length;
  }
  return count;
}

void StepTable::complete(ByteView encoding, std::uint64_t address, bool is_pc_relative,
                         Step& step) {
  Instruction instruction{.length = step.length};
  std::ranges::copy(encoding, instruction.encoding.begin());
  const std::size_t operands = scan_encoding(instruction, true, false).opcode_position + 1;
  // LLVM lets prefixes follow REX2.
  if (operands > encoding.size() || std::ranges::count(encoding.first(operands - 1), 0xd5) != 0) {
    return;
  }
  const auto set_distance = [&](std::size_t position) {
    if (position + 4 > encoding.size()) return;
    step.distance_at = position % (1 << length_bits);
    step.distance_bits = UINT32_MAX;
  };
  std::size_t settled = operands;
  std::uint8_t target_bytes = 0;
  if (step.flow == Flow::conditional_jump || step.flow == Flow::jump || step.flow == Flow::call) {
    target_bytes = static_cast<std::uint8_t>(encoding.size() - operands);
    if ((target_bytes != 1 && target_bytes != 4) ||
        target_after(encoding, address, target_bytes) != step.target) {
      return;
    }
    set_distance(operands);
  } else if (operands < encoding.size()) {
    const int address_form = encoding[operands] & 0xc7;
    if (is_pc_relative && address_form == 0x05) set_distance(operands + 1);
    // With this ModRM, the SIB byte says whether a displacement follows.
    settled = std::min(encoding.size(), operands + (address_form == 0x04 ? 2 : 1));
  }
  // 3DNow! has its opcode last.
  if (encoding[operands - 1] != 0x0f) remember(encoding.first(settled), {step, target_bytes});
}

void StepTable::remember(ByteView shape, const Known& known) {
  constexpr std::size_t misses_worth_a_table = 1000;
  constexpr std::size_t most_nodes = 8192;
  if (++misses_ < misses_worth_a_table || nodes_.size() >= most_nodes ||
      known_.size() == leaf >> length_bits) {
    return;
  }
  const auto key = [](const Known& one) {
    const Step& step = one.step;
    return std::tuple(step.length, step.flow, +step.padding, +step.distance_at, step.condition,
                      one.target_bytes);
  };
  auto found = std::ranges::find(known_, key(known), key);
  if (found == known_.end()) found = known_.insert(found, known);
  found->step.target = 0;
  if (nodes_.empty()) nodes_.emplace_back().fill(leaf);
  std::size_t node = 0;
  for (const std::uint8_t byte : shape.first(shape.size() - 1)) {
    if (nodes_[node][byte] > leaf) return;
    if (nodes_[node][byte] == leaf) {
      nodes_[node][byte] = static_cast<std::uint16_t>(nodes_.size());
      nodes_.emplace_back().fill(leaf);
    }
    node = nodes_[node][byte];
  }
  nodes_[node][shape.back()] = static_cast<std::uint16_t>(
      leaf + ((found - known_.begin()) << length_bits) + known.step.length);
}

}  // namespace takt::mc::x86
