#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "explain/versions/loops.h"
#include "flow/code.h"

// The functions of two versions: which of them belong together, and which have changed.
namespace takt {

struct VersionFunction {
  struct Link {
    std::optional<CodeAddress> entry;
    std::string_view symbol;  // It lives with the input, as does `file`.
    bool is_in_loop = false;
    bool is_tail = false;
    std::optional<std::uint32_t> function;  // Set by link_functions().
  };

  CodeAddress entry;
  std::uint64_t end = 0;
  std::string symbol;
  std::string_view file;  // With the member of an archive.
  std::vector<Link> calls;
  bool has_loops = false;
  CodeDigest digest;
  std::uint64_t hash = 0;              // Of its instructions, wherever they are.
  std::vector<std::uint32_t> opcodes;  // How often each kind occurs. Empty unless it was decoded.

  // Set by link_functions(). A tree is the function and all that it may call.
  std::vector<std::size_t> callers;
  std::uint64_t tree_hash = 0;
  double tree_instructions = 0;
  bool tree_has_loops = false;

  std::optional<std::size_t> partner;  // In the other version.
  Match match = Match::function;
  bool is_judged = false;  // The pair has changed, and gets a verdict of its own.

  // Its name is only its address, which another build changes.
  bool is_stripped() const { return symbol.empty() || symbol.starts_with("sub_"); }
};

using VersionFunctions = std::vector<VersionFunction>;  // By address.

// All but its file. It decodes nothing, and takes the digest's bytes for the hash.
VersionFunction describe_function(const FunctionFlow& flow, const CodeDigest& digest);
// Those for which that hash will not do: some function with their outline differs between the
// versions, if only in its padding.
std::vector<VersionFunction*> functions_to_decode(VersionFunctions& functions,
                                                  const VersionFunctions& others);
void decode_function(Code& code, Isa isa, VersionFunction& function);

std::optional<std::size_t> function_holding(const VersionFunctions& functions, CodeAddress place);
void link_functions(VersionFunctions& functions);

// Of their instructions, from 0 to 1.
double likeness(const VersionFunction& a, const VersionFunction& b);

using NameOf = std::string (*)(std::string_view symbol);  // Demangled, without parameters.

// Sets each partner. docs/compare.md has the rules.
void pair_functions(VersionFunctions& before, VersionFunctions& after, NameOf name_of);

}  // namespace takt
