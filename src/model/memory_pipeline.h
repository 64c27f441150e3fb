#pragma once

#include "model/timing.h"

namespace takt {

// What loads and stores cost beyond their ports. A rate or a latency of 0 does not apply.
struct MemoryPipeline {
  double loads_per_cycle = 0;
  double vector_loads_per_cycle = 0;
  double accesses_per_cycle = 0;  // Loads and stores together.
  int load_bytes = 0;             // A wider load counts as several.
  int store_bytes = 0;
  int scalable_vector_bytes = 16;  // Of SVE's or RISC-V's vectors, for counting cycles per byte.
  int load_split_bytes = 0;        // A load across a multiple of this counts twice.
  double split_load_latency = 0;   // And takes this much longer.
  PortMask split_load_ports = 0;   // And keeps these twice as long, if its load uses them.
  double page_split_store_cycles = 0;  // What a store across two pages adds to its commit.

  // Stores commit in order, this many in a cycle; more than one only if they share an aligned
  // block of store_pairing_bytes, where that is not 0.
  double stores_per_cycle = 0;
  int store_pairing_bytes = 0;
  bool combines_stores = false;  // Any number of successive stores to one block make one write.
  // Lost when a store to part of a 4-byte word follows closely on an earlier write to that word.
  double partial_store_stall = 0;

  // The latency of a load whose only address register comes straight from a load, with a
  // displacement from 0 to pointer_chase_reach.
  double pointer_chase_latency = 0;
  int pointer_chase_reach = 2047;

  // From the value that is stored to the value that is loaded back.
  double forwarding_latency = 5;
  double vector_forwarding_latency = 6;
  double failed_forwarding_latency = 12;  // Where no one store holds all of the load.
  // The failed forwards of successive iterations do not overlap, even where no value links them.
  bool failed_forwards_block = false;

  // The renamer links a plain 32- or 64-bit integer load, or an update in place, to a store with
  // the same address.
  bool renames_memory = false;
  // It learns the pairs instead, however their addresses are spelled. Any integer load can then
  // take the start of a store of this iteration or the last, but for most of under 32 bits.
  bool learns_renamed_pairs = false;
  int learned_pairs = 0;   // The loads that it keeps in mind. Those spelled alike need no room.
  int renaming_reach = 0;  // The latest stores, to which alone a load can be linked.
  double renamed_latency = 0;
  // What a renamed load adds to the time that stores take to commit, up to a cycle for each store.
  double renamed_load_commit = 0;
};

}  // namespace takt
