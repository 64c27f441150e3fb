#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "isa/isa.h"
#include "mc/code_image.h"

namespace takt {

namespace mc {
struct KeptAssemblers;
}

struct ListingOptions {
  std::optional<Isa> isa;        // Detected if absent.
  std::optional<Syntax> syntax;  // Detected if absent.
  std::vector<std::string> include_folders;
  int jobs = 1;                              // As InputOptions::jobs.
  bool skip_bad_lines = false;               // Each then becomes a warning instead of an error.
  mc::KeptAssemblers* assemblers = nullptr;  // For a caller with many small texts.
  // Perhaps called while the assembler works, with the ISA that it tries. It must not throw.
  std::function<void(Isa)> meanwhile;
};

// Assembles a text in any of the dialects that takt reads, given as the file's bytes.
// `flags` are a compiler's, for the C preprocessor. Throws "name:line:column: cause" for a bad
// line.
mc::CodeImage read_listing(const std::string& name, std::string contents,
                           const ListingOptions& options, std::span<const std::string> flags = {});

}  // namespace takt
