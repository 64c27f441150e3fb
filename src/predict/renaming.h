#pragma once

#include "model/model.h"
#include "predict/blueprint.h"
#include "predict/lowered_block.h"

namespace takt {

// What a block's instructions have between them.
struct Contents {
  Traits traits;
  EnumSet<Blueprint::Rarity> rarities;
  std::size_t entries = 0;  // No fewer than their nodes, their uops or their regular inputs.
  bool stores = false;
  bool is_plain = true;  // No op has a Context that its neighbours decide, nor another timing.

  void add(const Blueprint& blueprint) {
    rarities.add(blueprint.rarities);
    entries += blueprint.longest_list;
  }
};

inline Context plain_context(const Assumptions& assumptions) {
  return {.even_ports = assumptions.even_ports, .tracks_flags = assumptions.track_flags};
}

// Makes lowered.ops: each instruction's timing, and the slots and queue entries that it takes once
// pairs are fused and the stack engine and high bytes have had their extra uops.
Contents make_ops(Model& model, Blueprints& blueprints, LoweredBlock& lowered);

// The rule under which `first` and the op after it are fused.
const Fusion& fusion_of(const Cpu& cpu, const Op& first, const Op& second);

}  // namespace takt
