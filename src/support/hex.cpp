#include "support/hex.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "support/error.h"

namespace takt {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";
constexpr int not_a_digit = -1;

constexpr auto digit_values = [] {
  std::array<std::int8_t, 256> values{};
  values.fill(not_a_digit);
  for (std::int8_t digit = 0; digit < 16; ++digit) {
    values[hex_digits[digit]] = digit;
    values["0123456789ABCDEF"[digit]] = digit;
  }
  return values;
}();

int digit_value(char c) { return digit_values[static_cast<unsigned char>(c)]; }

bool separates_bytes(char c) {
  return std::string_view(" \t\r\n,").find(c) != std::string_view::npos;
}

using Digits [[gnu::vector_size(16)]] = std::uint8_t;
using DigitPairs [[gnu::vector_size(16)]] = std::uint16_t;
using HalfOfDigits [[gnu::vector_size(8)]] = std::uint8_t;

// Most hex is nothing but digits in lower case, which are taken sixteen at a time.
bool parse_plain(std::string_view text, Bytes& bytes) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::size_t half = sizeof(Digits) / 2;
  if (text.size() < half || text.size() % 2 != 0) return false;
  bytes.resize(text.size() / 2);
  std::uint8_t* const first = bytes.data();
  const std::size_t last = text.size() - half;
  Digits wrong{};
  for (std::size_t next = 0; next < text.size(); next += sizeof(Digits)) {
    const std::array starts{std::min(next, last), std::min(next + half, last)};
    using Words [[gnu::vector_size(16)]] = std::uint64_t;
    std::array<std::uint64_t, 2> words;
    std::memcpy(words.data(), &text[starts[0]], half);
    std::memcpy(&words[1], &text[starts[1]], half);
    const auto digits = std::bit_cast<Digits>(Words{words[0], words[1]});
    const Digits letters = std::bit_cast<Digits>(digits - 'a' < 6);
    wrong |= ~(letters | std::bit_cast<Digits>(digits - '0' < 10));
    const auto pairs = std::bit_cast<DigitPairs>((digits & 0xf) + (letters & 9));
    const auto packed = std::bit_cast<std::array<std::uint32_t, 2>>(
        __builtin_convertvector(pairs << 4 | pairs >> 8, HalfOfDigits));
    std::memcpy(first + starts[0] / 2, packed.data(), sizeof packed[0]);
    std::memcpy(first + starts[1] / 2, &packed[1], sizeof packed[1]);
  }
  return std::bit_cast<std::array<std::uint64_t, 2>>(wrong) == std::array<std::uint64_t, 2>{};
}

}  // namespace

void parse_hex(std::string_view text, Bytes& bytes) {
  if (parse_plain(text, bytes)) return;
  bytes.clear();
  for (std::size_t i = 0; i < text.size();) {
    const char first = text[i];
    const char second = i + 1 < text.size() ? text[i + 1] : ' ';
    const int high = digit_value(first);
    const int low = digit_value(second);
    if (high != not_a_digit && low != not_a_digit) {
      bytes.push_back(static_cast<std::uint8_t>(high * 16 + low));
      i += 2;
    } else if ((first == '0' || first == '\\') && (second == 'x' || second == 'X')) {
      i += 2;
    } else if (separates_bytes(first)) {
      ++i;
    } else if (high != not_a_digit && separates_bytes(second)) {
      fail("the hex has half a byte at character {}: each byte takes two digits", i + 1);
    } else {
      const std::size_t bad = high == not_a_digit ? i : i + 1;
      fail("'{}' at character {} is not a hex digit", text[bad], bad + 1);
    }
  }
}

Bytes parse_hex(std::string_view text) {
  Bytes bytes;
  parse_hex(text, bytes);
  return bytes;
}

std::string to_hex(ByteView bytes) {
  std::string text;
  text.reserve(2 * bytes.size());
  for (const std::uint8_t byte : bytes) {
    text += hex_digits[byte / 16];
    text += hex_digits[byte % 16];
  }
  return text;
}

}  // namespace takt
