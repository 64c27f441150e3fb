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

// Most hex is nothing but digits in lower case, which are taken eight at a time.
bool parse_plain(std::string_view text, Bytes& bytes) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t ones = 0x0101010101010101;
  if (text.size() < 8 || text.size() % 2 != 0) return false;
  bytes.resize(text.size() / 2);
  std::uint8_t* const first = bytes.data();
  std::uint64_t wrong = 0;
  for (std::size_t next = 0; next < text.size(); next += 8) {
    const std::size_t start = std::min(next, text.size() - 8);
    std::uint64_t digits = 0;
    std::memcpy(&digits, &text[start], sizeof digits);
    std::uint64_t values = (digits & 0xf * ones) + 9 * (digits >> 6 & ones);
    const std::uint64_t letters = (values + 6 * ones) >> 4 & ones;
    const std::uint64_t spelled = values + '0' * ones + ('a' - '0' - 10) * letters;
    wrong |= (spelled ^ digits) | (values & 0xf0 * ones);
    values = (values << 4 | values >> 8) & 0x00ff00ff00ff00ff;
    values = (values | values >> 8) & 0x0000ffff0000ffff;
    const auto packed = static_cast<std::uint32_t>(values | values >> 16);
    std::memcpy(first + start / 2, &packed, sizeof packed);
  }
  return wrong == 0;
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
