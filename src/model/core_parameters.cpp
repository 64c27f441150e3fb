#include <array>

#include "model/parameters.h"

namespace takt {

std::span<const Parameter<Renamer>> renamer_parameters() {
  static constexpr auto parameters = std::to_array<Parameter<Renamer>>({
      {"stack_engine", &Renamer::stack_engine,
       "Push and pop move the stack pointer in the front end; other uses need a sync uop"},
      {"sync_ports", &Renamer::sync_ports, "Where the sync uop runs"},
      {"renames_high_bytes", &Renamer::renames_high_bytes,
       "ah to dh are renamed apart, so a wider read after a write needs a merge uop"},
      {"fusion_boundary_bytes", &Renamer::fusion_boundary_bytes,
       "A pair does not fuse if its second instruction starts a block of this size"},
      {"ports_closed_by_512", &Renamer::ports_closed_by_512,
       "These take no vector work while 512-bit uops are in flight"},
  });
  return parameters;
}

std::span<const Parameter<MemoryPipeline>> memory_parameters() {
  static constexpr auto parameters = std::to_array<Parameter<MemoryPipeline>>({
      {"loads_per_cycle", &MemoryPipeline::loads_per_cycle, "Loads in a cycle"},
      {"vector_loads_per_cycle", &MemoryPipeline::vector_loads_per_cycle,
       "Vector loads in a cycle"},
      {"accesses_per_cycle", &MemoryPipeline::accesses_per_cycle,
       "Loads and stores together in a cycle"},
      {"load_bytes", &MemoryPipeline::load_bytes, "A wider load counts as several"},
      {"store_bytes", &MemoryPipeline::store_bytes, "A wider store counts as several"},
      {"scalable_vector_bytes", &MemoryPipeline::scalable_vector_bytes,
       "The length of SVE's or RISC-V's vectors"},
      {"stores_per_cycle", &MemoryPipeline::stores_per_cycle,
       "Stores that commit in a cycle, in order"},
      {"store_pairing_bytes", &MemoryPipeline::store_pairing_bytes,
       "Stores commit together only if they share an aligned block of this size"},
      {"combines_stores", &MemoryPipeline::combines_stores,
       "Any number of successive stores to one such block make one write"},
      {"partial_store_stall", &MemoryPipeline::partial_store_stall,
       "Cycles lost when a store to part of a 4-byte word follows a write to it"},
      {"load_split_bytes", &MemoryPipeline::load_split_bytes,
       "A load across a multiple of this counts twice"},
      {"split_load_latency", &MemoryPipeline::split_load_latency,
       "Cycles that such a load takes longer"},
      {"split_load_ports", &MemoryPipeline::split_load_ports,
       "Those of its ports that such a load keeps twice as long"},
      {"page_split_store_cycles", &MemoryPipeline::page_split_store_cycles,
       "Further cycles that a store across two pages takes to commit"},
      {"failed_forwards_block", &MemoryPipeline::failed_forwards_block,
       "The failed store forwards of successive iterations do not overlap"},
      {"pointer_chase_latency", &MemoryPipeline::pointer_chase_latency,
       "The latency of a load whose only address register comes from a load"},
      {"pointer_chase_reach", &MemoryPipeline::pointer_chase_reach,
       "The largest displacement that gets that latency"},
      {"forwarding_latency", &MemoryPipeline::forwarding_latency,
       "Cycles from a value that is stored to the value that is loaded back"},
      {"vector_forwarding_latency", &MemoryPipeline::vector_forwarding_latency,
       "The same for vector registers"},
      {"failed_forwarding_latency", &MemoryPipeline::failed_forwarding_latency,
       "The same where no one store holds all of the load"},
      {"renames_memory", &MemoryPipeline::renames_memory,
       "The renamer links a 32- or 64-bit integer load to a store with the same address"},
      {"learns_renamed_pairs", &MemoryPipeline::learns_renamed_pairs,
       "It learns such pairs, however their addresses are spelled"},
      {"learned_pairs", &MemoryPipeline::learned_pairs,
       "The pairs that it can hold, besides those spelled alike; 0 for any number"},
      {"renaming_reach", &MemoryPipeline::renaming_reach,
       "The latest stores, to which alone a load can be linked; 0 for all"},
      {"renamed_load_commit", &MemoryPipeline::renamed_load_commit,
       "Cycles that a renamed load adds to the time that stores take to commit"},
      {"renamed_latency", &MemoryPipeline::renamed_latency,
       "Cycles from the stored value to a renamed load's"},
  });
  return parameters;
}

}  // namespace takt
