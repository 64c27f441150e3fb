#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "flow/loop_tree.h"
#include "input/scan.h"
#include "isa/code_address.h"
#include "mc/code_image.h"
#include "mc/decoder.h"

namespace takt {

// `compiled` is a listing that the user never sees: the compiler's output for their source file.
enum class Origin : std::uint8_t { listing, compiled, object, raw };

// A yes or a no that the code settles. Whichever thread finds it out first tells the others.
class SharedAnswer {
 public:
  std::optional<bool> get() const {
    const std::uint8_t state = std::atomic_ref(state_).load(std::memory_order_relaxed);
    return state == 0 ? std::nullopt : std::optional(state == 2);
  }
  void set(bool answer) const {
    std::atomic_ref(state_).store(answer ? 2 : 1, std::memory_order_relaxed);
  }

 private:
  mutable std::uint8_t state_ = 0;
};

struct Function {
  std::uint64_t address = 0;
  std::uint64_t end = 0;
  std::string_view symbol;  // Empty if it has none.
  // Only a label of a listing starts it, and that may be a mere place in the code before.
  bool doubtful = false;
  bool is_resolver = false;
  SharedAnswer returns;       // Never known of a stub or a resolver, which stands for other code.
  SharedAnswer ends_plainly;  // Known if it has a return that follows no call.
  SharedAnswer has_loops;     // As Code::has_loops().
};

// An image with its code divided into functions. The image must outlive it.
struct Program {
  Program(const mc::CodeImage& image, Origin origin, mc::Decoder& decoder, std::size_t index);

  const Function& function_at(std::size_t section, std::uint64_t address) const;
  CodeAddress start_of(std::size_t section) const;
  // Where a jump from `section` to `target` leads, if there is code.
  std::optional<CodeAddress> place_of(std::size_t section, std::uint64_t target) const;
  // A function with no symbol is "sub_" and its address in a binary, and nameless elsewhere.
  std::string symbol_of(const Function& function) const;
  bool is_text() const { return origin == Origin::listing || origin == Origin::compiled; }

  const mc::CodeImage* image;
  Origin origin;
  std::size_t index;                             // Among those of the input.
  std::vector<std::vector<Function>> functions;  // Those of each section cover it, in order.

  // A disassembly without sizes can be all one graph, too large for each thread to make its own.
  struct LargeTrees {
    std::mutex mutex;
    // By section, begin and end.
    std::map<std::tuple<std::size_t, std::uint64_t, std::uint64_t>, std::shared_ptr<const LoopTree>>
        trees;
  };
  std::unique_ptr<LargeTrees> large = std::make_unique<LargeTrees>();

 private:
  // By section, the index of the function at the start of each stretch of so many bytes.
  static constexpr std::uint64_t stretch_bytes = 256;
  std::vector<std::vector<std::uint32_t>> stretches_;
};

struct FunctionPlace {
  std::size_t program = 0;
  std::size_t section = 0;
  std::size_t index = 0;

  auto operator<=>(const FunctionPlace&) const = default;
};

// The functions that `pattern` fits best, in order: by their whole name, mangled or not; else by
// that name without scopes and template arguments; else as a glob; else as a regular expression.
// Throws, with the nearest names, if it fits none.
std::vector<FunctionPlace> find_functions(std::span<const Program> programs,
                                          const std::string& pattern);

}  // namespace takt
