#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "flow/code.h"

namespace takt {

// What a walk through a function asks again and again, each worked out when it is first needed.
class Outline {
 public:
  // How a loop's trip relates to those of the source's loop.
  struct Shape {
    int elements = 1;  // That a trip of a vector loop does.
    int element_bytes = 1;
    bool is_leaf = true;   // It holds no loop and no call.
    bool retries = false;  // It repeats an atomic update until that succeeds.
  };

  Outline(Code& code, Isa isa, std::shared_ptr<const FunctionFlow> function)
      : code_(code), isa_(isa), function_(std::move(function)) {}

  const FunctionFlow& function() const { return *function_; }
  const LoopTree& tree() const { return *function_->tree; }
  const BasicBlock& block(BlockIndex index) const { return tree().graph()[index]; }
  CodeAddress place_of(BlockIndex index) const { return function_->entry.at(block(index).address); }
  // The block that starts there, or no_block.
  BlockIndex block_from(CodeAddress place) const;

  // They stay where they are while the outline lives.
  std::span<const Instruction> instructions(BlockIndex index);
  // Of a call, or of a jump out of the function. Null for anything else.
  const Callee* callee_of(const Instruction& instruction);

  const Body& body_of(LoopIndex loop);
  const std::vector<LoopExitEdge>& exits_of(LoopIndex loop);

  // As flow/paths.h guesses, or no_block. A callee's path goes out of its way for no loop.
  BlockIndex likeliest_after(BlockIndex index, BlockIndex entry, bool is_callee);
  // Whether an edge to `to` ends the loop in the ordinary way: it neither aborts nor ends others.
  bool is_plain_exit(LoopIndex loop, BlockIndex to) const;
  // The edges from `index` to the best way out of a loop; very many if there is none.
  std::uint32_t distance_out(LoopIndex loop, BlockIndex index);
  const Shape& shape_of(LoopIndex loop);

 private:
  Code& code_;
  Isa isa_;
  std::shared_ptr<const FunctionFlow> function_;
  std::unordered_map<std::uint64_t, std::optional<Callee>> callees_;
  std::unordered_map<BlockIndex, std::vector<Instruction>> instructions_;
  std::array<std::unordered_map<BlockIndex, BlockIndex>, 2> likeliest_;
  std::map<LoopIndex, std::unordered_map<BlockIndex, std::uint32_t>> distances_;
  std::map<LoopIndex, Body> bodies_;
  std::map<LoopIndex, std::vector<LoopExitEdge>> exits_;
  std::map<LoopIndex, Shape> shapes_;
};

}  // namespace takt
