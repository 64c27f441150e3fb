#include "flow/address_origins.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

namespace takt {
namespace {

constexpr int whole_word = 64;
constexpr int widest_table_index = 24;

struct Provenance {
  std::uint64_t loads = 0;         // A bit for each moving load that it rests on, modulo 64.
  std::uint8_t bits = whole_word;  // It has at most 2^bits values.
  bool varies = false;
  bool scattered = false;

  bool operator==(const Provenance&) const = default;
  void add(const Provenance& other) {
    loads |= other.loads;
    varies |= other.varies;
    scattered |= other.scattered;
  }
};

bool adds_to_itself(const Instruction& instruction, const Write& write) {
  if (write.role == Write::Role::address) return true;
  const Operation operation = instruction.operation;
  if (operation != Operation::add && operation != Operation::subtract &&
      operation != Operation::address) {
    return false;
  }
  const auto is_itself = [&](const Read& read) {
    return read.role == Read::Role::data && read.reg.id() == write.reg.id();
  };
  return std::ranges::count_if(instruction.reads, is_itself) == 1;
}

class OriginFinder {
 public:
  OriginFinder(const Block& block, std::span<const TracedAccess> trace)
      : block_(block), trace_(trace), origins_(trace.size()) {
    for (const Instruction& instruction : block.instructions) {
      for (const Write& write : instruction.writes) {
        const int id = write.reg.id();
        overwritten_[id] |= !adds_to_itself(instruction, write);
        // What is carried round the loop and is no cursor jumps about, as in a search.
        registers_[id] = {.varies = true, .scattered = overwritten_[id]};
      }
    }
  }

  std::vector<AddressOrigin> find() && {
    // The second round sees what is carried round the loop, and the third what is carried twice.
    for (int round = 0; round < 3; ++round) {
      const auto before = registers_;
      std::size_t next = 0;
      for (const Instruction& instruction : block_.instructions) {
        execute(instruction, next);
        next += instruction.accesses.size();
      }
      if (registers_ == before) break;
    }
    return std::move(origins_);
  }

 private:
  // Gives what a load from there would be.
  Provenance access(const Instruction& instruction, std::size_t index) {
    const TracedAccess& traced = trace_[index];
    const Address& address = traced.access->address;
    const Provenance& base = registers_[address.base.id()];
    const Provenance& offset = registers_[address.index.id()];
    Provenance value = base;
    value.add(offset);
    const std::uint64_t own = std::uint64_t{1} << index % whole_word;
    const bool gathers = instruction.has(Trait::gather);
    AddressOrigin& origin = origins_[index];
    origin = {.scattered = value.scattered || gathers, .chases = (value.loads & own) != 0};
    const auto reach = [](const Provenance& part) { return part.varies ? part.bits : 0; };
    if (!gathers && std::max(reach(base), reach(offset)) <= widest_table_index) {
      origin.extent = std::max(std::uint64_t{1} << reach(base),
                               (std::uint64_t{1} << reach(offset)) * std::abs(address.scale));
    }
    const bool moves = gathers || traced.stride() != 0;
    return {.loads = moves ? value.loads | own : 0,
            .bits = static_cast<std::uint8_t>(std::min(8 * traced.access->bytes, whole_word)),
            .varies = moves,
            .scattered = moves};
  }

  int bits_of(const Argument& argument, int loaded_bits) const {
    switch (argument.kind) {
      case Argument::Kind::constant:
        return std::bit_width(static_cast<std::uint64_t>(argument.value));
      case Argument::Kind::reg:
        return std::min<int>(registers_[argument.reg.id()].bits, 8 * argument.reg.bytes);
      case Argument::Kind::memory: return loaded_bits;
      case Argument::Kind::none: break;
    }
    return whole_word;
  }

  int result_bits(const Instruction& instruction, int loaded_bits) const {
    const Argument second = instruction.input(1);
    const int a = bits_of(instruction.input(0), loaded_bits);
    const int b = bits_of(second, loaded_bits);
    const int count = second.kind == Argument::Kind::constant ? second.value & 63 : -1;
    switch (instruction.operation) {
      case Operation::move:
      case Operation::extend: return a;
      case Operation::bit_and: return std::min(a, b);
      case Operation::bit_or:
      case Operation::bit_xor:
      case Operation::select: return std::max(a, b);
      case Operation::shift_right: return std::max(a - std::max(count, 0), 1);
      case Operation::shift_left: return count < 0 ? whole_word : a + count;
      case Operation::count_bits: return std::bit_width(unsigned{whole_word});
      case Operation::set_if: return 1;
      case Operation::add:
      case Operation::address: return sum_bits(instruction, loaded_bits);
      default: return whole_word;
    }
  }

  // A part that stays the same, such as a table's address, adds no values.
  int sum_bits(const Instruction& instruction, int loaded_bits) const {
    constexpr int largest_scale_bits = 3;
    int bits = instruction.has(Trait::load) ? loaded_bits : 0;
    for (const Read& read : instruction.reads) {
      const Provenance& part = registers_[read.reg.id()];
      if (read.role == Read::Role::data && part.varies) bits = std::max<int>(bits, part.bits + 1);
    }
    if (bits == 0) return whole_word;
    return bits +
           (instruction.traits.has_any({Trait::scaled, Trait::shifted}) ? largest_scale_bits : 0);
  }

  void execute(const Instruction& instruction, std::size_t first_access) {
    Provenance result;
    int loaded_bits = whole_word;
    for (std::size_t i = 0; i < instruction.accesses.size(); ++i) {
      const Provenance loaded = access(instruction, first_access + i);
      if (!instruction.accesses[i].loads) continue;
      result.add(loaded);
      loaded_bits = loaded.bits;
    }
    for (const Read& read : instruction.reads) {
      if (read.role != Read::Role::address && !instruction.has(Trait::zero_idiom)) {
        result.add(registers_[read.reg.id()]);
      }
    }
    const Operation operation = instruction.operation;
    result.scattered |=
        result.varies && (operation == Operation::bit_xor || operation == Operation::rotate ||
                          operation == Operation::multiply || operation == Operation::multiply_add);
    const int bits = result_bits(instruction, loaded_bits);
    for (const Write& write : instruction.writes) {
      // A cursor only creeps on, whatever decides how far.
      if (!overwritten_[write.reg.id()] || write.role == Write::Role::address) continue;
      result.bits = static_cast<std::uint8_t>(std::min({bits, whole_word, 8 * write.reg.bytes}));
      registers_[write.reg.id()] = result;
    }
  }

  const Block& block_;
  std::span<const TracedAccess> trace_;
  std::vector<AddressOrigin> origins_;
  std::array<Provenance, Register::id_count> registers_{};
  std::array<bool, Register::id_count> overwritten_{};
};

}  // namespace

std::vector<AddressOrigin> address_origins(const Block& block,
                                           std::span<const TracedAccess> trace) {
  return OriginFinder(block, trace).find();
}

}  // namespace takt
