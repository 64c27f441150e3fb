#include "predict/memory_dependences.h"

#include <algorithm>
#include <bit>
#include <tuple>

namespace takt {
namespace {

// A load looks back this far, which is past any store queue, and keeps large blocks linear.
constexpr std::size_t store_horizon = 128;
constexpr int stores_in_flight = 64;
constexpr std::int64_t longest_distance = 256;

// The first iteration, counting back from `nearest`, in which the store touches the load's bytes.
std::optional<std::int64_t> overlap_distance(const TracedAccess& store, const TracedAccess& load,
                                             std::int64_t nearest) {
  const auto overlaps = [&](std::int64_t offset) {
    return offset < store.access->bytes && offset > -load.access->bytes;
  };
  for (std::int64_t distance = nearest; distance < 2; ++distance) {
    const std::int64_t offset = load.addresses[2] - store.addresses[2 - distance];
    // Streams of different speeds only cross by chance.
    const bool lasting = offset == load.addresses[1] - store.addresses[1 - distance];
    if (lasting && overlaps(offset)) return distance;
  }
  const std::int64_t step = store.last_step();
  if (step == 0 || step != load.last_step() || !store.is_affine()) return std::nullopt;

  // Each iteration further back adds `step` to the offset.
  const std::int64_t offset = load.addresses[2] - store.addresses[2];
  const std::int64_t first_overlap = step > 0 ? 1 - load.access->bytes : store.access->bytes - 1;
  const std::int64_t distance = (first_overlap - offset + step - (step > 0 ? 1 : -1)) / step;
  if (distance < 2 || distance > longest_distance || !overlaps(offset + distance * step)) {
    return std::nullopt;
  }
  return distance;
}

// Bit i stands for byte i of the load, as far as 64.
std::uint64_t byte_mask(std::int64_t from, std::int64_t to) {
  const auto below = [](std::int64_t end) {
    return end >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << std::max<std::int64_t>(end, 0)) - 1;
  };
  return below(to) & ~below(from);
}

int widest_result(const Instruction& instruction) {
  int widest = 0;
  for (const Write& write : instruction.writes) {
    if (write.role == Write::Role::result) widest = std::max<int>(widest, write.reg.bytes);
  }
  return widest;
}

// The renamer sees names, not addresses: it links accesses that are spelled with the same
// registers.
bool is_spelled_alike(const Address& stored, const Address& loaded) {
  return stored.base && stored.base == loaded.base && stored.index == loaded.index;
}

// Whether the store's address registers last until the load. The stack pointer may take steps.
bool keeps_registers(const Block& block, const TracedAccess& store, const TracedAccess& load) {
  constexpr std::size_t farthest = 512;
  const Address& stored = store.access->address;
  const std::size_t size = block.instructions.size();
  const std::size_t apart = (load.instruction + size - store.instruction - 1) % size + 1;
  if (apart > farthest) return false;
  for (std::size_t i = 0, at = store.instruction; i < apart; ++i, at = at + 1 < size ? at + 1 : 0) {
    for (const Write& write : block.instructions[at].writes) {
      const auto id = write.reg.id();
      if (id == stack_pointer(block.isa).id()) continue;
      if (id == stored.base.id() || (stored.index && id == stored.index.id())) return false;
    }
  }
  return true;
}

// A load that is part of an operation is linked only on the stack.
bool can_rename(const Instruction& store, const MemoryAccess& stored, const Instruction& load,
                const MemoryAccess& loaded, Isa isa) {
  const Traits excluded{Trait::vector, Trait::atomic, Trait::pc_relative};
  const bool whole = load.has(Trait::transfer)
                         ? widest_result(load) == loaded.bytes
                         : loaded.stores || loaded.address.base.id() == stack_pointer(isa).id();
  return whole && !store.traits.has_any(excluded) && !load.traits.has_any(excluded) &&
         loaded.bytes >= 4 && stored.bytes == loaded.bytes;
}

bool can_learn_pair(const Instruction& store, const Instruction& load, const MemoryAccess& loaded,
                    bool moves) {
  const Traits excluded{Trait::vector, Trait::atomic};
  return !store.traits.has_any(excluded) && !load.traits.has_any(excluded) &&
         (loaded.bytes >= 4 || (!load.has(Trait::transfer) && !moves));
}

// The bytes that one load uop reads: a pair is two loads.
int piece_bytes(const Instruction& load, const MemoryAccess& access) {
  const int widest = load.has(Trait::transfer) ? widest_result(load) : 0;
  return widest > 0 ? std::min<int>(widest, access.bytes) : access.bytes;
}

}  // namespace

std::span<const MemoryDependence> MemoryDependenceFinder::find(
    const Block& block, std::span<const TracedAccess> accesses, const MemoryPipeline& pipeline) {
  const auto known = [](const MemoryAccess& access) {
    return access.contiguous && access.bytes > 0;
  };
  dependences_.clear();
  learned_.clear();
  stores_.clear();
  for (const TracedAccess& traced : accesses) {
    if (!traced.access->stores || !known(*traced.access)) continue;
    const std::uint32_t bytes = traced.access->bytes;
    stores_.push_back({static_cast<std::uint32_t>(traced.addresses[2] + bytes - 1),
                       static_cast<std::uint32_t>(traced.addresses[1] + bytes - 1), bytes,
                       static_cast<std::uint32_t>(traced.last_step()), &traced});
  }
  std::size_t stores_before = 0;
  for (const TracedAccess& load : accesses) {
    if (!load.access->loads || !known(*load.access)) continue;
    while (stores_before < stores_.size() &&
           stores_[stores_before].traced->instruction < load.instruction) {
      ++stores_before;
    }
    collect_overlaps(load, stores_before);
    if (!overlaps_.empty()) link(block, load, pipeline);
  }
  if (pipeline.learned_pairs != 0 && std::ssize(learned_) > pipeline.learned_pairs) {
    forget_pairs(block, pipeline);
  }
  return dependences_;
}

// The table drops the pair that it has not met for longest. The first pass only fills it.
void MemoryDependenceFinder::forget_pairs(const Block& block, const MemoryPipeline& pipeline) {
  std::vector<std::uint64_t> table(pipeline.learned_pairs, ~std::uint64_t{0});
  for (const bool counts : {false, true}) {
    for (const std::size_t index : learned_) {
      MemoryDependence& dependence = dependences_[index];
      const std::uint64_t pair = block.instructions[dependence.load].address ^
                                 std::rotl(block.instructions[dependence.store].address, 32);
      const auto entry = std::find(table.begin(), table.end() - 1, pair);
      if (counts && *entry != pair) {
        dependence.kind = DependenceKind::forwarded;
        dependence.latency = pipeline.forwarding_latency;
      }
      *entry = pair;
      std::rotate(table.begin(), entry, entry + 1);
    }
  }
}

void MemoryDependenceFinder::collect_overlaps(const TracedAccess& load, std::size_t stores_before) {
  overlaps_.clear();
  const auto start = static_cast<std::uint32_t>(load.addresses[2]);
  const std::uint32_t bytes = load.access->bytes;
  // One that stays in place meets no store of further back, and so has a step that few have.
  const std::uint32_t step = load.last_step() != 0 ? load.last_step() : UINT32_MAX / 2;
  std::size_t index = stores_before;
  const auto horizon = static_cast<int>(std::min(stores_.size(), store_horizon));
  for (int between = 0; between < horizon; ++between) {
    index = (index == 0 ? stores_.size() : index) - 1;
    const Store& glance = stores_[index];
    const std::uint32_t reach = glance.bytes + bytes;
    if (glance.end - start >= reach && glance.earlier_end - start >= reach && glance.step != step) {
      continue;
    }
    const TracedAccess& store = *glance.traced;
    const auto distance = overlap_distance(store, load, index < stores_before ? 0 : 1);
    if (!distance) continue;
    const std::int64_t address = *distance < 2 ? store.addresses[2 - *distance]
                                               : store.addresses[2] - *distance * store.last_step();
    const Overlap overlap{&store, static_cast<std::uint32_t>(*distance),
                          load.addresses[2] - address, between};
    overlaps_.push_back(overlap);
    // Nothing older can show through a recent store that covers the load.
    const bool recent = *distance == (index < stores_before ? 0 : 1);
    if (recent && overlap.offset >= 0 &&
        overlap.offset + load.access->bytes <= store.access->bytes) {
      break;
    }
  }
  if (overlaps_.size() < 2) return;
  std::ranges::sort(overlaps_, [](const Overlap& a, const Overlap& b) {
    return std::tie(a.distance, b.store) < std::tie(b.distance, a.store);
  });
}

void MemoryDependenceFinder::link(const Block& block, const TracedAccess& load,
                                  const MemoryPipeline& pipeline) {
  const Instruction& loader = block.instructions[load.instruction];
  const int bytes = load.access->bytes;
  const int piece = piece_bytes(loader, *load.access);
  std::uint64_t unread = byte_mask(0, bytes);
  for (const Overlap& overlap : overlaps_) {
    const MemoryAccess& stored = *overlap.store->access;
    const std::uint64_t supplied =
        unread & byte_mask(-overlap.offset, stored.bytes - overlap.offset);
    if (supplied == 0) continue;
    unread &= ~supplied;

    bool whole_pieces = true;
    for (int start = 0; start < bytes; start += piece) {
      const std::uint64_t wanted = byte_mask(start, start + piece);
      whole_pieces &= (supplied & wanted) == 0 || (supplied & wanted) == wanted;
    }
    const Instruction& storer = block.instructions[overlap.store->instruction];
    const bool vector = storer.has(Trait::vector) || loader.has(Trait::vector);
    const bool moves = overlap.distance != 0 && load.last_step() != 0;
    const bool learns = pipeline.learns_renamed_pairs;
    const bool is_near =
        pipeline.renames_memory && overlap.offset == 0 && overlap.distance <= 1 &&
        (pipeline.renaming_reach == 0 || overlap.stores_between < pipeline.renaming_reach);
    const bool is_fit =
        is_near && (learns ? can_learn_pair(storer, loader, *load.access, moves)
                           : can_rename(storer, stored, loader, *load.access, block.isa) && !moves);
    const bool is_alike = is_fit && bytes >= 4 &&
                          is_spelled_alike(stored.address, load.access->address) &&
                          (!learns || keeps_registers(block, *overlap.store, load));
    MemoryDependence dependence{overlap.store->instruction, load.instruction, overlap.distance};
    if (!whole_pieces) {
      dependence.kind = DependenceKind::failed_forward;
      dependence.latency = pipeline.failed_forwarding_latency;
    } else if (is_alike || (is_fit && learns)) {
      if (!is_alike) learned_.push_back(dependences_.size());
      dependence.kind = DependenceKind::renamed;
      dependence.latency = pipeline.renamed_latency;
    } else {
      if (learns && !vector && overlap.stores_between < stores_in_flight)
        learned_.push_back(dependences_.size());
      dependence.latency =
          vector ? pipeline.vector_forwarding_latency : pipeline.forwarding_latency;
    }
    dependences_.push_back(dependence);
  }
}

}  // namespace takt
