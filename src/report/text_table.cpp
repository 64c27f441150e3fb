#include "report/text_table.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "support/text.h"

namespace takt {
namespace {

// One long name must not push the rest of every other row off the screen.
constexpr std::size_t widest_padding = 56;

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

TextTable& TextTable::add(std::string_view text, Tint tint) {
  const std::size_t start = texts_.size();
  std::size_t width = text.size();
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) {
    texts_ += text;
  } else {
    texts_ += printable(text);
    std::replace(texts_.begin() + start, texts_.end(), '\t', ' ');
    width = text_width(std::string_view(texts_).substr(start));
  }
  cells_.push_back({static_cast<std::uint32_t>(texts_.size()),
                    static_cast<std::uint16_t>(std::min(width, widest_padding)), tint});
  return *this;
}

void TextTable::end_row() {
  row_start_ += columns_.size();
  cells_.resize(row_start_, {.end = static_cast<std::uint32_t>(texts_.size())});
}

std::string TextTable::text(Palette palette, std::string_view indent) const {
  const std::size_t count = columns_.size();
  std::vector<std::size_t> widths(count);
  for (std::size_t row = count; row < row_start_; row += count) {
    for (std::size_t column = 0; column < count; ++column) {
      widths[column] = std::max<std::size_t>(widths[column], cells_[row + column].width);
    }
  }
  for (std::size_t column = 0; column < count; ++column) {
    if (widths[column] != 0)
      widths[column] = std::max<std::size_t>(widths[column], cells_[column].width);
  }

  // A row starts as spaces, into which its cells are copied.
  const std::size_t padded = std::reduce(widths.begin(), widths.end(), indent.size() + 2 * count);
  std::string out;
  out.reserve(cells_.size() / count * (padded + 1) + texts_.size());
  const bool titled = cells_[count - 1].end != 0;
  for (std::size_t row = titled ? 0 : count; row < row_start_; row += count) {
    std::size_t at = out.append(indent).size();
    std::size_t start = row == 0 ? 0 : cells_[row - 1].end;
    out.append(padded + cells_[row + count - 1].end - start, ' ');
    for (std::size_t column = 0; column < count; start = cells_[row + column++].end) {
      if (widths[column] == 0) continue;
      const Cell& cell = cells_[row + column];
      const std::size_t padding = widths[column] - cell.width;
      const bool right = columns_[column].align == Align::right;
      const std::string_view text(&texts_[start], cell.end - start);
      at += right ? padding : 0;
      if (palette.enabled) {
        const std::string coloured = palette(cell.tint, text);
        out.insert(at, coloured);
        at += coloured.size();
      } else {
        at += text.copy(&out[at], text.size());
      }
      at += (right ? 0 : padding) + 2;
    }
    out.erase(out.find_last_not_of(' ') + 1);
    out += '\n';
  }
  return out;
}

}  // namespace takt
