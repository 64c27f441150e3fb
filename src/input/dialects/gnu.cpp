#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "input/dialects/dialects.h"
#include "input/dialects/gnu_directive.h"
#include "input/dialects/gnu_line.h"
#include "input/text/included_files.h"
#include "input/text/instruction.h"
#include "support/encoding.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"
#include "support/words.h"

namespace takt::text {
namespace {

enum class Contents { code, data, debug };

Contents contents_of(std::string_view name, std::string_view flags) {
  if (starts_with_any(name, {".debug", "__DWARF", ".eh_frame", ".gcc_except"})) {
    return Contents::debug;
  }
  take_prefix(flags, ",");
  flags = trim(flags);
  const bool is_mach_o_code =
      name == "__TEXT" && starts_with_any(flags, {"__text", "__StaticInit"});
  const bool is_executable = contains(take_quoted(flags).value_or(""), "x");
  return name.starts_with(".text") || is_mach_o_code || is_executable ? Contents::code
                                                                      : Contents::data;
}

std::string unescaped(std::string_view quoted) {
  std::string out;
  while (!quoted.empty()) {
    out += take_while(quoted, [](char c) { return c != '\\'; });
    if (!take_prefix(quoted, "\\") || quoted.empty()) break;
    const auto octal = quoted.size() >= 3 ? parse_integer(quoted.substr(0, 3), 8) : std::nullopt;
    out += octal ? static_cast<char>(*octal) : quoted.front();
    quoted.remove_prefix(octal ? 3 : 1);
  }
  return out;
}

class GnuReader {
 public:
  GnuReader(const Reading& reading, std::span<const std::string> folders, Assembly& assembly)
      : reading_(reading), isa_(reading.isa->text()), files_(folders), assembly_(assembly) {}

  void read(std::string_view text) {
    constexpr std::size_t bytes_worth_a_pool = std::size_t{64} * 1024;
    pools_ = text.size() >= bytes_worth_a_pool;
    if (pools_) {
      constexpr std::size_t short_line = 16;
      assembly_.items.reserve(text.size() / short_line);
      assembly_.job.pool.uses.reserve(text.size() / short_line);
    }
    read_lines(text, 0);
    if (assembly_.in_macro) assembly_.reject({}, "a .macro has no .endm");
    drop_unneeded_data();
  }

 private:
  struct Statement {
    std::string_view text;
    std::string name;  // In lower case.
    std::string_view rest;
  };
  struct Sections {
    Contents current = Contents::code;
    Contents previous = Contents::code;
  };

  // The statements of an included file all count as the line that includes it.
  void read_lines(std::string_view text, std::size_t depth) {
    GnuLineCutter cutter(reading_);
    bool quotes_source = false;
    for (bool goes_on = false; !text.empty() && !has_ended_;) {
      if (depth == 0 && !goes_on) ++assembly_.line;
      const std::string_view from_line = text;
      std::string_view line = take_line(text);
      goes_on = from_line.substr(line.size()).starts_with(inner_line_end);
      if (std::exchange(quotes_source, false) && line.starts_with("\t\t")) continue;
      quotes_source = read_source_place(line);
      while (const auto piece = cutter.take(line)) {
        switch (piece->kind) {
          case GnuLineCutter::Piece::Kind::label: read_label(piece->text); break;
          case GnuLineCutter::Piece::Kind::comment: read_comment(piece->text); break;
          case GnuLineCutter::Piece::Kind::statement: read_statement(piece->text, depth); break;
        }
      }
    }
    if (cutter.in_block_comment()) assembly_.reject({}, "a /* comment has no end");
  }

  // `cargo asm --rust` writes "// src/lib.rs : 4", and then that line of the source.
  bool read_source_place(std::string_view line) {
    const std::size_t colon = take_prefix(line, "\t\t// ") ? line.rfind(" : ") : line.npos;
    const auto number = colon == line.npos ? std::nullopt : parse_integer(line.substr(colon + 3));
    if (number) {
      assembly_.note_source_line(line.substr(0, colon), static_cast<std::uint32_t>(*number));
    }
    return number.has_value();
  }

  // Data stays in the assembler's text only if something beside it may need it.
  void drop_unneeded_data() {
    if (data_start_ && has_data_) assembly_.roll_back(*data_start_);
    keep_data();
  }
  void keep_data() {
    data_start_.reset();
    has_data_ = false;
  }

  void read_comment(std::string_view comment) {
    const std::size_t count = assembly_.items.size();
    assembly_.note_comment(comment);
    if (assembly_.items.size() != count) keep_data();
  }

  void read_label(std::string_view name) {
    if (sections_.current == Contents::debug) return;
    if (reading_.has_loose_data && !falls_through_ && sections_.current == Contents::code) {
      drop_unneeded_data();
      data_start_ = assembly_.checkpoint();
    }
    if (!is_local_label(name) && !name.starts_with("Lfunc")) last_function_ = name;
    assembly_.define_label(name);
  }

  void read_statement(std::string_view text, std::size_t depth) {
    if (const auto known = may_pool(depth) ? assembly_.job.pool.find(text) : std::nullopt) {
      return read_pooled(text, *known);
    }
    Statement statement{.text = text, .rest = text};
    const auto quoted_name = take_quoted(statement.rest);
    const std::string_view first = quoted_name ? *quoted_name : take_word(statement.rest);
    statement.name = to_lower(first);
    if (!first.empty() && statement.rest.starts_with('=')) {
      keep_data();
      assembly_.add_optional(Item::Kind::directive, text,
                             assembly_.symbol(first) + operands(statement));
    } else if (macros_.contains(first) || contains(first, "\\")) {
      keep_data();
      falls_through_ = true;
      assembly_.add(Item::Kind::code, text, text);
    } else if (first.starts_with('.')) {
      read_directive(statement, depth);
    } else {
      read_instruction(statement, depth);
    }
  }

  bool may_pool(std::size_t depth) const {
    return pools_ && depth == 0 && governed_ == 0 && !other_mode_ &&
           sections_.current == Contents::code;
  }

  void read_pooled(std::string_view text, mc::InstructionPool::Index index) {
    keep_data();
    falls_through_ = pooled_falls_through_[index];
    assembly_.add_pooled(text, index);
  }

  void read_instruction(const Statement& statement, std::size_t depth) {
    if (other_mode_) {
      assembly_.reject(statement.text, fmt::format("this is {} code in a file that is read as {}: "
                                                   "assemble it, and give takt the object file",
                                                   isa_name(*other_mode_), isa_name(reading_.isa)));
    }
    keep_data();
    if (sections_.current == Contents::debug) sections_.current = Contents::data;
    // A call that ends a function does not return, and nops may follow it.
    std::string_view text = statement.text;
    using enum IsaText::Role;
    const IsaText::Role role = isa_.role_of(to_lower(isa_.take_mnemonic(text)));
    falls_through_ = !reading_.has_loose_data || role == other || role == branch || role == address;
    const bool has_parameter = contains(statement.text, "\\");
    const std::string normalised = normalise_instruction(statement.text, reading_, assembly_);
    const int governs = isa_.instructions_governed(normalised);
    if (may_pool(depth) && (role == other || role == nop || role == stop) && governs == 0 &&
        !has_parameter && mc::InstructionPool::takes(normalised)) {
      const auto index = assembly_.job.pool.add(statement.text, normalised);
      pooled_falls_through_.resize(index + 1, falls_through_);
      return read_pooled(statement.text, index);
    }
    governed_ = std::max(governed_ - 1, governs);
    assembly_.add(has_parameter ? Item::Kind::code : Item::Kind::instruction, statement.text,
                  normalised);
  }

  void read_directive(Statement& statement, std::size_t depth) {
    switch (const Directive kind = classify_directive(statement.name)) {
      case Directive::other: read_own_directive(statement); break;
      case Directive::integers:
      case Directive::data: read_data(statement, kind); break;
      case Directive::alignment: read_alignment(statement); break;
      case Directive::assignment:
        keep_data();
        assembly_.add_optional(Item::Kind::directive, statement.text,
                               statement.name + operands(statement));
        break;
      case Directive::control:
      case Directive::macro:
      case Directive::macro_end: read_control(statement, kind); break;
      case Directive::section: read_section(statement); break;
      case Directive::binding: read_binding(statement); break;
      case Directive::source: read_source(statement); break;
      case Directive::function_start: open_function_ = std::exchange(last_function_, {}); break;
      case Directive::function_end: read_function_end(statement); break;
      case Directive::include: read_include(statement, depth); break;
      case Directive::end: has_ended_ = !assembly_.in_macro; break;
    }
  }

  std::string operands(const Statement& statement) {
    return " " + normalise_operands(statement.rest, reading_, assembly_);
  }

  void read_data(const Statement& statement, Directive kind) {
    if (sections_.current == Contents::debug) return;
    has_data_ = true;
    std::string_view after_string = statement.rest;
    const bool is_string = kind == Directive::data && take_quoted(after_string).has_value();
    const std::string normalised =
        statement.name == ".nop"
            ? "nop"
            : statement.name + (is_string && std::ranges::count(after_string, '"') % 2 == 0
                                    ? " " + std::string(statement.rest)
                                    : operands(statement));
    const bool is_amid_code = kind == Directive::integers && sections_.current == Contents::code;
    if (const std::string traps = is_amid_code ? as_traps(statement) : ""; !traps.empty()) {
      assembly_.add_optional(Item::Kind::directive, statement.text, traps);
    } else if (is_amid_code) {
      assembly_.add(Item::Kind::code, statement.text, normalised);
    } else {
      assembly_.add_optional(Item::Kind::directive, statement.text, normalised);
    }
  }

  // A literal pool would decode as instructions that are not there. Empty if this is none.
  std::string as_traps(const Statement& statement) const {
    const int width = statement.name == ".byte"                                         ? 1
                      : is_one_of(statement.name, {".short", ".hword", ".2byte"})       ? 2
                      : is_one_of(statement.name, {".long", ".word", ".int", ".4byte"}) ? 4
                                                                                        : 0;
    if (width == 0 || isa_.rules.data_in_code == 0) return {};
    return fmt::format(".fill {}, 1, {}", width * (std::ranges::count(statement.rest, ',') + 1),
                       isa_.rules.data_in_code);
  }

  // GNU's assembler takes a fill of 0x90 to mean the best nops, but LLVM takes it literally.
  void read_alignment(const Statement& statement) {
    if (sections_.current != Contents::code) return;
    assembly_.aligns_code = true;
    const bool is_power = reading_.is_mach_o && statement.name == ".align";
    std::string normalised = (is_power ? ".p2align" : statement.name) + operands(statement);
    if (const std::size_t fill = normalised.find("0x90"); fill != std::string::npos) {
      const bool is_last = fill + 4 == normalised.size();
      normalised.erase(is_last ? std::min(normalised.rfind(','), fill) : fill, is_last ? fill : 4);
    }
    assembly_.add_optional(Item::Kind::directive, statement.text, normalised);
  }

  void read_control(Statement& statement, Directive kind) {
    pools_ = false;  // Only the assembler knows which lines count, and how often.
    keep_data();
    assembly_.add(Item::Kind::directive, statement.text,
                  statement.name + " " + std::string(statement.rest));
    if (kind == Directive::macro) {
      macros_.emplace(take_word(statement.rest));
      ++macro_depth_;
    } else if (kind == Directive::macro_end && macro_depth_ > 0) {
      --macro_depth_;
    }
    assembly_.in_macro = macro_depth_ > 0;
  }

  void read_section(Statement& statement) {
    drop_unneeded_data();
    if (statement.name == ".previous" || statement.name == ".popsection") {
      if (statement.name == ".previous") {
        std::swap(sections_.current, sections_.previous);
      } else if (!section_stack_.empty()) {
        sections_ = section_stack_.back();
        section_stack_.pop_back();
      }
      assembly_.add_optional(Item::Kind::directive, statement.text, statement.name);
    } else {
      const bool pushes = statement.name == ".pushsection";
      std::string_view name = statement.name;
      if (pushes || name == ".section") {
        const auto quoted = take_quoted(statement.rest);
        name = quoted ? *quoted : trim(take_while(statement.rest, [](char c) { return c != ','; }));
      }
      if (pushes) section_stack_.push_back(sections_);
      sections_ = {contents_of(name, statement.rest), sections_.current};
      const bool is_code = sections_.current == Contents::code;
      assembly_.switch_section(name == "__TEXT" && is_code ? ".text" : name, is_code,
                               pushes ? ".pushsection" : ".section");
    }
    if (sections_.current != Contents::code) data_start_ = assembly_.checkpoint();
  }

  void read_own_directive(const Statement& statement) {
    std::optional<IsaText::OwnDirective> own;
    try {
      own = isa_.own_directive(statement.name, statement.rest);
    } catch (const Error& error) {
      assembly_.reject(statement.text, error.what());
    }
    if (!own) return;
    if (own->mode) {
      const bool differs =
          (*own->mode)->instruction_alignment != reading_.isa->instruction_alignment;
      other_mode_ = differs ? own->mode : std::nullopt;
      return;
    }
    keep_data();
    falls_through_ |= own->is_code;
    reading_.syntax = own->syntax.value_or(reading_.syntax);
    if (!own->is_code) {
      if (pools_) assembly_.job.pool.add_setting(own->statement);
      return assembly_.add(Item::Kind::directive, statement.text, own->statement);
    }
    assembly_.add(Item::Kind::code, statement.text,
                  normalise_operands(own->statement, reading_, assembly_));
  }

  // A jump to a symbol that is left to the linker is long. GNU's assembler leaves only weak ones.
  void read_binding(const Statement& statement) {
    if (sections_.current != Contents::code || reading_.is_mach_o) return;
    if (statement.name == ".weak" || !assembly_.job.like_gnu_as) {
      assembly_.add_optional(Item::Kind::directive, statement.text, ".weak" + operands(statement));
    }
  }

  void read_source(Statement& statement) {
    std::string_view& rest = statement.rest;
    if (statement.name == ".cv_loc") take_word(rest);
    const auto file = parse_integer(take_word(rest));
    if (!file) return;
    if (statement.name.ends_with("file")) {
      std::string path = unescaped(take_quoted(rest).value_or(""));
      if (const auto name = take_quoted(rest); name && statement.name == ".file") {
        path = (name->starts_with('/') || path.empty() ? "" : path + "/") + unescaped(*name);
      }
      source_files_[*file] = path;
    } else if (const auto line = parse_integer(take_word(rest))) {
      assembly_.note_source_line(source_files_[*file], static_cast<std::uint32_t>(*line));
    }
  }

  void read_function_end(Statement& statement) {
    if (sections_.current != Contents::code) return;
    if (statement.name != ".size") {
      assembly_.job.is_whole_file = true;
      assembly_.note_name(Item::Kind::function_end, std::exchange(open_function_, {}));
    } else if (const std::size_t comma = statement.rest.find(','); contains(statement.rest, "-")) {
      assembly_.job.is_whole_file = true;
      std::string_view name = trim(statement.rest.substr(0, comma));
      assembly_.note_name(Item::Kind::function_end, take_quoted(name).value_or(name));
    }
  }

  void read_include(Statement& statement, std::size_t depth) {
    const bool is_binary = statement.name == ".incbin";
    if (is_binary && sections_.current != Contents::code) return;
    keep_data();
    std::string contents;
    try {
      const auto name = take_quoted(statement.rest);
      if (!name) fail("the file's name must be in quotes");
      if (depth == limits::include_depth) fail("includes nest deeper than the limit of {}", depth);
      contents = files_.read(unescaped(*name));
      if (!is_binary) contents = decode_text(std::move(contents), *name);
    } catch (const Error& error) {
      assembly_.reject(statement.text, error.what());
    }
    if (!is_binary) return read_lines(contents, depth + 1);

    ByteView bytes(reinterpret_cast<const std::uint8_t*>(contents.data()), contents.size());
    for (const bool is_skip : {true, false}) {
      if (!take_prefix(statement.rest, ",")) break;
      const auto count = parse_integer(take_word(statement.rest));
      if (!count || std::cmp_greater(*count, bytes.size())) {
        assembly_.reject(statement.text,
                         "the skip and count must be numbers within the file's size");
      }
      bytes = is_skip ? bytes.subspan(*count) : bytes.first(*count);
    }
    assembly_.add_bytes(Item::Kind::code, statement.text, bytes);
  }

  Reading reading_;
  const IsaText& isa_;
  IncludedFiles files_;
  Assembly& assembly_;

  Sections sections_;
  std::vector<Sections> section_stack_;
  std::optional<Assembly::Checkpoint> data_start_;
  bool has_data_ = false;
  bool falls_through_ = false;
  std::set<std::string, std::less<>> macros_;
  int macro_depth_ = 0;
  std::map<std::int64_t, std::string> source_files_;
  std::string last_function_;
  std::string open_function_;
  bool has_ended_ = false;
  std::optional<Isa> other_mode_;

  bool pools_ = false;
  int governed_ = 0;  // As IsaText::instructions_governed().
  std::vector<bool> pooled_falls_through_;
};

}  // namespace

void read_gnu(std::string_view text, const Reading& reading,
              std::span<const std::string> include_folders, Assembly& assembly) {
  GnuReader(reading, include_folders, assembly).read(text);
}

}  // namespace takt::text
