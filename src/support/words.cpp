#include "support/words.h"

#include <bit>
#include <charconv>
#include <cstring>

namespace takt::text {
namespace {

template <typename Predicate>
std::string_view take_between_blanks(std::string_view& text, Predicate is_wanted) {
  take_while(text, is_blank);
  const std::string_view taken = take_while(text, is_wanted);
  take_while(text, is_blank);
  return taken;
}

std::size_t line_length(std::string_view text) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  constexpr std::uint64_t tops = 0x80 * ones;
  static_assert(std::endian::native == std::endian::little);
  std::size_t length = 0;
  for (std::uint64_t word = 0; length + sizeof word <= text.size(); length += sizeof word) {
    std::memcpy(&word, text.data() + length, sizeof word);
    // The lowest bit of this is in the first byte that is `c`.
    const auto matches = [&](std::uint64_t c) { return ((word ^ c * ones) - ones) & ~word & tops; };
    const std::uint64_t ends = matches('\n') | matches('\r') | matches(inner_line_end);
    if (ends != 0) return length + std::countr_zero(ends) / 8;
  }
  text.remove_prefix(length);
  const auto goes_on = [](char c) { return c != '\n' && c != '\r' && c != inner_line_end; };
  return length + take_while(text, goes_on).size();
}

}  // namespace

std::string_view take_word(std::string_view& text) {
  return take_between_blanks(text, is_word_char);
}

std::string_view take_field(std::string_view& text) {
  return take_between_blanks(text, [](char c) { return !is_blank(c); });
}

std::optional<std::string_view> take_quoted(std::string_view& text) {
  if (!text.starts_with('"')) return std::nullopt;
  for (std::size_t at = 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] != '"') continue;
    const std::string_view inside = text.substr(1, at - 1);
    text.remove_prefix(at + 1);
    take_while(text, is_blank);
    return inside;
  }
  return std::nullopt;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, line_length(text));
  text.remove_prefix(line.size());
  // A CRLF that was converted once more has two CRs.
  if (!take_prefix(text, "\r\r\n") && !take_prefix(text, "\r\n") && !text.empty()) {
    text.remove_prefix(1);
  }
  return line;
}

std::optional<std::uint64_t> parse_address(std::string_view text) {
  take_prefix(text, "0x");
  std::uint64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
  if (error != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace takt::text
