#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "isa/isa.h"
#include "mc/code_image.h"
#include "mc/instruction_pool.h"
#include "support/contained.h"
#include "support/hex.h"

namespace takt::mc {

// Adds a line that marks a place: the result says where it fell, and blames faults in what follows
// on `id`. After an optional mark, a statement that fails is left out in silence.
void append_mark(std::string& text, std::size_t id, bool is_optional = false);

// Child processes that stay for the next small text, which saves a fork. For one thread at a time.
struct KeptAssemblers {
  std::map<Isa, ContainedServer> of_isa;
};

struct AssemblyJob {
  Isa isa;
  Syntax syntax = Syntax::standard;
  std::string text;           // GNU assembly for ELF, a statement to a line. It can read no file.
  InstructionPool pool;       // Those that `text` leaves out.
  std::size_t processes = 1;  // That may work at once.
  std::vector<std::string> features;  // Changes to all extensions being on, such as "-zcb".
  // A missing label that a jump needs is put at the end of the jump's section. In a whole file
  // that holds only for local labels, since other names are those of functions elsewhere.
  bool is_whole_file = false;
  bool like_gnu_as = false;  // In the lengths of jumps, where that differs from LLVM's assembler.
  bool skip_bad_lines = false;
  KeptAssemblers* kept = nullptr;
  std::function<void()> meanwhile;  // Perhaps called while the child works. It must not throw.
};

struct Assembled {
  struct Mark {
    std::uint32_t id = 0;
    std::uint32_t offset = 0;
  };

  struct Section {
    std::string name;
    Bytes bytes;
    std::vector<Mark> marks;  // By offset, and then in the text's order.
    std::vector<CodeImage::Reference> references;
    std::uint64_t alignment = 1;
  };

  struct Fault {
    std::uint32_t mark = 0;
    std::string message;
    std::string statement;  // As the assembler saw it; empty if unknown.
    std::uint32_t column = 0;
  };

  enum class Status { done, bad_statement, past_limit };

  Status status = Status::done;
  std::vector<Fault> faults;      // Those that were skipped, and last the one that ended the run.
  std::vector<Section> sections;  // Those that hold code.
  std::vector<std::string> symbols;  // By SymbolId; entry 0 is empty.
};

// Runs LLVM's assembler in a child process, within the budget of support/limits.h.
Assembled assemble(AssemblyJob job);

// The messages of two of those limits.
std::string too_much_code();
std::string too_many_faults();

}  // namespace takt::mc
