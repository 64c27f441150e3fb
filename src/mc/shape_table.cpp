#include "mc/shape_table.h"

#include <algorithm>

#include <llvm/Support/Endian.h>
#include <llvm/Support/MathExtras.h>

namespace takt::mc {
namespace {

constexpr std::size_t most_shapes = 32767;
constexpr std::size_t most_nodes = 16384;
// A small input is over before the table has paid for its memory.
constexpr std::size_t ignored_instructions = 500;

constexpr auto ones_then_zeros = [] {
  std::array<std::uint8_t, std::size_t{2} * Instruction::max_length> mask{};
  std::fill_n(mask.begin(), Instruction::max_length, 0xff);
  return mask;
}();

std::uint64_t word_at(const std::uint8_t* bytes) { return llvm::support::endian::read64le(bytes); }

}  // namespace

ShapeTable::Match ShapeTable::find(const std::uint8_t* code, std::size_t size) const {
  if (shapes_.empty()) return {};
  // Going on past a short shape's end, in the empty node, costs less than a mispredicted branch.
  constexpr int usual_depth = 5;
  std::uint32_t node = 1;
  std::uint32_t found = 0;
  const auto descend = [&](std::uint8_t byte) {
    const std::uint32_t entry = nodes_[node][byte];
    found = std::max(found, entry);
    return entry & (entry / leaf - 1);
  };
#pragma GCC unroll 5
  for (int depth = 0; depth < usual_depth; ++depth) node = descend(code[depth]);
  for (int depth = usual_depth; node != 0; ++depth) node = descend(code[depth]);
  if (found < leaf || lengths_[found - leaf] > size) return {};
  const Shape& shape = shapes_[found - leaf];
  const auto untried = [&](const Field& field) {
    return word_at(code + field.position) & field.untried;
  };
  if ((untried(shape.fields[0]) | untried(shape.fields[1])) != 0) return {};
  return {&shape, lengths_[found - leaf]};
}

void ShapeTable::Shape::fill(const std::uint8_t* code, std::uint64_t address,
                             Instruction& copy) const {
  copy.address = address;
  Operand* const operands = copy.operands.data();
#pragma GCC unroll 2
  for (const Field& field : fields) {
    const std::uint64_t bits = word_at(code + field.position) & field.mask;
    operands[field.operand].value += static_cast<std::int64_t>((bits ^ field.sign) - field.sign);
  }
  const std::uint8_t* mask = &ones_then_zeros[Instruction::max_length - instruction.length];
  for (const int half : {0, Instruction::max_length - 8}) {
    llvm::support::endian::write64le(&copy.encoding[half],
                                     word_at(code + half) & word_at(mask + half));
  }
}

void ShapeTable::add(const Instruction& instruction, const NumberFields& fields) {
  std::size_t position = instruction.length - fields[0].bytes - fields[1].bytes;
  if (++added_ <= ignored_instructions) return;
  const ByteView key = instruction.bytes().first(position);
  std::array<std::uint8_t, reach> code{};
  std::ranges::copy(instruction.encoding, code.begin());

  std::array<Field, 2> learnt;
  for (std::size_t i = 0; i < fields.size(); position += fields[i++].bytes) {
    if (fields[i].bytes == 0) continue;
    Field& field = learnt[i];
    field = {.mask = llvm::maskTrailingOnes<std::uint64_t>(8 * fields[i].bytes),
             .operand = fields[i].operand,
             .position = static_cast<std::uint8_t>(position)};
    const std::uint64_t top = field.mask / 2 + 1;
    const std::uint64_t bits = word_at(&code[position]) & field.mask;
    const auto value = static_cast<std::uint64_t>(instruction.operands[field.operand].value);
    if (value != bits && value != (bits ^ top) - top) return;
    field.sign = value != bits || fields[i].is_signed ? top : 0;
    field.untried = fields[i].is_signed ? 0 : ~bits & top;
  }
  if (shapes_.empty() || shapes_.size() == most_shapes || nodes_.size() + key.size() > most_nodes) {
    shapes_.clear();
    lengths_.clear();
    shapes_.reserve(most_shapes);
    nodes_.reserve(most_nodes);
    nodes_.assign(2, {});
  }
  // No shape starts with another.
  std::size_t node = 1;
  for (const std::uint8_t byte : key.first(key.size() - 1)) {
    if (nodes_[node][byte] == 0) {
      nodes_[node][byte] = static_cast<std::uint16_t>(nodes_.size());
      nodes_.emplace_back();
    }
    node = nodes_[node][byte];
    if (node >= leaf) return;
  }
  std::uint16_t& entry = nodes_[node][key.back()];
  if (entry == 0) {
    entry = static_cast<std::uint16_t>(leaf + shapes_.size());
    shapes_.emplace_back(learnt, instruction);
    lengths_.push_back(instruction.length);
  }
  if (entry < leaf) return;
  Shape& shape = shapes_[entry - leaf];
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (shape.fields[i].untried != 0) shape.fields[i] = learnt[i];
    if (fields[i].bytes != 0) shape.instruction.operands[fields[i].operand].value = 0;
  }
}

}  // namespace takt::mc
