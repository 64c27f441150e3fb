#include <bit>
#include <random>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

#include "mc/decoder.h"

namespace takt {
namespace {

// All that a decoding gives, as numbers.
std::vector<std::int64_t> all_facts(const Instruction& one) {
  std::vector<std::int64_t> facts(one.encoding.begin(), one.encoding.end());
  const auto add = [&](auto... values) {
    (facts.push_back(static_cast<std::int64_t>(values)), ...);
  };
  const auto add_register = [&](Register reg) { add(std::bit_cast<std::uint32_t>(reg)); };
  const auto add_address = [&](const Address& address) {
    add_register(address.base);
    add_register(address.index);
    add(address.scale, address.offset);
  };
  add(one.opcode, one.traits.bits(), one.operation, one.condition, one.immediate, one.address,
      one.length, one.prefix_length, one.target, one.printer_flags, one.elements.bytes);
  for (const Operand& operand : one.operands) add(operand.value);
  for (const Read& read : one.reads) add_register(read.reg);
  for (const Write& write : one.writes) add_register(write.reg);
  for (const MemoryAccess& access : one.accesses) add_address(access.address);
  for (const LinearResult& result : one.linear_results) {
    add_register(result.reg);
    add_address(result.value);
  }
  return facts;
}

// Holds a decoder that has seen much against young ones, which have no table yet.
class TwoDecoders {
 public:
  explicit TwoDecoders(Isa isa) : experienced_(isa), young_(isa) {}

  bool agree(ByteView bytes, std::uint64_t address) {
    constexpr int youth = 150;
    Instruction expected;
    Instruction found;
    const bool valid = young_.decode(bytes, address, expected);
    if (valid && ++decoded % youth == 0) young_ = mc::Decoder(young_.isa());
    return experienced_.decode(bytes, address, found) == valid &&
           (!valid || all_facts(found) == all_facts(expected));
  }

  int decoded = 0;

 private:
  mc::Decoder experienced_;
  mc::Decoder young_;
};

TEST(ShapeTable, AnyBytesDecodeAsTheyDoAfresh) {
  const Bytes openings = parse_hex("0f0f0f0f4848416667f0f2f3c4c562838180c1c76bb8e8");
  const Bytes edges = parse_hex("0000ff7f80011f");
  for (const Isa isa : {Isa::x86_64, Isa::x86_32}) {
    std::mt19937_64 random(1);
    const auto byte_of = [&](const Bytes& likely) {
      return random() % 2 == 0 ? likely[random() % likely.size()] : random() % 256;
    };
    TwoDecoders decoders(isa);
    for (int shape = 0; shape < 3600; ++shape) {
      Bytes code(16);
      for (std::size_t i = 0; i < code.size(); ++i) code[i] = byte_of(i < 2 ? openings : edges);
      for (int variant = 0; variant < 8; ++variant) {
        for (std::size_t i = 2 + random() % 4; i < code.size(); ++i) code[i] = byte_of(edges);
        const ByteView bytes = ByteView(code).first(variant == 7 ? 1 + random() % 8 : 16);
        ASSERT_TRUE(decoders.agree(bytes, 4 * (random() % 1'000'000))) << to_hex(bytes);
      }
    }
    EXPECT_GT(decoders.decoded, 5000);
  }
}

TEST(ShapeTable, EachOpcodeDecodesAsItDoesAfreshWithOtherRegisters) {
  // Each opening, with the bits of it that belong to registers.
  const std::vector<std::pair<std::string_view, std::string_view>> openings{
      {"", ""},
      {"40", "07"},
      {"48", "07"},
      {"66", "00"},
      {"0f", "00"},
      {"480f", "0700"},
      {"f30f", "0000"},
      {"66400f", "000700"},
      {"c5f9", "00f8"},
      {"660f38", "000000"},
      {"c4e278", "00e078"},
      {"c4e27d", "00e078"},
      {"660f3a", "000000"},
      {"c4e379", "00e078"},
      {"c4e37b", "00e000"},
      {"62f17c48", "00f00000"}};
  const Bytes edges = parse_hex("0000ff7f80011f");
  for (const Isa isa : {Isa::x86_64, Isa::x86_32}) {
    std::mt19937_64 random(1);
    TwoDecoders decoders(isa);
    for (const auto& [opening, register_bits] : openings) {
      const Bytes free = parse_hex(register_bits);
      for (int round = 0; round < 256 * 24; ++round) {
        Bytes code = parse_hex(opening);
        for (std::size_t i = 0; i < free.size(); ++i)
          code[i] ^= random() % 2 == 0 ? 0 : random() & free[i];
        code.push_back(round / 24);
        const std::uint8_t modrm = random() | (random() % 2 == 0 ? 0xc0 : 0);
        const bool names_one_register = random() % 3 == 0;
        code.push_back(names_one_register ? (modrm & 0xf8) | (modrm >> 3 & 7) : modrm);
        code.push_back(random());
        while (code.size() < 16) code.push_back(edges[random() % edges.size()]);
        ASSERT_TRUE(decoders.agree(code, random() % 1'000'000)) << to_hex(code);
      }
    }
    EXPECT_GT(decoders.decoded, 30'000);
  }
}

}  // namespace
}  // namespace takt
