#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "flow/loop_tree.h"
#include "isa/block.h"
#include "isa/code_address.h"

namespace takt {

// What a call runs, beyond any stub or table of the linker.
struct Callee {
  std::string_view symbol;           // Not demangled; empty if unknown. It lives with the input.
  std::optional<CodeAddress> entry;  // If the code is in the input.
  bool returns = true;
  std::optional<CodeAddress> stub;  // That of the linker, which runs first.
};

using Callees = SmallVector<Callee, 4>;

struct Call {
  std::uint64_t address = 0;
  bool is_tail = false;  // A jump out of the function, also one to its cold part.
  Callee callee;
};

struct FunctionFlow {
  CodeAddress entry;
  std::uint64_t end = 0;
  std::string symbol;
  // In a listing that does not say which labels are functions, it covers the neighbours too.
  std::shared_ptr<const LoopTree> tree;
  std::vector<Call> calls;  // By address.
};

// What a function's bytes tell without being decoded.
struct CodeDigest {
  std::uint32_t instructions = 0;  // Without padding.
  // The same instructions have the same, whatever their padding and wherever their data is.
  std::uint64_t outline = 0;
  // Only the same instructions have the same. Most distances to other code and data are left out.
  std::uint64_t bytes = 0;
};

// All the code of an input, which is worked out and decoded only where it is asked for. It serves
// one thread, and the input must outlive it.
class Code {
 public:
  virtual ~Code() = default;

  // The function that holds `place`. Asking again is cheap.
  virtual std::shared_ptr<const FunctionFlow> function_at(CodeAddress place) = 0;

  // Of the same function, and often far cheaper.
  virtual std::shared_ptr<const FunctionFlow> graph_at(CodeAddress place) {  // May lack its calls.
    return function_at(place);
  }
  virtual bool has_loops(CodeAddress place) = 0;  // Its tree does.
  virtual std::string symbol_at(CodeAddress place) = 0;
  virtual CodeDigest digest_at(CodeAddress place) = 0;
  // Those of its Calls from `begin` up to `end`, but for tail calls.
  virtual Callees callees_in(CodeAddress begin, std::uint64_t end) {
    const auto function = function_at(begin);
    Callees callees;
    for (const Call& call : entries_between(function->calls, begin.address, end)) {
      if (!call.is_tail) callees.push_back(call.callee);
    }
    return callees;
  }

  // Appends the instructions from `begin` up to `end`, such as a BasicBlock's.
  virtual void decode(CodeAddress begin, std::uint64_t end, std::vector<Instruction>& code) = 0;

  // Call once on a block that was put together from decode(), before anything reads it.
  virtual void finish(Block& block) = 0;
};

}  // namespace takt
