#include "report/page.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <iterator>
#include <tuple>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <fmt/format.h>
#include <zlib.h>

#include "report/page_files.h"
#include "support/error.h"

namespace takt {
namespace {

// A browser unpacks this much in a few milliseconds.
constexpr std::size_t page_part_bytes = std::size_t{256} << 10;

std::string packed_text(std::string_view text) {
  uLongf size = compressBound(text.size());
  std::vector<Bytef> bytes(size);
  if (compress2(bytes.data(), &size, reinterpret_cast<const Bytef*>(text.data()), text.size(),
                Z_BEST_SPEED) != Z_OK) {
    fail("there is not enough memory to pack the page");
  }
  namespace iterators = boost::archive::iterators;
  using Base64 = iterators::base64_from_binary<iterators::transform_width<const Bytef*, 6, 8>>;
  return {Base64(bytes.data()), Base64(bytes.data() + size)};
}

// With no "<" in it, nothing in the data can end its element or open a comment.
std::string without_markup(std::string_view json) {
  std::string text;
  for (std::size_t at = json.find('<'); at != std::string_view::npos; at = json.find('<')) {
    text.append(json.substr(0, at)).append("\\u003c");
    json.remove_prefix(at + 1);
  }
  return text.append(json);
}

// A library has so many rows that making a Json of each would double the time.
void append_field(std::string& row, std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return c >= ' ' && c <= '~' && c != '"' && c != '\\';
  };
  if (std::ranges::all_of(text, is_plain)) {
    row.append(",\"").append(text) += '"';
  } else {
    row.append(",").append(json_text(text));
  }
}

Json page_column_json(const PageColumn& column) {
  constexpr std::array<std::string_view, 4> styles{"", "", "main", "gain"};
  return {{"title", column.title},
          {"numeric", column.style != PageColumn::Style::text},
          {"style", styles.at(static_cast<std::size_t>(column.style))}};
}

}  // namespace

std::string_view tint_name(Tint tint) {
  constexpr std::array<std::string_view, 6> names{"", "strong", "faint", "bad", "good", "caution"};
  return names.at(static_cast<std::size_t>(tint));
}

Json page_table(std::string_view title, const std::vector<std::string>& columns, Json rows,
                std::string_view note) {
  return {{"title", title}, {"columns", columns}, {"rows", std::move(rows)}, {"note", note}};
}

Json page_cell(std::string_view text, Tint tint) {
  Json cell = Json::object();
  cell["text"] = text;
  if (tint != Tint::plain) cell["tint"] = tint_name(tint);
  return cell;
}

PageWriter::PageWriter(const std::string& path) : file_(path) {
  const std::string_view frame = page_files::frame;
  const std::size_t head_end = frame.find("</head>");
  file_.write(fmt::format("{}<style>\n{}</style>\n{}", frame.substr(0, head_end), page_files::style,
                          frame.substr(head_end, frame.find("</body>") - head_end)));
}

void PageWriter::replace(std::size_t number, const PageEntry& entry) {
  std::string& row = rows_.unwritten;
  fmt::format_to(std::back_inserter(row), R"([{},{:.4f},{},"{:x}","{:x}")", number, entry.weight,
                 entry.detail.empty() ? -1 : static_cast<std::int64_t>(details_.count), entry.low,
                 entry.end);
  for (const std::string_view text : std::initializer_list<std::string_view>{
           entry.option, entry.key, entry.parent, entry.name, entry.whole, entry.where, entry.words,
           entry.code, tint_name(entry.tint)}) {
    append_field(row, text);
  }
  for (const std::string& cell : entry.cells) append_field(row, cell);
  row += ']';
  end_line(rows_);
  if (entry.interest > interest_ || (entry.interest == interest_ && number < opened_)) {
    std::tie(opened_, interest_) = std::pair(number, entry.interest);
  }
  if (entry.detail.empty()) return;
  details_.unwritten += entry.detail;
  end_line(details_);
}

void PageWriter::end_line(Lines& lines) {
  lines.unwritten += '\n';
  ++lines.count;
  if (lines.unwritten.size() >= page_part_bytes) write_part(lines);
}

void PageWriter::write_part(Lines& lines) {
  std::string& text = lines.unwritten;
  if (text.empty()) return;
  text.pop_back();
  const bool packs = lines.first != 0 || text.size() > 2 * page_part_bytes;
  file_.write(
      fmt::format(R"(<script type="application/{}" class="{}" data-first="{}">{}</script>{})",
                  packs ? "zlib" : "jsonl", lines.kind, lines.first,
                  packs ? packed_text(text) : without_markup(text), '\n'));
  text.clear();
  lines.first = lines.count;
}

void PageWriter::finish(const PageHead& head) {
  write_part(details_);
  write_part(rows_);
  const Json json{
      {"title", head.title},       {"about", head.about},
      {"noun", head.noun},         {"columns", json_list(head.columns, page_column_json)},
      {"sort", head.sort},         {"first", opened_},
      {"summary", head.summary},   {"tables", head.tables},
      {"warnings", head.warnings}, {"terms", head.terms},
      {"versions", head.versions}};
  file_.write(fmt::format("<script type=\"application/json\" id=\"head\">{}</script>\n",
                          without_markup(json_text(json))));
  file_.write(fmt::format("<script>\n{}</script>\n</body>\n</html>\n", page_files::script));
  file_.commit();
}

}  // namespace takt
