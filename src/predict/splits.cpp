#include "predict/splits.h"

#include <algorithm>
#include <bit>

#include "predict/situations.h"

namespace takt {
namespace {

constexpr std::uint64_t small_page_bytes = 4096;

// The tracer puts every pointer at the start of a page, which only a mask makes true.
bool starts_a_page(const Block& block, const TracedAccess& traced) {
  const Address& address = traced.access->address;
  if (!address.base || address.index) return false;
  const Instruction* writer = latest_writer(block, traced.instruction, address.base);
  if (writer == nullptr || writer->operation != Operation::bit_and) return false;
  const Argument mask = writer->input(1);
  return mask.kind == Argument::Kind::constant && mask.value % small_page_bytes == 0;
}

// The part of a store's executions that cross into another page.
float page_split_share(const Block& block, const TracedAccess& traced) {
  const std::uint64_t bytes = traced.access->bytes;
  const auto step = static_cast<std::uint64_t>(traced.last_step());
  // It visits every address of a page that is congruent to its first, modulo `pitch`.
  const std::uint64_t pitch = std::uint64_t{1} << std::countr_zero(step | small_page_bytes);
  const std::uint64_t nearest_end = pitch - static_cast<std::uint64_t>(traced.addresses[2]) % pitch;
  if (nearest_end >= bytes) return 0;
  constexpr std::uint64_t line_bytes = 64;
  if (pitch > line_bytes) {
    if (step == 0) return starts_a_page(block, traced) ? 1 : 0;
    return static_cast<float>(line_bytes) / small_page_bytes;
  }
  const std::uint64_t crossings = (bytes - nearest_end + pitch - 1) / pitch;
  return static_cast<float>(crossings * pitch) / small_page_bytes;
}

}  // namespace

void charge_page_splits(std::span<const TracedAccess> accesses, LoweredBlock& lowered) {
  const auto cycles = static_cast<float>(lowered.cpu->memory.page_split_store_cycles);
  if (cycles == 0) return;
  for (const TracedAccess& traced : accesses) {
    const MemoryAccess& access = *traced.access;
    if (traced.is_aligned() || !access.stores || !access.contiguous || !traced.is_affine())
      continue;
    Op& op = lowered.ops[traced.instruction];
    op.split_pages = page_split_share(*lowered.block, traced);
    op.commit_cycles += op.split_pages * cycles;
  }
}

void charge_split_latencies(LoweredBlock& lowered, float sign) {
  const float cycles = sign * static_cast<float>(lowered.cpu->memory.split_load_latency);
  const auto splits = [](const Op& op) { return op.split_loads != 0; };
  if (std::ranges::none_of(lowered.ops, splits)) return;
  // Of an op's load nodes, the first reads the cache and the other takes a forwarded value.
  const auto delay = [&](const Node& node) {
    const bool reads_cache = node.stage == Stage::load && node.uop_count != 0;
    return reads_cache ? cycles * lowered.ops[node.op].split_loads : 0;
  };
  for (Node& node : lowered.nodes) {
    node.latency += delay(node);
    if (node.stage != Stage::load) continue;
    for (Uop& uop : std::span(lowered.uops).subspan(node.first_uop, node.uop_count)) {
      const bool reads = (uop.ports & ~lowered.cpu->memory.split_load_ports) == 0;
      uop.cycles += reads ? sign * lowered.ops[node.op].split_loads : 0;
    }
  }
  for (Edge& edge : lowered.edges) {
    edge.latency = std::max(edge.latency + delay(lowered.nodes[edge.from]), 0.0F);
  }
}

}  // namespace takt
