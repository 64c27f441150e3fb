#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace takt {

enum class Tint : std::uint8_t { plain, strong, faint, bad, good, caution };

// Colours text for a terminal, or leaves it as it is.
struct Palette {
  bool enabled = false;

  std::string operator()(Tint tint, std::string_view text) const;
};

// The columns that UTF-8 text takes.
std::size_t text_width(std::string_view text);

// Rows of cells, laid out in columns. Cells may hold the user's text: it is made printable here.
class TextTable {
 public:
  enum class Align : std::uint8_t { left, right };
  struct Column {
    std::string title;
    Align align = Align::left;
  };

  explicit TextTable(std::vector<Column> columns);

  void reserve(std::size_t rows);

  // Fills the rows from left to right; end_row() leaves the rest of a row empty.
  TextTable& add(std::string_view text, Tint tint = Tint::plain);
  // Adds the cells of an earlier row again, from the present column up to `end_column`. Row 0
  // is the titles.
  TextTable& repeat(std::size_t row, std::size_t end_column);
  void end_row();

  // Leaves out each column whose cells are all empty, and the titles if there are none.
  std::string text(Palette palette = {}, std::string_view indent = "  ") const;

  // A long table can be made in parts, each with the widths that suit all.
  using Widths = std::vector<std::size_t>;
  Widths widths() const;
  std::size_t most_bytes(const Widths& widths) const;  // Without colours.
  void append_to(std::string& out, const Widths& widths, bool with_titles, Palette palette,
                 std::string_view indent = "  ") const;

 private:
  struct Cell {
    std::uint32_t end = 0;  // In texts_.
    std::uint16_t width = 0;
    Tint tint = Tint::plain;
  };

  std::vector<Column> columns_;
  std::string texts_;
  std::vector<Cell> cells_;  // Row by row, the titles first.
  std::size_t row_start_ = 0;
};

}  // namespace takt
