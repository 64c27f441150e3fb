#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/small_vector.h"

namespace takt {

// Bit i stands for port i of Cpu::ports. A divider, or any other unit that can be busy, is a port.
using PortMask = std::uint64_t;
inline constexpr int most_ports = 64;

// Where a figure comes from.
struct Source {
  enum class Kind : std::uint8_t { measured, fitted, published, llvm, borrowed, placeholder };
  Kind kind = Kind::llvm;
  std::string detail;  // Such as "uops.info", or the CPU that the figure is borrowed from.
  // Borrowed from the CPU that this one's file inherits, which it was measured on or fitted to.
  bool is_inherited = false;

  bool operator==(const Source&) const = default;
};

std::string_view source_kind_name(Source::Kind kind);

// The part of an instruction that a uop serves. Each part waits for its own inputs.
enum class Stage : std::uint8_t {
  stack_sync,  // Brings the stack pointer up to date. Only lowering adds these.
  load,
  compute,
  store_address,
  store_data,
  writeback,
};

// Takes one of `ports`, and keeps it for `cycles`. A pipelined uop keeps it for 1.
struct Uop {
  PortMask ports = 0;
  float cycles = 1;
  Stage stage = Stage::compute;

  bool operator==(const Uop&) const = default;
};
using Uops = SmallVector<Uop, 4>;

// A result whose latency is not Timing::latency, or that has a bypass.
struct ResultTiming {
  std::uint8_t operand = 0;  // As Write::operand.
  float latency = 0;
  std::uint16_t bypass = 0;  // Names the unit that gives it, for LateRead. 0 for none.

  bool operator==(const ResultTiming&) const = default;
};

// An input that is needed only `cycles` after the start, such as the addend of a multiply-add.
// The latency of an operand pair is the result's latency less the input's lateness.
struct LateRead {
  std::uint8_t operand = 0;  // As Read::operand.
  float cycles = 0;
  std::uint16_t bypass = 0;  // If not 0, only for a producer with this ResultTiming::bypass.

  bool operator==(const LateRead&) const = default;
};

// What one form of an instruction costs on one CPU, with every correction applied.
struct Timing {
  Uops uops;
  // Further uops: the instruction takes exactly one of these lists, whole.
  std::vector<Uops> alternatives;

  int decoded_uops = 1;  // What the decoders and the uop cache count, after micro-fusion.
  int slots = 1;         // What the renamer and the reorder buffer count, after un-lamination.

  // From the address to the loaded value; all of the latency, for a load and no more.
  float load_latency = 0;
  // From the register inputs, and the loaded value, to the results or the value to be stored.
  float latency = 0;
  float writeback_latency = 1;  // From the address to the updated base.
  SmallVector<ResultTiming, 2> results;
  SmallVector<LateRead, 1> late_reads;

  // The cycles for which microcode, or a fault that it handles, keeps all later instructions from
  // the renamer. The count is the bytes of a repeated instruction, or the set bits of a mask.
  float stall = 0;
  float stall_per_count = 0;

  // A value that passes between different domains, neither of them 0, pays Cpu::bypass_delay.
  std::uint8_t domain = 0;

  // Done by the renamer: it has no uops, and a move's destination is its source.
  bool eliminated = false;
  bool independent = false;       // Does not wait for its register sources; flags still count.
  bool false_dependence = false;  // Waits for the old value of its destination.
  bool microcoded = false;
  bool complex_decoder = false;  // Only the first decoder takes it.
  bool begins_group = false;     // Must be first in its rename (or in-order issue) group.
  bool ends_group = false;
  bool depends_on_values = false;  // Ends early, or late, for some values of its operands.

  // Bit i is set where it can be the first, or the second, instruction of Cpu::fusions[i].
  std::uint32_t fuses_first = 0;
  std::uint32_t fuses_second = 0;

  Source source;
  std::string missing_feature;  // An ISA extension that it needs and the CPU lacks.

  bool operator==(const Timing&) const = default;
};

}  // namespace takt
