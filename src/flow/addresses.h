#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "flow/conditions.h"
#include "flow/interpreter.h"
#include "isa/block.h"
#include "support/tray.h"

namespace takt {

// Made-up addresses wrap at 2^56, so that their differences cannot overflow.
constexpr std::int64_t address_difference(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>((static_cast<std::uint64_t>(a) - b) << 8) >> 8;
}

// Where one access goes in three successive iterations.
struct TracedAccess {
  std::uint32_t instruction = 0;
  const MemoryAccess* access = nullptr;
  std::array<std::int64_t, 3> addresses{};

  std::int64_t last_step() const { return addresses[2] - addresses[1]; }
  bool is_affine() const { return addresses[1] - addresses[0] == last_step(); }
  // To a power of two that holds it, as nearly all are. It then straddles no line and no page.
  bool is_aligned() const {
    const std::uint64_t places = addresses[2] | last_step() | made_up_alignment;
    return access->bytes <= (places & -places);
  }

  // The bytes that it moves by in each iteration, if the code fixes that.
  std::optional<std::int64_t> stride() const;
};

// Finds how a block's addresses relate, by running it on the Interpreter's made-up values.
class AddressTracer {
 public:
  // An index that a mask wraps can be taken to go straight on, which keeps near accesses near.
  enum class Rings : std::uint8_t { wrapped, unrolled };

  // One entry for each access, in program order. Valid until the next call.
  std::span<const TracedAccess> trace(const Block& block, bool bases_alias = false,
                                      Rings rings = Rings::wrapped);
  std::span<const TracedAccess> trace(const Block& block, const Conditions& conditions);

 private:
  // What an instruction does, with a bit for each integer register and a few for all else.
  struct Effect {
    std::uint64_t addresses = 0;
    std::uint64_t reads = 0;
    std::uint64_t address_reads = 0;  // Those that its other writes depend on.
    std::uint64_t writes = 0;
    std::uint64_t results = 0;
    std::uint64_t linear = 0;   // The write of its first linear result.
    std::uint64_t steps = 0;    // The writes that only add a constant.
    bool is_source = false;     // Some address may depend on it.
    bool is_linear = false;     // And only on its first linear result.
    bool gives_result = false;  // And not only on the address that it moves.
  };
  // How addresses depend on earlier iterations.
  enum class Carry : std::uint8_t { none, constant_steps, any };
  struct RegisterUses;
  struct Run;

  std::span<TracedAccess> follow(const Block& block, bool bases_alias, Rings rings);
  RegisterUses list_accesses(const Block& block);
  void find_effects(const Block& block);
  Carry find_sources(std::uint64_t followed);
  void start(const Block& block, bool bases_alias);
  bool execute(const Block& block, const Run& run);
  std::int64_t locate(const MemoryAccess& access) const;

  Interpreter interpreter_;
  bool is_fresh_ = true;  // It is as it started.
  Tray<TracedAccess> accesses_;
  Tray<Effect> effects_;
};

}  // namespace takt
