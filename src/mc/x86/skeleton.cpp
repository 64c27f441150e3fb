// Each part of a head has an entry in a table, with its fields in the lower half and its part of
// the shape in the upper. Joining those needs no branch, which would often be mispredicted.

#include "mc/x86/skeleton.h"

#include <array>
#include <bit>
#include <string_view>

#include <llvm/Support/Endian.h>
#include <llvm/Support/MathExtras.h>

namespace takt::mc::x86 {
namespace {

using Part = std::uint64_t;

constexpr Part in_field(Skeleton::Field field, Part number) { return number << 8 * field; }
// Such a field equals no other.
constexpr Part as_no_operand(Skeleton::Field field, Part number = 0) {
  return in_field(field, (field + 1) << 4 | number);
}

// The bits at which the rest start.
enum ShapeBit : std::uint8_t {
  opcode_bit = 32,  // Then the map.
  rex_bit = 42,     // Then W.
  mod_bit = 44,
  group_bit = 46,
  no_base_bit = 49,
  stack_base_bit = 50,
  scale_bit = 51,
  sib_table_bit = 56,
};

// The tables of the byte after an opcode, or of the opcode itself, and then of the byte after that.
enum Table : std::uint8_t {
  no_sib,
  sib,
  bare_sib,  // With no displacement of ModRM's.
  no_operands,
  register_in_opcode,
  registers,
  group,
  table_count,  // Or more: the byte is no opcode.
  legacy_prefix,
  escape,
};

constexpr Part modrm_part(Part byte) {
  const Part mod = byte >> 6;
  const Part rm = byte & 7;
  const Part no_index = as_no_operand(Skeleton::index, 4);
  if (mod != 3 && rm == 4) return mod << mod_bit | Part{mod == 0 ? bare_sib : sib} << sib_table_bit;
  if (mod == 0 && rm == 5) {
    return Part{1} << no_base_bit | no_index | as_no_operand(Skeleton::rm);
  }
  return mod << mod_bit | no_index |
         (mod == 3 ? in_field(Skeleton::rm, rm) : as_no_operand(Skeleton::rm, rm));
}

constexpr Part sib_part(Part byte, bool is_bare) {
  const Part base = byte & 7;
  const bool has_base = !is_bare || base != 5;
  // LLVM names a missing index, unless the base is one that needs a SIB byte.
  return byte >> 6 << scale_bit | Part{base == 4} << stack_base_bit |
         Part{!has_base} << no_base_bit | as_no_operand(Skeleton::index, byte >> 3 & 7) |
         as_no_operand(Skeleton::rm, base);
}

constexpr auto parts = [] {
  std::array<std::array<Part, 256>, table_count> tables{};
  constexpr Part no_reg = as_no_operand(Skeleton::reg);
  for (Part byte = 0; byte < 256; ++byte) {
    tables[sib][byte] = sib_part(byte, false);
    tables[bare_sib][byte] = sib_part(byte, true);
    tables[no_operands][byte] = no_reg | modrm_part(0xc4);  // REX.B tells xchg from nop.
    tables[register_in_opcode][byte] = no_reg | modrm_part(0xc0 | byte);
    tables[registers][byte] = in_field(Skeleton::reg, byte >> 3 & 7) | modrm_part(byte);
    tables[group][byte] = no_reg | (byte >> 3 & 7) << group_bit | modrm_part(byte);
  }
  return tables;
}();

// Of the bits R, X and B.
constexpr Part extensions_of(Part bits) {
  return in_field(Skeleton::reg, (bits & 4) << 1) | in_field(Skeleton::index, (bits & 2) << 2) |
         in_field(Skeleton::rm, (bits & 1) << 3);
}

// By whether it is long mode.
constexpr auto rex_parts = [] {
  std::array<std::array<Part, 256>, 2> tables{};
  for (Part byte = 0x40; byte < 0x50; ++byte) {
    tables[1][byte] = extensions_of(byte) | (1 | (byte & 8) >> 2) << rex_bit;
  }
  return tables;
}();

// From the opcode maps of Intel's manual, volume 2, appendix A. With r, a ModRM byte follows that
// names two operands, and with g one that chooses from a group. + has a register in its low bits.
// p is a prefix, and ^ leads to another map. - is left to LLVM: it has two immediates, or is odd.
constexpr std::string_view one_byte_map =
    "rrrr....rrrr...^rrrr....rrrr....rrrr..p.rrrr..p.rrrr..p.rrrr..p."
    "................++++++++++++++++..^rpppp.r.r...................."
    "ggggrrrrrrrrgrgg..........-.....................++++++++++++++++"
    "gg-.^^gg-.-.....gggg.-..gggggggg..........-.....p.pp..gg......gg";
constexpr std::string_view two_byte_map =
    "ggrr-.....-.-g.-rrrrrrrrgggggggg--------rrrrrrrr......-.^-^-----"
    "rrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrgggrrr.-rrrrrrr"
    "................gggggggggggggggg...rrr--...rrrgrrrrrrrrrr-grrrrr"
    "rrrrrrrg++++++++rrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrr-";
static_assert(one_byte_map.size() == 256 && two_byte_map.size() == 256);

constexpr Table table_of(std::size_t map, std::size_t opcode) {
  if (map == 2) return opcode == 0x49 || opcode == 0xd8 || opcode == 0xf3 ? group : registers;
  // The last byte of vpermil2ps and vpermil2pd holds both a register and an immediate.
  if (map == 3) return opcode == 0x48 || opcode == 0x49 ? table_count : registers;
  switch ((map == 0 ? one_byte_map : two_byte_map)[opcode]) {
    case '.': return no_operands;
    case '+': return register_in_opcode;
    case 'r': return registers;
    case 'g': return group;
    case 'p': return legacy_prefix;
    case '^': return escape;
    default: return table_count;
  }
}

struct OpcodeEntry {
  std::uint16_t shape = 0;  // From opcode_bit on.
  Table table = table_count;
  std::uint8_t has_modrm = 0;
};

constexpr auto opcode_maps = [] {
  std::array<std::array<OpcodeEntry, 256>, 4> maps{};
  for (std::size_t number = 0; number < 256 * maps.size(); ++number) {
    const Table table = table_of(number / 256, number % 256);
    const std::size_t shape = table == register_in_opcode ? number / 8 * 8 : number;
    maps[number / 256][number % 256] = {static_cast<std::uint16_t>(shape), table,
                                        table == registers || table == group};
  }
  return maps;
}();

// All up to the opcode.
struct Opening {
  const std::uint8_t* opcode = nullptr;
  const OpcodeEntry* entry = nullptr;
  Part part = 0;
  std::uint64_t prefixes = 0;
  std::uint8_t vector_escape = 0;
};

Opening plain_opening(const std::uint8_t* code, bool long_mode) {
  const Part rex = rex_parts[long_mode][*code];
  code += rex != 0;
  const std::size_t map = *code == 0x0f;
  code += map;
  return {code, &opcode_maps[map][*code], rex | as_no_operand(Skeleton::vvvv)};
}

// VEX holds its registers inverted. Outside long mode, the shape keeps those bits.
Opening vector_opening(const std::uint8_t* code, bool long_mode) {
  const std::size_t bytes = code[0] == 0xc5 ? 2 : code[0] == 0xc4 ? 3 : 4;
  const std::size_t map = bytes == 2 ? 1 : code[1] & (bytes == 3 ? 0x1f : 0x07);
  // There, these bytes are other instructions unless the next looks like a register ModRM.
  if (map == 0 || map >= opcode_maps.size() || (!long_mode && code[1] < 0xc0)) return {};
  Opening opening{code + bytes, &opcode_maps[map][code[bytes]], as_no_operand(Skeleton::vvvv),
                  llvm::support::endian::read32le(code) & llvm::maskTrailingOnes<Part>(8 * bytes),
                  code[0]};
  if (bytes == 4) return opening;
  opening.part = in_field(Skeleton::vvvv, ~code[bytes - 1] >> 3 & (long_mode ? 15 : 7));
  if (!long_mode) return opening;
  opening.part |= extensions_of(~code[1] >> 5 & (bytes == 2 ? 4 : 7));
  opening.prefixes &= bytes == 2 ? ~Part{0xf800} : ~Part{0x78e000};
  return opening;
}

// It has no entry if it is left to LLVM.
[[gnu::noinline]] Opening unusual_opening(const std::uint8_t* code, bool long_mode) {
  constexpr std::size_t most_prefixes = 7;
  constexpr std::uint8_t address_size = 0x67;  // Outside long mode, it changes what ModRM means.
  std::uint64_t prefixes = 0;
  std::size_t count = 0;
  for (; opcode_maps[0][*code].table == legacy_prefix; prefixes = prefixes << 8 | *code++) {
    if (++count > most_prefixes || (*code == address_size && !long_mode)) return {};
  }
  Opening opening = plain_opening(code, long_mode);
  if (opening.entry->table == escape && opening.entry->shape >= 256) {
    const std::size_t map = *opening.opcode++ == 0x38 ? 2 : 3;
    opening.entry = &opcode_maps[map][*opening.opcode];
  } else if (opening.entry->table == escape) {
    if (opening.opcode != code || count + 4 > most_prefixes) return {};
    opening = vector_opening(code, long_mode);
    prefixes <<= 32;
  }
  opening.prefixes |= prefixes;
  return opening.entry != nullptr && opening.entry->table < table_count ? opening : Opening();
}

// The top bit of each byte that is not 0. No byte may have it set.
std::uint32_t nonzero_bytes(std::uint32_t bytes) { return (bytes + 0x7f7f7f7f) & 0x80808080; }

// Which fields are equal, and which are 4, or for vvvv 0, in the top three bits of each byte.
std::uint32_t relations_of(std::uint32_t fields) {
  return nonzero_bytes(fields ^ std::rotl(fields, 8)) |
         nonzero_bytes(fields ^ std::rotl(fields, 16)) >> 1 |
         nonzero_bytes((fields & Skeleton::number_bits) ^ 0x040404) >> 2;
}

}  // namespace

Skeleton skeleton_of(const std::uint8_t* code, bool long_mode) {
  Opening opening = plain_opening(code, long_mode);
  if (opening.entry->table >= table_count) [[unlikely]] {
    const Opening other = unusual_opening(code, long_mode);
    if (other.entry == nullptr) return {};
    opening = {other.opcode, other.entry, other.part, other.prefixes, other.vector_escape};
  }
  const OpcodeEntry& entry = *opening.entry;
  const Part modrm = parts[entry.table][opening.opcode[entry.has_modrm]];
  const Part sib_table = modrm >> sib_table_bit;
  const Part all = opening.part | modrm | parts[sib_table][opening.opcode[2]];
  const auto fields = static_cast<std::uint32_t>(all);

  const Part mod = entry.has_modrm != 0 ? all >> mod_bit & 3 : 3;
  const bool is_far = mod == 2 || (mod == 0 && (all >> no_base_bit & 1) != 0);
  return {.shape = {opening.prefixes,
                    (all >> opcode_bit | entry.shape) << opcode_bit | relations_of(fields)},
          .fields = fields,
          .length = static_cast<std::uint8_t>(opening.opcode - code + 1 + entry.has_modrm +
                                              (sib_table != 0)),
          .displacement_bytes = static_cast<std::uint8_t>(is_far ? 4 : mod == 1),
          .vector_escape = opening.vector_escape,
          .has_rex = (all >> rex_bit & 1) != 0};
}

}  // namespace takt::mc::x86
