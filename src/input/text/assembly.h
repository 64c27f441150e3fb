#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "isa/diagnostic.h"
#include "mc/assembler.h"

namespace takt::text {

// What stands at one mark of the normalised text.
struct Item {
  enum class Kind : std::uint8_t {
    instruction,   // The span is in the user's text, as for the next two.
    code,          // Machine code that its text does not name, as of .byte or a macro.
    directive,     // Any bytes that it gives are padding or data.
    label,         // The span is in Assembly::names, as for the next four.
    function,      //
    function_end,  //
    annotation,    //
    reference,     // Of the instruction before it: a symbol, a space and an addend.
    source_line,   // `offset` is an index of Assembly::source_files, and `length` the line.
  };

  Kind kind = Kind::directive;
  std::uint32_t line = 0;
  std::uint32_t offset = 0;
  std::uint32_t length = 0;
};

// What each dialect is turned into: plain GNU assembly for LLVM, and the way back to the user's
// lines and names.
class Assembly {
 public:
  struct Checkpoint {
    std::size_t text_size = 0;
    std::size_t item_count = 0;
  };

  // A disassembly's addresses say where each instruction lies, so LLVM sees only its distinct
  // statements, and lay_out_runs() does the rest. A run has no gap.
  struct Run {
    std::string section;
    std::uint64_t address = 0;
    std::size_t first_item = 0;
  };
  struct Piece {
    std::uint32_t item = 0;
    std::uint32_t source = 0;  // The item that was assembled, or a place in `listed_bytes`.
    std::uint32_t length = 0;  // 0 if unknown.
    bool is_listed = false;
  };

  Assembly(std::string_view file_name, std::string_view user_text)
      : file_name_(file_name), user_text_(user_text) {}

  // `original` is the user's statement, and `normalised` is what LLVM reads in its place.
  void add(Item::Kind kind, std::string_view original, std::string_view normalised);
  // The same, for a statement that is left out if LLVM rejects it.
  void add_optional(Item::Kind kind, std::string_view original, std::string_view normalised);
  void add_pooled(std::string_view original, mc::InstructionPool::Index instruction);
  void add_bytes(Item::Kind kind, std::string_view original, ByteView bytes);
  // An item of a run. It takes its bytes from elsewhere, and tells LLVM nothing.
  void add_piece(Item::Kind kind, std::string_view original, Piece piece);
  // A line that belongs to the item before it.
  void add_unmarked(std::string_view normalised);

  // These leave only an item, and tell LLVM nothing.
  void note_name(Item::Kind kind, std::string_view name);
  void note_label(std::string_view name);
  void note_comment(std::string_view comment);
  void note_source_line(std::string_view file, std::uint32_t source_line);

  void define_label(std::string_view name);
  void define_function(std::string_view name);
  void switch_section(std::string_view name, bool is_code, std::string_view how = ".section");

  // `name` itself, or a stand-in for one that LLVM's parser would not take for a symbol.
  std::string symbol(std::string_view name);
  // Puts the user's names back.
  std::string restore_names(std::string_view normalised) const;

  Checkpoint checkpoint() const { return {job.text.size(), items.size()}; }
  void roll_back(Checkpoint to);

  // As "name:line:column: message", and then the line with a caret under the column.
  std::string describe(const mc::Assembled::Fault& fault, bool with_line) const;
  // Throws the same for a fault at `where`, on the line that is being read.
  [[noreturn]] void reject(std::string_view where, std::string_view message) const;

  std::string_view user_text() const { return user_text_; }

  mc::AssemblyJob job;
  std::uint32_t line = 0;  // The user's line that is being read.
  // A macro's body has no items: its code belongs to the line that invokes it.
  bool in_macro = false;
  // MSVC numbers its labels anew in each function, so each function counts this up.
  std::size_t scope = 0;
  std::set<std::string, std::less<>> scoped_names;  // Other labels that belong to a function.

  std::vector<Item> items;  // By mark.
  std::string names;
  std::vector<std::string> source_files;

  std::vector<Run> runs;
  std::vector<Piece> pieces;
  Bytes listed_bytes;

  bool shows_unlinked_code = false;  // The disassembly is of an object file.
  bool shows_bytes = false;          // The disassembly gave them, and its text was not parsed.
  bool shows_only_bytes = false;     // It has no text to check them against.
  bool aligns_code = false;
  Diagnostics warnings;

 private:
  void mark(Item item, bool is_optional = false);
  void define_symbol(std::string_view name);
  Item statement_item(Item::Kind kind, std::string_view original) const;
  std::string describe(const Item& item, std::string_view message, bool with_line) const;

  std::string_view file_name_;
  std::string_view user_text_;
  std::map<std::pair<std::size_t, std::string>, std::size_t> stand_ins_;  // By scope and name.
  std::vector<std::string_view> stood_for_;
  std::set<std::string, std::less<>> demangled_labels_;
  std::map<std::string, std::uint32_t, std::less<>> file_indices_;
};

// Whether a label's name is of the kind that compilers give to places within a function.
bool is_local_label(std::string_view name);

}  // namespace takt::text
