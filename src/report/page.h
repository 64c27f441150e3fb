#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "report/json_text.h"
#include "report/text_table.h"
#include "support/file.h"

// The one self-contained page of every command: a list, and the detail of the entry that is open.
// It holds its words and figures as JSON, which the script in page/ only lays out.
namespace takt {

struct PageColumn {
  enum class Style : std::uint8_t { text, number, main, gain };

  std::string title;
  Style style = Style::text;
};

struct PageHead {
  std::string title;
  std::string about;
  std::string noun = "loop";  // What the list has.
  std::vector<PageColumn> columns;
  std::string sort;                   // "-" and the column that the rows' weights follow, if any.
  std::vector<std::string> summary;   // Above each detail.
  Json tables = Json::array();        // Of page_table(), on demand under the summary.
  std::vector<std::string> warnings;  // Below each detail, like the terms and their meanings.
  std::vector<std::pair<std::string, std::string>> terms;
  std::vector<std::string> versions;  // Of a comparison.
};

struct PageEntry {
  std::string key;  // By which a table's cell, or an entry within this one, refers to it.
  std::string parent;
  // A link finds it by these three.
  std::string name;
  std::string where;
  std::string code;
  std::string whole;      // The name with all that was left out of it, if anything was.
  std::string words;      // What else the filter finds it by,
  std::uint64_t low = 0;  // and the addresses that it does.
  std::uint64_t end = 0;

  std::vector<std::string> cells;
  Tint tint = Tint::plain;  // Of the main one.
  double weight = 0;        // The list starts with the greatest.
  double interest = 0;      // The page opens with the greatest.

  std::string detail;  // One line of JSON, whose keys page/detail.js has.
  std::string option;  // Of a loop that has no detail: what makes takt explain it.
};

// A column whose title starts with '>' holds numbers. A cell is a string or an object.
Json page_table(std::string_view title, const std::vector<std::string>& columns, Json rows,
                std::string_view note = {});
Json page_cell(std::string_view text, Tint tint);
std::string_view tint_name(Tint tint);

// Writes entries as they come, since a large library has more of them than fit in memory. The first
// are plain text, and the others are packed, in parts of which the page unpacks details on demand.
class PageWriter {
 public:
  explicit PageWriter(const std::string& path);

  // Entries are numbered from 0.
  void add(const PageEntry& entry) { replace(count_++, entry); }
  void replace(std::size_t number, const PageEntry& entry);
  void finish(const PageHead& head);

 private:
  struct Lines {
    std::string_view kind;
    std::string unwritten;  // Those from number `first` on.
    std::size_t first = 0;
    std::size_t count = 0;
  };

  void end_line(Lines& lines);
  void write_part(Lines& lines);

  OutputFile file_;
  Lines rows_{"rows"};
  Lines details_{"details"};
  std::size_t count_ = 0;
  std::size_t opened_ = 0;  // The entry of the greatest interest.
  double interest_ = 0;
};

}  // namespace takt
