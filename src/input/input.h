#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "flow/code.h"
#include "flow/conditions.h"
#include "flow/trace.h"
#include "input/listing.h"
#include "isa/region.h"
#include "mc/code_image.h"
#include "mc/decoder.h"

namespace takt {

struct InputOptions {
  ListingOptions listing;  // Its ISA also says what raw bytes and hex are; by default the host's.
  bool raw = false;        // The file is machine code and nothing else.
  std::vector<std::string> compiler_flags;  // For a source file, or a listing's preprocessor.

  std::string lines;       // Such as "8-18,20:24".
  std::string function;    // A name or a pattern.
  std::string address;     // In hex, or as in "dot+0x20".
  bool find_loops = true;  // If false, unmarked input is one region, as llvm-mca and OSACA have it.
  std::size_t longest_whole = SIZE_MAX;  // With more instructions it has loops all the same.
  int jobs = 0;                          // Threads for the search for loops; 0 is one for each CPU.
  // If all functions are searched for loops, those threads show it each that has instructions.
  std::function<void(const FunctionFlow&, const CodeDigest&)> on_function;
};

// How much of a Region to fill in. Each leaves out more than the one before.
enum class Detail : std::uint8_t {
  full,
  brief,     // Its listing has no text, and lines only at its two ends.
  headline,  // It has no other paths.
  named,     // Its choices have no places.
  bare,      // It has no names and no lines.
};

// The user's file, of whatever kind, and the regions in it. Regions are decoded on demand, since a
// large library has more of them than fit in memory.
class Input {
 public:
  // Each throws if the input is bad, or if the options select no instruction.
  static Input from_file(const std::string& path, const InputOptions& options);
  static Input from_contents(const std::string& name, std::string contents,
                             const InputOptions& options);
  static Input from_bytes(const std::string& name, Bytes code, const InputOptions& options);
  // With no region of its own: for code() alone.
  static Input from_image(mc::CodeImage image);

  Isa isa() const;
  bool is_text() const;  // Assembly or source, to whose lines ListedInstruction::line refers.
  std::span<const mc::CodeImage> images() const;  // Several for an archive.
  const Diagnostics& warnings() const;

  // A large binary is read in place. Throws if it has been written to since it was opened.
  void require_unchanged() const;

  std::vector<CodeAddress> function_entries() const;  // Of all, whatever the options select.

  std::size_t region_count() const;
  // These three are quick, as they decode nothing.
  const Body& region_body(std::size_t index) const;  // It has no blocks if the code is listed.
  Region::Kind region_kind(std::size_t index) const;
  CodeAddress region_entry(std::size_t index) const;
  // Safe to call from several threads, each with its own decoder.
  Region region(std::size_t index, mc::Decoder& decoder, Detail detail = Detail::full) const;
  // Any loop or function of code(), on the path that the conditions make likeliest.
  Region region(const Body& body, const Conditions& conditions, mc::Decoder& decoder,
                Detail detail = Detail::full) const;

  // Spares reading the debug information of all other code, whose lines may then be missing.
  void limit_lines_to(std::span<const CodeAddress> functions) const;

  // What holds the regions and is none itself: outer loops, then the functions that were named.
  std::span<const Nest> outer_nests() const;
  bool operator==(const Input&) const = default;

  // The way from Region::entry to the loops around and within it, and to its callees. It is quicker
  // with a decoder that its thread uses anyway.
  std::unique_ptr<Code> code(mc::Decoder* decoder = nullptr) const;

 private:
  struct State;
  explicit Input(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

}  // namespace takt
