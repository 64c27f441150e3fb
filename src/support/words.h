#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

// The scanning that all kinds of assembly text share.
namespace takt::text {

using Words = std::initializer_list<std::string_view>;

constexpr bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_hex_digit(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F');
}
constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
// Of a symbol, number or mnemonic in any dialect. A backslash starts a macro's parameter.
constexpr bool is_word_char(char c) {
  return is_letter(c) || is_digit(c) || c == '_' || c == '.' || c == '$' || c == '@' || c == '?' ||
         c == '\\' || !is_ascii(c);
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
// The first characters mostly differ, and comparing them needs no call.
inline bool has_prefix(std::string_view text, std::string_view prefix) {
  return prefix.empty() || (text.starts_with(prefix.front()) && text.starts_with(prefix));
}
inline bool is_one_of(std::string_view word, Words words) {
  return std::ranges::any_of(words, [&](std::string_view one) {
    return one.size() == word.size() && has_prefix(word, one);
  });
}
inline bool starts_with_any(std::string_view text, Words prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view one) { return has_prefix(text, one); });
}
inline bool contains_any(std::string_view text, Words parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

// Removes from `text`, and gives, its longest prefix of characters that satisfy `is_wanted`.
template <typename Predicate>
std::string_view take_while(std::string_view& text, Predicate is_wanted) {
  std::size_t length = 0;
  while (length < text.size() && is_wanted(text[length])) ++length;
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(length);
  return taken;
}

inline bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!has_prefix(text, prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// These remove the blanks on both sides too. A word has word characters; a field has no blank.
std::string_view take_word(std::string_view& text);
std::string_view take_field(std::string_view& text);
// What lies between the quotes, with its escapes as they are.
std::optional<std::string_view> take_quoted(std::string_view& text);

// Parts the lines that the preprocessor makes of one line of the user's.
inline constexpr char inner_line_end = '\x1e';

// A line may end in that, LF, CRLF or CR.
std::string_view take_line(std::string_view& text);

// The whole of `text`, with or without "0x".
std::optional<std::uint64_t> parse_address(std::string_view text);

}  // namespace takt::text
