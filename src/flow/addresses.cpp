#include "flow/addresses.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace takt {
namespace {

// The first iteration is not recorded: pointers such as `previous = current` settle in it.
constexpr int traced_iterations = 4;

// Addresses wrap at 2^56, so that their differences cannot overflow.
constexpr std::uint64_t address_mask = (std::uint64_t{1} << 56) - 1;

// The registers that are no integers share the upper bits, and an absent one has none.
constexpr auto register_bits = [] {
  std::array<std::uint64_t, Register::id_count> bits{};
  for (int id = Register::per_file; id < Register::id_count; ++id) {
    const auto file = static_cast<RegisterFile>(id / Register::per_file);
    const int number = id % Register::per_file;
    const int other = file == RegisterFile::flags ? 62 + number % 2 : 32 + number % 29;
    bits[id] = std::uint64_t{1} << (file == RegisterFile::integer ? number : other);
  }
  return bits;
}();

std::uint64_t bit_of(Register reg) { return register_bits[reg.id()]; }
std::uint32_t integer_bit(Register reg) { return static_cast<std::uint32_t>(bit_of(reg)); }

constexpr std::uint64_t memory_bit = std::uint64_t{1} << 61;

std::uint64_t only_if(bool condition, std::uint64_t bits) { return bits * condition; }

// A hash of the words that an access touches, in which any two that may meet have a bit in common.
std::uint64_t words_of(std::int64_t address, std::uint64_t bytes) {
  const auto bit = [](std::uint64_t byte) {
    return std::uint64_t{1} << (byte / 8 * 0x9e3779b97f4a7c15 >> 58);
  };
  return bit(address) | bit(address + bytes / 2) | bit(address + bytes - 1) |
         only_if(bytes > 16, UINT64_MAX);
}

// A store that comes later in the block is that of the iteration before.
void follow_store(TracedAccess& load, const TracedAccess& store, std::int64_t offset) {
  const auto [first, second, third] = store.addresses;
  if (&store < &load) {
    load.addresses = {first + offset, second + offset, third + offset};
  } else if (&store == &load) {
    load.addresses = {first, first + offset, first + 2 * offset};
  } else {
    load.addresses = {2 * first - second + offset, first + offset, second + offset};
  }
}

}  // namespace

struct AddressTracer::RegisterUses {
  std::uint64_t bases = 0;
  std::uint64_t indices = 0;
  std::uint64_t written = 0;

  // True if the second iteration must use the addresses of the first.
  bool addresses_are_fixed() const { return ((bases | indices) & written & UINT32_MAX) == 0; }

  // The register that the instruction wraps round a ring buffer, to make an index.
  Register ring_position(const Instruction& instruction) const {
    if (instruction.operation != Operation::bit_and || instruction.writes.empty() ||
        (integer_bit(instruction.writes.front().reg) & indices) == 0) {
      return {};
    }
    constexpr std::int64_t smallest_mask = 7;
    const Argument a = instruction.input(0);
    const Argument b = instruction.input(1);
    if (b.kind == Argument::Kind::constant) {
      return b.value >= smallest_mask && (b.value & (b.value + 1ULL)) == 0 ? a.reg : Register();
    }
    if (!a.reg || !b.reg) return {};
    if ((integer_bit(b.reg) & written) == 0) return a.reg;
    return (integer_bit(a.reg) & written) == 0 ? b.reg : Register();
  }
};

struct AddressTracer::Run {
  const RegisterUses& uses;
  Rings rings;
  bool is_generic;  // It starts from distinct random values.
  Carry carry;
};

std::optional<std::int64_t> TracedAccess::stride() const {
  return is_affine() ? constant_step(last_step()) : std::nullopt;
}

std::span<const TracedAccess> AddressTracer::trace(const Block& block, bool bases_alias,
                                                   Rings rings) {
  return follow(block, bases_alias, rings);
}

std::span<TracedAccess> AddressTracer::follow(const Block& block, bool bases_alias, Rings rings) {
  const RegisterUses uses = list_accesses(block);
  const std::span accesses = accesses_;
  start(block, bases_alias);
  if (uses.addresses_are_fixed()) {
    for (TracedAccess& traced : accesses) traced.addresses.fill(locate(*traced.access));
    return accesses;
  }
  find_effects(block);
  const bool is_generic = is_fresh_;
  const auto run_with = [&](std::uint64_t followed) {
    is_fresh_ = false;
    return execute(block, {uses, rings, is_generic, find_sources(followed)});
  };
  // A short block seldom loads a pointer that it stores, and is much quicker to run without.
  constexpr std::size_t few_accesses = 12;
  if (accesses.size() <= few_accesses) {
    if (!run_with(~memory_bit)) return accesses;
    start(block, bases_alias);
  }
  run_with(UINT64_MAX);
  return accesses;
}

AddressTracer::RegisterUses AddressTracer::list_accesses(const Block& block) {
  RegisterUses uses;
  accesses_.clear();
  std::uint32_t index = 0;
  for (const Instruction& instruction : block.instructions) {
    TracedAccess* place = accesses_.room_for(instruction.accesses.size() + 1);
    instruction.accesses.visit_padded([&](const MemoryAccess& access) {
      place->instruction = index;
      (place++)->access = &access;
      uses.bases |= bit_of(access.address.base);
      uses.indices |= bit_of(access.address.index);
    });
    instruction.writes.visit_padded<3>(
        [&](const Write& write) { uses.written |= bit_of(write.reg); });
    accesses_.take(instruction.accesses.size());
    ++index;
  }
  return uses;
}

void AddressTracer::start(const Block& block, bool bases_alias) {
  if (!is_fresh_ || bases_alias) interpreter_.restart(bases_alias);
  interpreter_.execute(block.preamble);
  is_fresh_ = block.preamble.empty() && !bases_alias;
}

// Runs the sources, and tells whether one of them may have loaded what the block stores.
bool AddressTracer::execute(const Block& block, const Run& run) {
  const std::span accesses = accesses_;
  std::uint64_t loaded = 0;
  std::uint64_t stored = 0;
  const int iterations = run.carry == Carry::any              ? traced_iterations
                         : run.carry == Carry::constant_steps ? 2
                                                              : 1;
  for (int iteration = 0; iteration < iterations; ++iteration) {
    const int place = std::max(iteration - 1, 0);
    // From distinct random values, addresses that repeat once repeat for ever.
    bool repeated = run.is_generic && iteration != 0;
    auto traced = accesses.begin();
    const Effect* effect = effects_.data();
    for (const Instruction& instruction : block.instructions) {
      const bool is_source = effect->is_source;
      const bool is_linear = effect->is_linear;
      const bool gives_result = (effect++)->gives_result;
      for (const MemoryAccess& access : instruction.accesses) {
        auto& addresses = (traced++)->addresses;
        const std::int64_t address = locate(access);
        repeated &= address == addresses[std::max(place - 1, 0)];
        addresses[2] = addresses[0];  // For constant steps, and otherwise replaced.
        addresses[place] = address;
        const std::uint64_t words = words_of(address, access.bytes);
        loaded |= only_if(access.loads & gives_result, words);
        stored |= only_if(access.stores, words);
      }
      const bool is_last = repeated || iteration + 1 == iterations;
      if (is_last && traced == accesses.end()) break;
      if (!is_source) continue;
      if (is_linear) {
        const LinearResult& linear = instruction.linear_results.front();
        interpreter_.set(linear.reg, interpreter_.value(linear.value));
        continue;
      }
      const Register ring =
          run.rings == Rings::unrolled ? run.uses.ring_position(instruction) : Register();
      const Value position = ring ? interpreter_.value(ring) : Value();
      interpreter_.execute(instruction);
      if (ring) interpreter_.set(instruction.writes.front().reg, position);
    }
    if (!repeated && run.carry != Carry::none) continue;
    for (TracedAccess& each : accesses) each.addresses.fill(each.addresses[place]);
    return (loaded & stored) != 0;
  }
  if (run.carry == Carry::constant_steps) {
    for (TracedAccess& each : accesses) {
      const auto second = static_cast<std::uint64_t>(each.addresses[0]);
      const std::uint64_t step = second - each.addresses[2];
      each.addresses[1] = static_cast<std::int64_t>((second + step) & address_mask);
      each.addresses[2] = static_cast<std::int64_t>((second + 2 * step) & address_mask);
    }
  }
  return (loaded & stored) != 0;
}

std::span<const TracedAccess> AddressTracer::trace(const Block& block,
                                                   const Conditions& conditions) {
  const std::span accesses = follow(block, conditions.bases_alias.value, Rings::unrolled);
  if (conditions.aliases.empty()) return accesses;
  // A block does not say which section an instruction is from, so any will do.
  std::unordered_map<std::uint64_t, const Alias*> aliases;
  for (const auto& [load, alias] : conditions.aliases) aliases[load.address] = &alias;
  const auto address_of = [&](const TracedAccess& traced) {
    return block.instructions[traced.instruction].address;
  };
  std::unordered_map<std::uint64_t, const TracedAccess*> latest;
  for (const TracedAccess& traced : accesses) {
    if (traced.access->stores) latest[address_of(traced)] = &traced;
  }
  for (TracedAccess& traced : accesses) {
    const auto alias = traced.access->loads ? aliases.find(address_of(traced)) : aliases.end();
    if (alias != aliases.end() && latest.contains(alias->second->store.address)) {
      follow_store(traced, *latest[alias->second->store.address], alias->second->offset);
    }
    if (traced.access->stores) latest[address_of(traced)] = &traced;
  }
  return accesses;
}

void AddressTracer::find_effects(const Block& block) {
  effects_.clear();
  Effect* place = effects_.room_for(block.instructions.size());
  effects_.take(block.instructions.size());
  for (const Instruction& instruction : block.instructions) {
    const std::uint64_t stored = only_if(instruction.has(Trait::store), memory_bit);
    std::uint64_t addresses = 0;
    std::uint64_t reads = only_if(instruction.has(Trait::load), memory_bit);
    std::uint64_t writes = stored;
    std::uint64_t results = stored;
    instruction.accesses.visit_padded([&](const MemoryAccess& access) {
      addresses |= bit_of(access.address.base) | bit_of(access.address.index);
    });
    instruction.reads.visit_padded<3>([&](const Read& read) { reads |= bit_of(read.reg); });
    instruction.writes.visit_padded<3>([&](const Write& write) {
      writes |= bit_of(write.reg);
      results |= only_if(write.role == Write::Role::result, bit_of(write.reg));
    });
    const LinearResult& linear = *instruction.linear_results.data();
    const bool steps = linear.reg.id() == linear.value.base.id() && !linear.value.index &&
                       linear.value.symbol == no_symbol;
    Effect& effect = *place++;
    effect.addresses = addresses;
    effect.reads = reads;
    // Push and pop move the stack pointer whatever their data is.
    effect.address_reads = addresses | only_if(!instruction.has(Trait::stack), reads & ~memory_bit);
    effect.writes = writes;
    effect.results = results;
    effect.linear = integer_bit(linear.reg);
    effect.steps = only_if(steps, effect.linear);
  }
}

// Each round goes back through one more iteration, and only so many are run.
AddressTracer::Carry AddressTracer::find_sources(std::uint64_t followed) {
  const std::span effects = effects_;
  std::uint64_t needed = 0;
  std::uint64_t irregular = 0;
  for (int round = 0; round < traced_iterations; ++round) {
    const std::uint64_t at_end = needed;
    std::uint64_t written = 0;
    for (std::size_t i = effects.size(); i-- > 0;) {
      Effect& effect = effects[i];
      effect.is_source = (effect.writes & needed) != 0;
      effect.is_linear = (effect.writes & needed & ~effect.linear) == 0;
      effect.gives_result = (effect.results & needed) != 0;
      irregular |= effect.writes & needed & ~effect.steps;
      const std::uint64_t inputs = only_if(effect.is_source, effect.address_reads) |
                                   only_if(effect.gives_result, effect.reads);
      // Only an integer register is sure to be replaced.
      needed = (needed & ~(effect.writes & UINT32_MAX)) | (inputs & followed) | effect.addresses;
      written |= effect.writes;
    }
    needed = (needed | at_end) & written;
    if (needed == at_end) break;
  }
  return needed == 0 ? Carry::none : irregular == 0 ? Carry::constant_steps : Carry::any;
}

std::int64_t AddressTracer::locate(const MemoryAccess& access) const {
  // Centred, so that small negative addresses do not wrap.
  const std::uint64_t centred = interpreter_.address_of(access).bits + (address_mask + 1) / 2;
  return static_cast<std::int64_t>(centred & address_mask);
}

}  // namespace takt
