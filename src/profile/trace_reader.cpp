#include "profile/trace_reader.h"

#include <algorithm>
#include <utility>

#include "mc/cpu_catalog.h"

namespace takt::profile {
namespace {

// A store that is so many accesses old has left any core's window.
constexpr std::uint64_t alias_reach = 128;
constexpr std::uint64_t alias_word = 4;

bool needs_guess(Flow flow) {
  return flow == Flow::conditional_jump || flow == Flow::indirect_jump ||
         flow == Flow::indirect_call;
}

}  // namespace

TraceReader::TraceReader(const Hierarchy& hierarchy, const FrontEnd& front_end, TimeExcerpt time)
    : caches_(hierarchy),
      uop_line_slots_(front_end.uop_cache_line_slots > 0 ? front_end.uop_cache_line_slots : 8),
      uop_cache_(
          static_cast<double>(front_end.uop_cache_capacity) / static_cast<double>(uop_line_slots_),
          8, 0),
      cutter_(std::move(time)) {}

TraceReader::Run& TraceReader::run_of(const ReplayedBlock& block, pid_t process,
                                      const AddressSpaces& spaces) {
  const std::uint64_t begin = block.instructions.front().address;
  const Place first = spaces.place_of(process, begin).value_or(Place{~ModuleIndex{0}, begin});
  const auto place_at = [&](std::uint64_t address) {
    return Place{first.module, first.offset + (address - begin)};
  };
  const Instruction& last = block.instructions.back();
  Run& run = runs_[{first, place_at(last.address)}];
  run.first = first;
  run.last = place_at(last.address);
  run.end = place_at(last.end());
  if (run.number == 0) run.number = static_cast<std::uint32_t>(runs_.size());
  run.flow = last.flow;
  if (needs_guess(last.flow)) {
    run.branch = &branches_[run.last];
    run.branch->model.identity = run.last.offset ^ std::uint64_t{run.last.module} << 48;
  }
  run.accesses.clear();
  const Register stack = mc::host_isa()->stack_pointer;
  for (const Instruction& instruction : block.instructions) {
    // Of a push from memory and the like, the stack's side is of no interest.
    const auto chosen = std::ranges::min_element(instruction.accesses, {}, [&](const auto& one) {
      return one.address.base.id() == stack.id();
    });
    for (const MemoryAccess& one : instruction.accesses) {
      Access*& access = run.accesses.emplace_back();
      if (&one != &*chosen || !one.contiguous) continue;
      access = &accesses_[place_at(instruction.address)];
      access->place = place_at(instruction.address);
      access->site.loads = one.loads;
      access->on_stack = one.address.base.id() == stack.id() && !one.address.index;
      access->site.bytes = std::max<std::uint16_t>(one.bytes, 1);
      access->site.stores = one.stores;
      access->site.bypasses = one.stores && one.non_temporal;
    }
  }
  return run;
}

void TraceReader::follow(Run& from, const Run& to, bool is_warm) {
  if (from.flow == Flow::next) return;
  const bool taken = from.flow != Flow::conditional_jump || to.first.offset != from.end.offset;
  if (Branch* branch = from.branch) {
    const bool right = predictor_.guesses(branch->model, to.number);
    if (!right) caches_.note_misprediction();
    constexpr std::uint64_t near_bytes = 1 << 16;
    const bool is_far = to.first.module != from.last.module ||
                        to.first.offset - from.last.offset + near_bytes > 2 * near_bytes;
    cutter_.note_guess(right,
                       from.flow != Flow::conditional_jump && (branch->model.varies || is_far));
    if (is_warm) {
      // The core has seen far more of the branch than the model, so later guesses count for more.
      constexpr double trained = 100'000;
      const double weight = std::min(++branch->judged, trained);
      branch->weight += weight;
      if (!right) branch->wrong += weight;
    }
  }
  if (!taken) return;
  predictor_.note_taken(from.last.offset, to.first.offset);
  if (is_call(from.flow)) cutter_.call({from.end.module, from.end.offset - 1});
  if (from.flow == Flow::ret) return cutter_.return_to({to.first.module, to.first.offset - 1});
  for (auto& [target, count] : from.jumps) {
    if (target != &to) continue;
    ++count;
    return;
  }
  from.jumps.emplace_back(&to, 1);
}

void TraceReader::note_load(Access& load, std::uint64_t address) {
  ++load.loaded;
  if (load.store != nullptr && address - load.store->site.address == load.offset &&
      clock_ - load.store->stored_at < alias_reach) {
    ++load.votes;
    ++load.agreements;
    return;
  }
  for (const std::uint64_t byte : {address, address + load.site.bytes - 1}) {
    const Store& store = stores_[byte / alias_word % stores_.size()];
    if (clock_ - store.time >= alias_reach || store.access == nullptr ||
        byte - store.address >= store.access->site.bytes) {
      continue;
    }
    if (load.votes > 0) {
      --load.votes;
    } else {
      load.store = store.access;
      load.offset = address - store.access->site.address;
      load.agreements = 0;
    }
    return;
  }
}

void TraceReader::note_store(Access& store, std::uint64_t address) {
  store.stored_at = clock_;
  const std::uint64_t last = (address + store.site.bytes - 1) / alias_word;
  for (std::uint64_t word = address / alias_word; word <= last; ++word) {
    stores_[word % stores_.size()] = {address, clock_, &store};
  }
}

// `steps` are the block's in an excerpt, or none.
void TraceReader::fetch(Run& run, const ReplayedBlock& block, std::span<Excerpt::Step> steps) {
  constexpr std::uint64_t surely_cached = 1000, line_bytes = 64;
  const std::size_t size = block.instructions.size();
  fetch_clock_ += size;
  if (run.fetched_at != 0 && fetch_clock_ - run.fetched_at < surely_cached) return;
  run.fetched_at = fetch_clock_;
  for (std::size_t first = 0; first < size; first += uop_line_slots_) {
    const std::uint64_t key = (std::uint64_t{run.number} << 8) + first;
    if (uop_cache_.touch(key, 0) != CacheLevel::Found::no) continue;
    for (std::size_t i = first; i < std::min(first + uop_line_slots_, size); ++i) {
      const std::uint64_t address = block.instructions[i].address;
      const std::uint64_t step = address / line_bytes - code_line_;
      code_line_ += step;
      const MemoryLevel level = step == 0 ? MemoryLevel::l1 : caches_.fetch_code(address);
      if (steps.empty()) continue;
      steps[i] = {.is_decoded = true, .code_level = step == 1 ? MemoryLevel::l1 : level};
    }
  }
}

void TraceReader::access(const Run& run, const ReplayedBlock& block,
                         std::span<const std::uint64_t> addresses) {
  AccessMix mix;
  for (std::size_t i = 0; i < std::min(addresses.size(), run.accesses.size()); ++i) {
    Access* access = run.accesses[i];
    if (access == nullptr) continue;
    ++clock_;
    // The analysis of addresses follows the stack by itself.
    if (access->site.loads && !access->on_stack) note_load(*access, addresses[i]);
    if (access->site.stores && !access->on_stack) note_store(*access, addresses[i]);
    caches_.access(access->site, addresses[i], cutter_.is_cutting() ? &mix : nullptr);
    if (cutter_.is_cutting()) cutter_.note_access(block, i, mix);
  }
}

void TraceReader::read(const Trace& trace, Blocks& blocks, const Setting& setting) {
  if (trace.renumbered) blocks.clear();
  while (blocks.size() < trace.blocks->size()) {
    blocks.push_back(&run_of((*trace.blocks)[blocks.size()], setting.process, setting.spaces));
  }
  caches_.note_resident(setting.residence.bytes);
  caches_.start_window(static_cast<std::uint64_t>(setting.process), setting.residence.huge);
  cutter_.start_trace(trace.log.size(), setting.excerpts, setting.callers, setting.modules);
  clock_ += alias_reach;
  // The start of a window only warms the models: the path before it is unknown, and L1 is stale.
  const std::size_t cold = std::min<std::size_t>(trace.log.size() / 4, 20'000);
  std::size_t entries = 0;
  Run* before = nullptr;
  const std::uint64_t fetched_before = fetch_clock_;
  trace.for_each([&](const ReplayedBlock& block, std::span<const std::uint64_t> addresses) {
    Run& run = *blocks[block.number];
    const bool is_warm = entries >= cold;
    if (is_warm) caches_.count_from_here();
    ++run.count;
    if (before != nullptr) follow(*before, run, is_warm);
    before = &run;
    fetch(run, block, cutter_.add(entries, run.first, block, addresses, run.stretches));
    access(run, block, addresses);
    entries += 1 + addresses.size();
  });
  cutter_.end_trace(setting.samples);
  const double pace = cycles_per_instruction() > 0 ? cycles_per_instruction() : 1;
  caches_.end_window(pace * static_cast<double>(fetch_clock_ - fetched_before),
                     setting.l3_lifetime);
  // Where the last branch went is unknown.
  if (before != nullptr) --before->count;
}

Observations TraceReader::observations() {
  Observations seen{.paths = cutter_.take_times()};
  for (const auto& [range, run] : runs_) {
    const auto count = static_cast<double>(run.count);
    if (count == 0) continue;
    seen.straight_runs[range] = count;
    for (const auto& [target, times] : run.jumps) {
      seen.taken[{run.last, target->first}] += static_cast<double>(times);
    }
    if (run.branch != nullptr && run.branch->weight > 0) {
      seen.mispredictions[run.last] += count * run.branch->wrong / run.branch->weight;
    }
  }
  for (const auto& [place, access] : accesses_) {
    if (access.site.executions == 0) continue;
    const AccessMix mix = caches_.mix_of(access.site);
    // The others are taken to hit L1, once any has its own place.
    if (mix.lines != ByLevel<float>() || mix.tlb_misses > 0 || mix.bypassing > 0 ||
        seen.mixes.empty()) {
      seen.mixes[place] = mix;
    }
    constexpr std::uint64_t fewest_agreements = 16;
    if (access.agreements >= fewest_agreements && 2 * access.agreements > access.loaded &&
        std::min(access.offset, -access.offset) <= Alias::farthest) {
      seen.aliases[place] = {access.store->place, static_cast<std::int64_t>(access.offset)};
    }
  }
  return seen;
}

}  // namespace takt::profile
