#include "report/text_table.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "support/text.h"

namespace takt {
namespace {

// One long name must not push the rest of every other row off the screen.
constexpr std::size_t widest_padding = 56;
constexpr std::size_t longest_escapes = 16;  // Around one cell.

std::string_view escape_sequence(Tint tint) {
  switch (tint) {
    case Tint::plain: break;
    case Tint::strong: return "\x1b[1m";
    case Tint::faint: return "\x1b[2m";
    case Tint::bad: return "\x1b[1;31m";
    case Tint::good: return "\x1b[32m";
    case Tint::caution: return "\x1b[33m";
  }
  return {};
}

}  // namespace

std::string Palette::operator()(Tint tint, std::string_view text) const {
  if (!enabled || tint == Tint::plain || text.empty()) return std::string(text);
  return std::string(escape_sequence(tint)).append(text).append("\x1b[0m");
}

std::size_t text_width(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

TextTable::TextTable(std::vector<Column> columns) : columns_(std::move(columns)) {
  for (const Column& column : columns_) add(column.title, Tint::faint);
  end_row();
}

void TextTable::reserve(std::size_t rows) {
  constexpr std::size_t usual_cell = 8;
  cells_.reserve(cells_.size() + rows * columns_.size());
  texts_.reserve(cells_.capacity() * usual_cell);
}

TextTable& TextTable::add(std::string_view text, Tint tint) {
  const std::size_t start = texts_.size();
  std::size_t width = text.size();
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) {
    if (!text.empty()) texts_ += text;
  } else {
    texts_ += printable(text);
    std::replace(texts_.begin() + start, texts_.end(), '\t', ' ');
    width = text_width(std::string_view(texts_).substr(start));
  }
  cells_.push_back({static_cast<std::uint32_t>(texts_.size()),
                    static_cast<std::uint16_t>(std::min(width, widest_padding)), tint});
  return *this;
}

TextTable& TextTable::repeat(std::size_t row, std::size_t end_column) {
  const std::size_t first = row * columns_.size() + (cells_.size() - row_start_);
  const std::size_t end = row * columns_.size() + end_column;
  const std::uint32_t start = cells_[first - 1].end;
  const auto shift = static_cast<std::uint32_t>(texts_.size() - start);
  texts_.append(texts_, start, cells_[end - 1].end - start);
  for (std::size_t index = first; index < end; ++index) {
    cells_.push_back({cells_[index].end + shift, cells_[index].width, cells_[index].tint});
  }
  return *this;
}

void TextTable::end_row() {
  row_start_ += columns_.size();
  cells_.resize(row_start_, {.end = static_cast<std::uint32_t>(texts_.size())});
}

TextTable::Widths TextTable::widths() const {
  const std::size_t count = columns_.size();
  Widths widths(count);
  for (std::size_t row = count; row < row_start_; row += count) {
    for (std::size_t column = 0; column < count; ++column) {
      widths[column] = std::max<std::size_t>(widths[column], cells_[row + column].width);
    }
  }
  for (std::size_t column = 0; column < count; ++column) {
    if (widths[column] != 0)
      widths[column] = std::max<std::size_t>(widths[column], cells_[column].width);
  }
  return widths;
}

std::size_t TextTable::most_bytes(const Widths& widths) const {
  const std::size_t rows = cells_.size() / columns_.size();
  return rows * std::reduce(widths.begin(), widths.end(), 2 * widths.size() + 3) + texts_.size();
}

std::string TextTable::text(Palette palette, std::string_view indent) const {
  std::string out;
  append_to(out, widths(), true, palette, indent);
  return out;
}

void TextTable::append_to(std::string& out, const Widths& widths, bool with_titles, Palette palette,
                          std::string_view indent) const {
  const std::size_t count = columns_.size();
  const std::size_t padded = std::reduce(widths.begin(), widths.end(), indent.size() + 2 * count);
  const std::size_t escapes = palette.enabled ? count * longest_escapes : 0;
  out.reserve(out.size() + most_bytes(widths));
  // A row starts as spaces, into which its cells are copied.
  std::string line;
  const bool titled = with_titles && cells_[count - 1].end != 0;
  for (std::size_t row = titled ? 0 : count; row < row_start_; row += count) {
    const Cell* const cells = &cells_[row];
    const char* const texts = texts_.data();
    std::size_t start = row == 0 ? 0 : cells[-1].end;
    line.assign(padded + escapes + cells[count - 1].end - start + 1, ' ');
    char* at = std::ranges::copy(indent, line.data()).out;
    char* end = at;
    for (std::size_t column = 0; column < count; start = cells[column++].end) {
      if (widths[column] == 0) continue;
      const Cell cell = cells[column];
      const std::size_t padding = widths[column] - cell.width;
      const bool right = columns_[column].align == Align::right;
      at += right ? padding : 0;
      if (const std::string_view text(texts + start, cell.end - start); !text.empty()) {
        end = at = palette.enabled ? std::ranges::copy(palette(cell.tint, text), at).out
                                   : std::ranges::copy(text, at).out;
      }
      at += (right ? 0 : padding) + 2;
    }
    while (end != line.data() && end[-1] == ' ') --end;
    *end++ = '\n';
    out.append(line.data(), end - line.data());
  }
}

}  // namespace takt
