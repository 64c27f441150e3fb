#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "predict/bounds.h"
#include "predict/lowered_block.h"
#include "predict/sim/events.h"

namespace takt {

// Time in fractions of a cycle, so that an average such as 1 1/3 cycles adds up exactly.
using Ticks = std::int64_t;
inline constexpr Ticks ticks_per_cycle = 5040;  // Divisible by 1 to 10, 12, 14, 15 and 16.

constexpr Ticks ticks_at(Cycle cycle) { return cycle * ticks_per_cycle; }
// For times that are not negative. One multiplication, which is exact up to 10^11 cycles.
constexpr Cycle cycle_of(Ticks ticks) {
  __extension__ using Product = unsigned __int128;
  constexpr std::uint64_t reciprocal = UINT64_MAX / ticks_per_cycle + 1;
  return static_cast<Cycle>(Product{static_cast<std::uint64_t>(ticks)} * reciprocal >> 64);
}

// All that is the same in every iteration of a block, worked out once. Ops, nodes and their inputs
// and uops are listed in program order. They point into its lists, so it is not to be copied.
struct Plan {
  struct Input {
    Ticks latency = 0;
    std::uint32_t back = 0;  // How many nodes ago the producer was simulated.
    std::uint32_t edge = 0;  // Into LoweredBlock::edges.
  };

  // An integer uop's part in clashes between results: see Plan::clashes.
  enum class Length : std::uint8_t { other, one_cycle, several_cycles };

  struct Uop {
    PortMask ports = 0;
    Ticks busy = 0;
    int slot = 0;            // Its place among its instruction's rename slots.
    int result_delay = 0;    // When it writes its result, if that can clash with another's; else 0.
    int lag = 0;             // If not 0, it finishes the node's work, this long after the start.
    std::uint32_t turn = 0;  // Into `turns`.
    Stage stage = Stage::compute;
    Length length = Length::other;
    bool vector = false;
    bool gates_start = false;  // The node starts only when this uop does.
  };

  // A set of ports for which the renamer remembers its choices.
  struct Turn {
    PortMask ports = 0;
    PortMask steps = 0;  // If not 0, the turn goes round these, whichever port a uop took.
    bool rotates = false;
  };

  struct Node {
    Ticks latency = 0;
    std::span<const Input> inputs;
    std::span<Uop> uops;
    Stage stage = Stage::compute;  // Of one without uops, always this.
    bool blocks = false;           // All later instructions wait until it has issued.
    bool is_tracked_load = false;  // BackEnd::load_buffer or loads_past_store applies to it.
  };

  struct Op {
    Ticks delivery = 0;  // Its shares of the front end, the load and store rates, and so on.
    Ticks access = 0;
    Ticks retirement = 0;
    Ticks commit = 0;
    std::span<const Node> nodes;
    int slots = 0;
    int stores = 0;
    int last_slot = 0;  // It joins a rename group only if that has used at most this many slots.
    // Buffers free their entries in program order, so all of them together come to one rule: the
    // op this many before must have retired.
    std::uint32_t window = 0;
    std::uint32_t store_window = 0;  // The same for commits, in entries of the store queue.
    Stall window_cause = Stall::reorder_buffer;
    bool ends_group = false;
    bool mispredicted = false;
  };

  // Reuses the storage of the last block's plan.
  void make(const LoweredBlock& lowered, const Bounds& bounds);

  std::vector<Op> ops;
  std::vector<Node> nodes;
  std::vector<Input> inputs;
  std::vector<Uop> uops;
  std::vector<Turn> turns;  // None unless ports are bound at rename.

  // A long uop that overtakes older ones is under way before they are ready, so it is they that
  // wait for its result to pass. By port, what that costs a one-cycle uop on average.
  std::array<Ticks, most_ports> clashes{};
  Ticks delivery_lead = 0;  // How far the uop queue lets the front end run ahead.
  Ticks refill = 0;         // From a mispredicted branch's result to the next rename.
  std::uint32_t store_queue = 0;
  std::uint32_t stores = 0;
  std::uint32_t longest_window = 0;  // In ops.
  std::uint32_t longest_back = 0;    // In nodes.
};

}  // namespace takt
