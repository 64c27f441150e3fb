#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "mc/decoder.h"

namespace takt::mc::x86 {

// Remembers what LLVM's decoder made of 64-bit code, to step through it several times as fast. The
// prefixes, the opcode and the address's form settle an instruction's length and flow, whatever
// constants follow them.
class StepTable {
 public:
  // As Semantics::recall_steps() and complete_step().
  std::size_t recall(ByteView bytes, std::uint64_t address, std::span<Step> steps) const;
  void complete(ByteView encoding, std::uint64_t address, bool is_pc_relative, Step& step);

 private:
  struct Known {
    Step step;
    std::uint8_t target_bytes = 0;  // At the end of a direct jump or call.
  };
  void remember(ByteView shape, const Known& known);

  // A trie. An entry is the index of a node, or else `leaf`, the index of a Known and in the lowest
  // bits its length, so that the next step need not wait for the Known. A bare `leaf` is unknown.
  static constexpr std::uint16_t leaf = 0x8000;
  static constexpr int length_bits = 4;
  std::vector<std::array<std::uint16_t, 256>> nodes_;
  std::vector<Known> known_;
  std::size_t misses_ = 0;
};

}  // namespace takt::mc::x86
