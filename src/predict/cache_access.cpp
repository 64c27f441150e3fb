#include "predict/cache_access.h"

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <vector>

namespace takt {
namespace {

// The iterations after which an address that moves by `step` is back at its place in a block.
int period(std::uint64_t step, int block_bytes) {
  constexpr int line_bytes = 64;
  const int bytes = std::min(block_bytes, line_bytes);
  return bytes >> std::countr_zero(step | bytes);
}

// Quicker than a division, where `bytes` is a power of two.
template <typename Number>
bool divides(Number bytes, Number number) {
  return (bytes & (bytes - 1)) == 0 ? (number & (bytes - 1)) == 0 : number % bytes == 0;
}

// A step that the code does not fix is a made-up one, which keeps the alignment.
std::uint64_t address_in(const TracedAccess& traced, int iteration) {
  return traced.addresses[2] + static_cast<std::uint64_t>(traced.last_step()) * iteration;
}

constexpr int word_bytes = 4;

// Gathers successive stores to one block into one write to the cache.
class WriteBuffer {
 public:
  WriteBuffer(const MemoryPipeline& pipeline, bool has_partial_words)
      : pipeline_(pipeline),
        block_shift_(std::countr_zero(static_cast<unsigned>(pipeline.store_pairing_bytes))),
        capacity_(pipeline.combines_stores ? INT_MAX : static_cast<int>(pipeline.stores_per_cycle)),
        may_stall_(has_partial_words && pipeline.partial_store_stall > 0) {}

  // Whether only the latest store bears on the next.
  bool recalls_one_store() const { return pipeline_.combines_stores && !may_stall_; }

  // The cycles that it takes to accept a store to the bytes from `first` to `last`.
  float accept(std::uint64_t first, std::uint64_t last) {
    const bool partial = (first | (last + 1)) % word_bytes != 0;
    const std::uint64_t last_block = last >> block_shift_ << block_shift_;
    if (last_block <= first) return accept_in_block(first, last, partial);
    const float cycles = accept_in_block(first, last_block - 1, partial);
    return cycles + accept_in_block(last_block, last, partial);
  }

 private:
  struct CacheWrite {
    std::uint64_t block = ~std::uint64_t{0};
    std::uint64_t words = 0;  // A bit for each.
  };

  float accept_in_block(std::uint64_t first, std::uint64_t last, bool partial) {
    const std::uint64_t block = first >> block_shift_;
    const bool opens = (block != open_.block) | (room_ <= 0);
    room_ += (capacity_ - room_) * opens - 1;
    float cycles = opens;
    if (!may_stall_) {
      open_.block = block;
      return cycles;
    }
    const auto bit = [](std::uint64_t address) {
      return std::uint64_t{1} << (address / word_bytes % 64);
    };
    const std::uint64_t words = 2 * bit(last) - bit(first);
    if (opens) {
      recent_ = {open_, recent_[0], recent_[1], recent_[2]};
      open_ = {.block = block};
    }
    open_.words |= words;
    // Part of a word is merged with the rest for its check bits, which waits for the word's
    // earlier write, and so for all before that, to reach the cache.
    const auto has_word = [&](const CacheWrite& write) {
      return write.block == block && (write.words & words) != 0;
    };
    if (partial && std::ranges::any_of(recent_, has_word)) {
      cycles += pipeline_.partial_store_stall;
      recent_.fill({});
    }
    return cycles;
  }

  const MemoryPipeline& pipeline_;
  int block_shift_;
  int capacity_;
  bool may_stall_;
  std::array<CacheWrite, 4> recent_{};  // The writes that are still on their way.
  CacheWrite open_;
  int room_ = 0;
};

void add_write_cycles(std::span<const TracedAccess> accesses, const MemoryPipeline& pipeline,
                      std::span<Op> ops) {
  const auto bytes_of = [](const TracedAccess& traced) -> std::uint64_t {
    return traced.access->contiguous ? std::max<int>(traced.access->bytes, 1) : word_bytes;
  };
  constexpr std::size_t few = 64;
  std::array<const TracedAccess*, few> near;
  std::vector<const TracedAccess*> far(accesses.size() > few ? accesses.size() : 0);
  const TracedAccess** const stores = far.empty() ? near.data() : far.data();
  std::size_t count = 0;
  std::uint64_t steps = 0;
  std::uint64_t places = 0;
  for (const TracedAccess& traced : accesses) {
    const bool is_store = traced.access->stores;
    steps |= traced.last_step() * is_store;
    places |= (traced.addresses[2] | bytes_of(traced)) * is_store;
    stores[count] = &traced;
    count += is_store;
  }
  if (count == 0) return;
  WriteBuffer buffer(pipeline, (places | steps) % word_bytes != 0);
  const auto accept = [&](const TracedAccess* traced, int iteration) {
    const std::uint64_t first = address_in(*traced, iteration);
    return buffer.accept(first, first + bytes_of(*traced) - 1);
  };
  const bool forgets = buffer.recalls_one_store();
  if (forgets) accept(stores[count - 1], -1);
  const int iterations =
      forgets && steps == 0 ? 1 : std::max(period(steps, pipeline.store_pairing_bytes), 2);
  const float share = 1.0F / static_cast<float>(iterations);
  for (int iteration = forgets ? 0 : -2; iteration < iterations; ++iteration) {
    const float weight = iteration >= 0 ? share : 0;
    for (const TracedAccess* traced : std::span(stores, count)) {
      ops[traced->instruction].commit_cycles += weight * accept(traced, iteration);
    }
  }
}

}  // namespace

[[gnu::flatten]] void assign_commit_cycles(std::span<const TracedAccess> accesses,
                                           std::span<const MemoryDependence> dependences,
                                           const MemoryPipeline& pipeline, std::span<Op> ops) {
  if (pipeline.stores_per_cycle == 0) return;
  const auto renames_plain_load = [&](const MemoryDependence& dependence) {
    const Instruction& load = *ops[dependence.load].instruction;
    return dependence.kind == DependenceKind::renamed && load.has(Trait::transfer) &&
           !load.has(Trait::stack);
  };
  if (pipeline.store_pairing_bytes != 0) add_write_cycles(accesses, pipeline, ops);

  // Stores leave the queue and writes enter the cache side by side: the slower sets the pace.
  double writing = 0;
  std::int64_t entries = 0;
  for (const Op& op : ops) {
    writing += op.commit_cycles;
    entries += op.stores;
  }
  const auto stores = static_cast<double>(entries);
  double leaving = stores / pipeline.stores_per_cycle;
  const auto renamed = static_cast<double>(std::ranges::count_if(dependences, renames_plain_load));
  if (const double delay = renamed * pipeline.renamed_load_commit; delay > 0) {
    leaving = std::max(leaving, std::min(std::max(leaving, writing) + delay, stores));
  }
  if (leaving < writing || stores == 0) return;
  for (Op& op : ops) op.commit_cycles = op.stores * leaving / stores;
}

bool may_split_loads(std::span<const Op> ops, const MemoryPipeline& pipeline) {
  if (pipeline.load_split_bytes == 0) return false;
  std::uint64_t offsets = 0;
  std::uint64_t widest = 1;
  bool is_odd = false;
  for (const Op& op : ops) {
    op.instruction->accesses.visit_padded([&](const MemoryAccess& access) {
      const std::int64_t bytes = std::max(access.bytes * access.loads, 1);
      is_odd |= !divides(bytes, access.address.offset);
      widest = std::max<std::uint64_t>(widest, bytes);
    });
    op.instruction->linear_results.visit_padded(
        [&](const LinearResult& result) { offsets |= result.value.offset; });
  }
  return is_odd || !divides(widest, offsets);
}

void assign_split_loads(std::span<const TracedAccess> accesses, const MemoryPipeline& pipeline,
                        std::span<Op> ops) {
  if (pipeline.load_split_bytes == 0) return;
  const std::uint32_t block = pipeline.load_split_bytes;
  for (const TracedAccess& traced : accesses) {
    const MemoryAccess& access = *traced.access;
    // A linker aligns a constant, wherever the code's own offsets put it.
    const bool is_placed = access.loads && access.contiguous && access.address.base;
    if (traced.is_aligned() || !is_placed) continue;
    Op& op = ops[traced.instruction];
    const int iterations = period(traced.last_step(), pipeline.load_split_bytes);
    int splits = 0;
    for (int iteration = 0; iteration < iterations; ++iteration) {
      const auto offset = static_cast<std::uint32_t>(address_in(traced, iteration)) % block;
      splits += offset != 0 && offset + access.bytes > block ? 1 : 0;
    }
    op.split_loads += static_cast<float>(splits) / iterations;
  }
}

}  // namespace takt
