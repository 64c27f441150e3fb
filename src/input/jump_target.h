#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "flow/graph.h"
#include "input/scan.h"

namespace takt {

// A constant of the linker: symbol + offset, or the pointer that is stored there.
struct LinkedValue {
  SymbolId symbol = no_symbol;
  std::int64_t offset = 0;
  bool loaded = false;

  bool operator==(const LinkedValue&) const = default;
};

// Finds where indirect calls and jumps go, if every way to them sets one target.
class JumpTargets {
 public:
  // It looks only at the blocks of [begin, end).
  JumpTargets(const CodeSection& section, const FlowGraph& graph, mc::Decoder& decoder,
              std::uint64_t begin = 0, std::uint64_t end = UINT64_MAX)
      : section_(section), graph_(graph), decoder_(decoder), begin_(begin), end_(end) {}

  // `table` is the image's CodeImage::table_base. A stub takes any base register to hold it.
  std::optional<LinkedValue> target_of(std::uint64_t address, std::optional<std::uint64_t> table,
                                       bool is_stub = false);
  // Whether a search came to the first block's start, so that earlier code might tell more.
  bool met_start() const { return met_start_; }

 private:
  // Before one instruction of a block, or at its end.
  struct Point {
    BlockIndex block = 0;
    std::uint64_t address = 0;
  };

  std::span<const std::pair<BlockIndex, BlockIndex>> edges_to(BlockIndex block);
  const std::vector<Instruction>& code_of(BlockIndex block);
  std::optional<LinkedValue> value_of(Register reg, Point point);
  std::optional<LinkedValue> value_of(const Address& address, Point point);
  std::optional<LinkedValue> loaded_by(const Instruction& instruction, Point point);
  std::optional<LinkedValue> result_of(Register reg, const Instruction& instruction,
                                       BlockIndex block);

  const CodeSection& section_;
  const FlowGraph& graph_;
  mc::Decoder& decoder_;
  std::uint64_t begin_;
  std::uint64_t end_;
  // These are filled in when first needed. Each edge has its target first, and they are sorted.
  std::vector<std::pair<BlockIndex, BlockIndex>> edges_;
  std::unordered_map<BlockIndex, std::vector<Instruction>> decoded_;
  int budget_ = 0;
  int depth_ = 0;
  bool seeks_slot_ = false;
  bool met_start_ = false;
};

}  // namespace takt
