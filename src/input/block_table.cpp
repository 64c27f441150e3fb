#include "input/block_table.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "support/error.h"
#include "support/text.h"

namespace takt {
namespace {

constexpr std::string_view csv_separators = "\t;|,";  // A comma may also be a decimal mark.

// "Cycles (per iteration)" is the column "cycles", and so is "# cycles".
std::string column_name(std::string_view heading) {
  if (heading.starts_with('#')) heading.remove_prefix(1);
  return to_lower(trim(heading.substr(0, heading.find_first_of("(["))));
}

// Less what people add to keep a spreadsheet from making a number of it: ="0123" or '0123.
std::string_view without_text_guard(std::string_view cell) {
  if (cell.starts_with('\'')) return cell.substr(1);
  const bool guarded = cell.size() > 2 && cell.starts_with("=\"") && cell.ends_with('"');
  return guarded ? cell.substr(2, cell.size() - 3) : cell;
}

// A comment, or Excel's "sep=;". A spreadsheet's "#N/A" or "#VALUE!" is a bad row, and no comment.
bool is_remark(std::string_view text) {
  if (text.starts_with("sep=")) return true;
  return text.starts_with('#') &&
         (text.find(' ') != std::string_view::npos || to_upper(text) != text || text.size() == 1);
}

bool is_c_byte(std::string_view cell) {
  return cell.size() == 4 && (cell.starts_with("0x") || cell.starts_with("0X"));
}

bool is_all_digits(std::string_view cell) {
  return !cell.empty() && cell.find_first_not_of("0123456789") == std::string_view::npos;
}

bool looks_like_hex(std::string_view cell) {
  return cell.size() >= 2 &&
         cell.find_first_not_of("0123456789abcdefABCDEFxX\\, ") == std::string_view::npos;
}

}  // namespace

BlockTable::BlockTable(const std::string& path, Columns needed) : csv_(path), needed_(needed) {
  find_layout();
  if (needed_ == Columns::measured && cycles_column_ == absent) {
    fail("{} has no 'cycles' column", name());
  }
}

// The header is the first row that names the column of code, and what precedes it is a title.
// Without one, the first row must be data.
void BlockTable::find_layout() {
  constexpr int most_title_lines = 50;
  std::optional<std::string> first_row;
  bool starts_with_data = false;
  int lines = 0;
  // A program that sends rows one by one awaits the answer to the first.
  while (lines < most_title_lines && (!starts_with_data || csv_.has_arrived()) && csv_.next(',')) {
    if (lines == 0 && trim(csv_.text()).empty()) continue;
    ++lines;
    if (try_header()) return csv_.settle(false);
    const std::size_t start = csv_.text().find_first_not_of(" \t;|,");
    if (first_row || start == absent || is_remark(csv_.text().substr(start))) continue;
    first_row = csv_.text();
    starts_with_data = try_headerless();
  }
  if (starts_with_data) return csv_.settle(true);
  if (!first_row) fail("{} is empty", name());
  if (first_row->find('\0') != absent) fail("{} is not a text file: save it as CSV", name());
  fail("{} has no 'hex' column, and its first row is not hex either: {}", name(),
       first_row->substr(0, 80));
}

bool BlockTable::try_header() {
  for (const char separator : csv_separators) {
    csv_.reread(separator);
    std::vector<std::string> names;
    for (const std::string_view cell : csv_.cells()) names.push_back(column_name(cell));
    const auto column = [&](std::string_view wanted) -> std::size_t {
      const auto found = std::ranges::find(names, wanted);
      return found == names.end() ? absent : found - names.begin();
    };
    const bool has_files = column("hex") == absent && needed_ == Columns::measured &&
                           column("file") != absent && column("cycles") != absent;
    const std::size_t code = column(has_files ? "file" : "hex");
    // In "hex (a);cycles", only the right separator leaves the heading a cell of its own.
    if (code == absent || csv_.cell(code).find_first_of(csv_separators) != absent) continue;
    for (const char* const name : {"hex", "cycles"}) {
      if (std::ranges::count(names, name) > 1) fail("{} has two '{}' columns", this->name(), name);
    }
    separator_ = names.size() == 1 ? ',' : separator;
    names_files_ = has_files;
    code_column_ = code;
    code_heading_ = csv_.cell(code);
    cycles_column_ = column("cycles");
    cpu_column_ = column("cpu");
    width_ = names.size();
    return true;
  }
  return false;
}

bool BlockTable::try_headerless() {
  for (const char separator : csv_separators) {
    csv_.reread(separator);
    if (csv_.cells().size() == 1 && separator != csv_separators.back()) continue;
    if (!looks_like_hex(without_text_guard(csv_.cell(0))) && !parse_number(csv_.cell(0)) &&
        !parse_number(csv_.cell(1))) {
      continue;
    }
    separator_ = separator;
    code_column_ = 0;
    cycles_column_ = csv_.width() > 1 ? 1 : absent;
    // In "90,1,5" the last cell may be decimals, so it must not pass for another column.
    width_ = separator == ',' && is_all_digits(csv_.cell(2)) ? 2 : csv_.cells().size();
    return true;
  }
  return false;
}

bool BlockTable::skip_to_row(bool wait) {
  while ((wait || csv_.has_arrived()) && csv_.next(separator_)) {
    const bool repeats_header = !code_heading_.empty() && csv_.cell(code_column_) == code_heading_;
    if (csv_.width() > 0 && !repeats_header && !is_remark(csv_.cell(0))) return true;
  }
  return false;
}

void BlockTable::take_row(BlockRow& row) {
  row.line = csv_.line();
  row.error.clear();
  row.code = without_text_guard(csv_.cell(code_column_));
  // Unquoted, "0x48, 0x01, 0xc8" spills over several cells.
  std::size_t spill = 0;
  while (is_c_byte(csv_.cell(code_column_ + spill)) &&
         is_c_byte(csv_.cell(code_column_ + spill + 1))) {
    row.code += csv_.cell(code_column_ + ++spill);
  }
  if (needed_ == Columns::measured) {
    const auto cell = [&](std::size_t column) {
      return csv_.cell(column > code_column_ && column != absent ? column + spill : column);
    };
    row.cpu = cell(cpu_column_);
    read_cycles(cell(cycles_column_), row);
    if (csv_.width() > width_ + spill) {
      row.error = "the row has more cells than the table has columns: quote any decimal commas";
    }
  }
}

void BlockTable::read_cycles(std::string_view cell, BlockRow& row) {
  std::string number(cell);
  has_decimal_points_ |= number.find('.') != absent && number.find(',') == absent;
  if (!has_decimal_points_) std::ranges::replace(number, ',', '.');
  row.cycles = parse_number(number).value_or(0);
  if (row.cycles > 0) return;
  row.error = cell.empty()
                  ? "the row has no cycles"
                  : fmt::format("the cycles must be a plain number above 0, not '{}'", cell);
}

[[gnu::flatten]] bool BlockTable::next_group(std::vector<BlockRow>& rows, std::size_t most) {
  constexpr std::size_t most_bytes = std::size_t{1} << 16;
  constexpr std::size_t largest_kept = 1024;
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < most && bytes < most_bytes && skip_to_row(count == 0);) {
    if (count == rows.size()) rows.emplace_back();
    BlockRow& row = rows[count++];
    bytes += csv_.text().size();
    take_row(row);
    // Otherwise each reused row would in time grow to the size of the largest.
    if (row.code.capacity() > largest_kept) row.code.shrink_to_fit();
  }
  rows.resize(count);
  return count > 0;
}

void parse_row_hex(const BlockRow& row, Bytes& bytes) {
  try {
    parse_hex(row.code, bytes);
  } catch (const Error&) {
    bytes.clear();
    std::string number = row.code;
    std::ranges::replace(number, ',', '.');
    if (!parse_number(number) || (number.find_first_of(".+") == std::string::npos)) throw;
    fail("a spreadsheet has turned this hex into a number: import the column as text");
  }
  if (!row.error.empty()) throw Error(row.error);
  if (bytes.empty()) fail("the row has no hex");
}

void append_row_hex(std::string& out, const BlockRow& row, ByteView bytes) {
  if (bytes.empty()) return append_csv_text(out, row.code);
  std::uint64_t digits = 0;
  if (row.code.size() != 2 * bytes.size() || row.code.size() < sizeof digits) {
    out += to_hex(bytes);
    return;
  }
  const std::size_t start = out.size();
  out += row.code;
  constexpr std::uint64_t lower_case_bits =
      0x2020202020202020;  // Decimal digits have them already.
  char* const last = &out[out.size() - sizeof digits];
  for (std::size_t next = 0; next < row.code.size(); next += sizeof digits) {
    char* const piece = std::min(&out[start + next], last);
    std::memcpy(&digits, row.code.data() + (piece - &out[start]), sizeof digits);
    digits |= lower_case_bits;
    std::memcpy(piece, &digits, sizeof digits);
  }
}

}  // namespace takt
