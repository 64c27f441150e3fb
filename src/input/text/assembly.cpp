#include "input/text/assembly.h"

#include <algorithm>
#include <climits>
#include <functional>
#include <utility>

#include "support/error.h"
#include "support/text.h"
#include "support/words.h"

namespace takt::text {
namespace {

// A stand-in keeps its symbol local or global, which decides what a missing one means.
constexpr std::string_view stand_in_stem = "Ltakt_name_";

bool is_plain_symbol(std::string_view name) {
  if (name.empty() || name.front() == '$') return false;
  if (contains(name, "\\")) return std::ranges::all_of(name, is_word_char);
  if (is_digit(name.front())) return std::ranges::all_of(name, is_digit);
  return std::ranges::all_of(
      name, [](char c) { return is_word_char(c) && is_ascii(c) && c != '@' && c != '?'; });
}

// Only debug and unwind information refers to these, so a loop should not be named after one.
bool is_debug_label(std::string_view name) {
  take_prefix(name, ".");
  if (name.starts_with("LBB")) return !contains(name, "_");  // GCC's scopes; Clang's blocks.
  return starts_with_any(name, {"LVL", "LBE", "LBI", "LFB", "LFE", "LFSB", "LCFI", "LEHB", "LEHE",
                                "LCOLD", "LHOT", "Ltext", "Letext", "Ltmp", "Lfunc_", "Lpcrel_hi",
                                "Lloh", ".___tag_value", ".LN"}) &&
         std::ranges::any_of(name, is_digit);
}

constexpr std::size_t longest_quotation = 100;

// Normalising seldom changes both what comes before a fault and what comes after it.
std::size_t original_column(std::string_view original, const mc::Assembled::Fault& fault) {
  const std::string_view statement = fault.statement;
  const std::size_t column = std::min<std::size_t>(fault.column, statement.size());
  if (original.starts_with(statement.substr(0, column))) return column;
  const std::string_view after = statement.substr(column);
  return original.ends_with(after) ? original.size() - after.size() : 0;
}

std::string show_column(std::string_view line, std::size_t column) {
  const std::size_t first = column - std::min(column, longest_quotation / 2);
  const auto shown = [&](std::size_t count) {
    std::string part(line.substr(std::min(first, line.size()), count));
    std::ranges::replace(part, '\t', ' ');
    return printable(part);
  };
  return fmt::format("\n  {}\n  {}^", shown(longest_quotation),
                     std::string(shown(column - first).size(), ' '));
}

}  // namespace

bool is_local_label(std::string_view name) {
  if (name.empty() || is_digit(name.front()) || starts_with_any(name, {".", "$", "@@"}))
    return true;
  // Mach-O's have no dot.
  return starts_with_any(name, {"LBB", "LCPI", "LJTI", "lCPI", "L_", "l_."}) ||
         (name.size() > 1 && name[0] == 'L' && is_digit(name[1]));
}

void Assembly::mark(Item item, bool is_optional) {
  if (in_macro) return;
  item.line = line;
  if (runs.empty() || item.kind <= Item::Kind::directive) {
    mc::append_mark(job.text, items.size(), is_optional);
  }
  items.push_back(item);
}

// A statement of an included file has no place in the user's text.
Item Assembly::statement_item(Item::Kind kind, std::string_view original) const {
  const std::less<> is_before;
  if (is_before(original.data(), user_text_.data()) ||
      !is_before(original.data(), user_text_.data() + user_text_.size())) {
    return {.kind = kind};
  }
  return {.kind = kind,
          .offset = static_cast<std::uint32_t>(original.data() - user_text_.data()),
          .length = static_cast<std::uint32_t>(original.size())};
}

void Assembly::add(Item::Kind kind, std::string_view original, std::string_view normalised) {
  mark(statement_item(kind, original));
  add_unmarked(normalised);
}

void Assembly::add_optional(Item::Kind kind, std::string_view original,
                            std::string_view normalised) {
  mark(statement_item(kind, original), true);
  add_unmarked(normalised);
}

void Assembly::add_pooled(std::string_view original, mc::InstructionPool::Index instruction) {
  job.pool.uses.push_back({job.text.size(), static_cast<std::uint32_t>(items.size()), instruction});
  items.emplace_back(statement_item(Item::Kind::instruction, original)).line = line;
}

void Assembly::add_bytes(Item::Kind kind, std::string_view original, ByteView bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  mark(statement_item(kind, original));
  job.text += ".ascii \"";
  for (const std::uint8_t byte : bytes)
    job.text += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
  job.text += "\"\n";
}

void Assembly::add_piece(Item::Kind kind, std::string_view original, Piece piece) {
  piece.item = static_cast<std::uint32_t>(items.size());
  pieces.push_back(piece);
  items.emplace_back(statement_item(kind, original)).line = line;
}

void Assembly::add_unmarked(std::string_view normalised) {
  // LLVM takes the characters after a stray apostrophe with it, which must not be the line's end.
  job.text.append(normalised).append(contains(normalised, "'") ? "   \n" : "\n");
}

void Assembly::note_name(Item::Kind kind, std::string_view name) {
  mark({.kind = kind,
        .offset = static_cast<std::uint32_t>(names.size()),
        .length = static_cast<std::uint32_t>(name.size())});
  names += name;
}

void Assembly::note_label(std::string_view name) {
  if (is_debug_label(name)) {
    mark({});
  } else {
    note_name(is_local_label(name) ? Item::Kind::label : Item::Kind::function, name);
  }
}

void Assembly::note_comment(std::string_view comment) {
  take_while(comment, [](char c) { return is_blank(c) || c == '#' || c == '/' || c == ';'; });
  if (starts_with_any(comment, {"LLVM-MCA-", "LLVM-EXEGESIS-", "OSACA-"})) {
    note_name(Item::Kind::annotation, trim(comment));
  }
}

void Assembly::note_source_line(std::string_view file, std::uint32_t source_line) {
  file = file.substr(0, PATH_MAX);
  auto found = file_indices_.find(file);
  if (found == file_indices_.end()) {
    found = file_indices_.emplace(file, source_files.size()).first;
    source_files.emplace_back(file);
  }
  mark({.kind = Item::Kind::source_line, .offset = found->second, .length = source_line});
}

void Assembly::define_label(std::string_view name) {
  note_label(name);
  define_symbol(name);
}

void Assembly::define_function(std::string_view name) {
  note_name(Item::Kind::function, name);
  define_symbol(name);
}

void Assembly::define_symbol(std::string_view name) {
  // The variants of a constructor or a destructor have one name once they are demangled.
  if (contains(name, "(") && !demangled_labels_.emplace(name).second) return;
  job.text.append(symbol(name)).append(":\n");
}

// The stand-in hides names such as ".bss" and ".debug_info", which mean something to LLVM.
void Assembly::switch_section(std::string_view name, bool is_code, std::string_view how) {
  const std::string known_as =
      name == ".text" ? std::string(name) : symbol(std::string(name) + " ");
  add_optional(Item::Kind::directive, {},
               std::string(how) + " " + known_as + (is_code ? ",\"ax\"" : ",\"a\""));
}

std::string Assembly::symbol(std::string_view name) {
  const bool is_scoped = name.starts_with("$L") || scoped_names.contains(name);
  if (!is_scoped && is_plain_symbol(name)) return std::string(name);
  const std::size_t home = is_scoped ? scope : 0;
  const auto [entry, is_new] = stand_ins_.try_emplace({home, std::string(name)}, stood_for_.size());
  if (is_new) stood_for_.emplace_back(entry->first.second);
  return (is_local_label(name) ? "." : "_") + std::string(stand_in_stem) +
         std::to_string(entry->second);
}

std::string Assembly::restore_names(std::string_view normalised) const {
  std::string restored;
  // Without the capital, since LLVM's messages give a mnemonic in lower case.
  constexpr std::string_view stem = stand_in_stem.substr(1);
  for (std::size_t at = 0; (at = normalised.find(stem, 2)) != std::string_view::npos;) {
    restored += normalised.substr(0, at - 2);
    normalised.remove_prefix(at + stem.size());
    const auto index = parse_integer(take_while(normalised, is_digit), 10);
    if (index && std::cmp_less(*index, stood_for_.size())) restored += trim(stood_for_[*index]);
  }
  return restored.append(normalised);
}

void Assembly::roll_back(Checkpoint to) {
  job.text.resize(to.text_size);
  items.resize(to.item_count);
}

std::string Assembly::describe(const Item& item, std::string_view message, bool with_line) const {
  const bool has_place = item.kind <= Item::Kind::directive && item.length != 0;
  if (!has_place) return fmt::format("{}:{}: {}", file_name_, item.line, message);
  const std::string line_ends{'\r', '\n', inner_line_end};
  const std::size_t start =
      item.offset == 0 ? 0 : user_text_.find_last_of(line_ends, item.offset - 1) + 1;
  const std::size_t column = item.offset - start;
  const std::string head = fmt::format("{}:{}:{}: {}", file_name_, item.line, column + 1, message);
  std::string_view rest = user_text_.substr(start);
  return with_line ? head + show_column(take_line(rest), column) : head;
}

std::string Assembly::describe(const mc::Assembled::Fault& fault, bool with_line) const {
  Item item = fault.mark < items.size() ? items[fault.mark] : Item{.line = 1};
  std::string message = restore_names(fault.message.substr(0, longest_quotation * 2));
  if (item.kind <= Item::Kind::directive && item.length != 0) {
    item.offset += original_column(user_text_.substr(item.offset, item.length), fault);
  }
  if (item.kind == Item::Kind::code || (item.length == 0 && item.kind == Item::Kind::instruction)) {
    const std::string_view statement = trim(fault.statement).substr(0, longest_quotation);
    if (!statement.empty() && !contains(user_text_.substr(item.offset, item.length), statement) &&
        !statement.starts_with('.')) {
      message += fmt::format(", in '{}'", restore_names(statement));
    }
  }
  return describe(item, message, with_line);
}

void Assembly::reject(std::string_view where, std::string_view message) const {
  Item item = statement_item(Item::Kind::directive, where);
  item.line = line;
  throw Error(describe(item, message, true));
}

}  // namespace takt::text
