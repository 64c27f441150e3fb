#include "explain/versions/functions.h"

#include <algorithm>
#include <functional>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "explain/versions/plain_code.h"
#include "support/hash.h"

namespace takt {
namespace {

using FunctionIndices = std::vector<std::size_t>;

std::uint64_t hash_of_text(std::string_view text) { return std::hash<std::string_view>()(text); }

class FunctionPairer {
 public:
  FunctionPairer(VersionFunctions& before, VersionFunctions& after)
      : before_(before), after_(after) {}

  void pair(NameOf name_of) {
    using Function = VersionFunction;
    const auto if_named = [](const Function& function, std::string_view name,
                             std::uint64_t more = 0) {
      return function.is_stripped() ? 0 : combined_hash(hash_of_text(name), more);
    };
    const auto member = [](const Function& one) {
      return hash_of_text(one.file.ends_with(')') ? one.file.substr(one.file.rfind('(')) : "");
    };
    pair_by(Match::function,
            [&](const Function& one) { return if_named(one, one.symbol, one.tree_hash); });
    pair_by(Match::function,
            [&](const Function& one) { return if_named(one, one.symbol, member(one)); });
    pair_by(Match::function, [&](const Function& one) { return if_named(one, one.symbol); });
    // A compiler's clone, such as dot.constprop.0, goes with its original.
    pair_by(Match::function, [&](const Function& one) {
      const std::string name = one.is_stripped() ? "" : name_of(one.symbol);
      return name.find(".cold") != std::string::npos
                 ? 0
                 : if_named(one, name.substr(0, name.find('.')));
    });
    pair_by(Match::code, [](const Function& one) { return one.tree_hash; });
    pair_by_callers();
    pair_by(Match::code, [](const Function& one) { return one.hash; });
    pair_by_callers();
    pair_by_position();
    for (const double least : {0.85, 0.6}) {
      pair_by_likeness(least);
      pair_by_callers();
    }
    pair_last();
  }

 private:
  void join(std::size_t old_index, std::size_t new_index, Match match) {
    before_[old_index].partner = new_index;
    after_[new_index].partner = old_index;
    before_[old_index].match = after_[new_index].match = match;
  }

  static FunctionIndices unpaired(const VersionFunctions& functions) {
    FunctionIndices left;
    for (std::size_t index = 0; index < functions.size(); ++index) {
      if (!functions[index].partner) left.push_back(index);
    }
    return left;
  }

  // Equal keys pair off in order. 0 is none.
  template <typename KeyOf>
  void pair_by(Match match, KeyOf key_of) {
    const auto by_key = [&](const VersionFunctions& functions) {
      std::vector<std::pair<std::uint64_t, std::size_t>> keyed;
      for (const std::size_t index : unpaired(functions)) {
        if (const std::uint64_t key = key_of(functions[index])) keyed.emplace_back(key, index);
      }
      std::ranges::sort(keyed);
      return keyed;
    };
    const auto news = by_key(after_);
    auto next = news.begin();
    for (const auto& [key, index] : by_key(before_)) {
      while (next != news.end() && next->first < key) ++next;
      if (next != news.end() && next->first == key) join(index, (next++)->second, match);
    }
  }

  static FunctionIndices unpaired_callees(const VersionFunctions& all, std::size_t caller) {
    FunctionIndices callees;
    for (const VersionFunction::Link& call : all[caller].calls) {
      if (!call.function || all[*call.function].partner) continue;
      if (std::ranges::count(callees, *call.function) == 0) callees.push_back(*call.function);
    }
    return callees;
  }

  void pair_by_callers() {
    constexpr double alike = 0.5;
    if (unpaired(before_).empty()) return;
    FunctionIndices pending;
    for (std::size_t index = 0; index < before_.size(); ++index) {
      if (before_[index].partner) pending.push_back(index);
    }
    for (std::size_t next = 0; next < pending.size(); ++next) {
      const std::size_t caller = pending[next];
      const FunctionIndices olds = unpaired_callees(before_, caller);
      if (olds.empty()) continue;
      const FunctionIndices news = unpaired_callees(after_, before_[caller].partner.value_or(0));
      for (std::size_t i = 0; olds.size() == news.size() && i < olds.size(); ++i) {
        if (olds.size() > 1 && likeness(before_[olds[i]], after_[news[i]]) < alike) continue;
        join(olds[i], news[i], Match::caller);
        pending.push_back(olds[i]);
      }
    }
  }

  // Stripped functions, where equally many lie between two pairs.
  void pair_by_position() {
    const auto is_free = [](const VersionFunctions& all, std::size_t index) {
      return index < all.size() && !all[index].partner && all[index].is_stripped();
    };
    for (std::size_t first = 1; first < before_.size(); ++first) {
      const std::optional<std::size_t> previous = before_[first - 1].partner;
      if (!previous) continue;
      const std::size_t other = *previous + 1;
      std::size_t count = 0;
      while (is_free(before_, first + count) && is_free(after_, other + count)) ++count;
      if (is_free(before_, first + count) || is_free(after_, other + count)) continue;
      for (std::size_t i = 0; i < count; ++i) {
        if (before_[first + i].tree_has_loops == after_[other + i].tree_has_loops) {
          join(first + i, other + i, Match::position);
        }
      }
    }
  }

  void pair_by_likeness(double least) {
    constexpr std::size_t most_tried = 400;  // For each, of those nearest in size.
    FunctionIndices news = unpaired(after_);
    std::erase_if(news, [&](std::size_t index) { return !after_[index].tree_has_loops; });
    const auto size_of = [&](std::size_t index) { return after_[index].digest.instructions; };
    std::ranges::stable_sort(news, {}, size_of);
    std::vector<std::tuple<double, std::size_t, std::size_t>> candidates;
    for (const std::size_t index : unpaired(before_)) {
      if (!before_[index].tree_has_loops) continue;
      const auto middle = static_cast<std::size_t>(
          std::ranges::lower_bound(news, before_[index].digest.instructions, {}, size_of) -
          news.begin());
      const std::size_t first = middle - std::min(middle, most_tried / 2);
      for (std::size_t i = first; i < std::min(news.size(), first + most_tried); ++i) {
        const double found = likeness(before_[index], after_[news[i]]);
        if (found >= least) candidates.emplace_back(-found, index, news[i]);
      }
    }
    std::ranges::sort(candidates);
    for (const auto& [rank, old_index, new_index] : candidates) {
      if (before_[old_index].partner || after_[new_index].partner) continue;
      join(old_index, new_index, Match::code);
    }
  }

  // The only one left on each side that has loops and no caller.
  void pair_last() {
    const auto left = [](const VersionFunctions& all) {
      FunctionIndices indices = unpaired(all);
      std::erase_if(indices, [&](std::size_t index) {
        return !all[index].tree_has_loops || !all[index].callers.empty();
      });
      return indices;
    };
    const FunctionIndices olds = left(before_);
    const FunctionIndices news = left(after_);
    if (olds.size() != 1 || news.size() != 1) return;
    join(olds[0], news[0], Match::position);
    pair_by_callers();
  }

  VersionFunctions& before_;
  VersionFunctions& after_;
};

}  // namespace

VersionFunction describe_function(const FunctionFlow& flow, const CodeDigest& digest) {
  const LoopTree& tree = *flow.tree;
  VersionFunction function{.entry = flow.entry,
                           .end = flow.end,
                           .symbol = flow.symbol,
                           .digest = digest,
                           .hash = digest.bytes};
  for (const BasicBlock& block : entries_between(tree.graph(), flow.entry.address, flow.end)) {
    function.has_loops |= tree.loop_of(&block - tree.graph().data()) != no_loop;
  }
  function.calls.reserve(flow.calls.size());
  for (const Call& call : flow.calls) {
    if (!call.callee.returns) continue;
    function.calls.push_back({call.callee.entry, call.callee.symbol,
                              function.has_loops && tree.loop_at(call.address) != no_loop,
                              call.is_tail});
  }
  return function;
}

std::vector<VersionFunction*> functions_to_decode(VersionFunctions& functions,
                                                  const VersionFunctions& others) {
  std::unordered_map<std::uint64_t, std::uint64_t> balances(functions.size());  // By outline.
  for (const VersionFunction& one : functions) balances[one.digest.outline] += one.digest.bytes;
  for (const VersionFunction& one : others) balances[one.digest.outline] -= one.digest.bytes;
  std::vector<VersionFunction*> found;
  for (VersionFunction& one : functions) {
    if (balances[one.digest.outline] != 0) found.push_back(&one);
  }
  return found;
}

void decode_function(Code& code, Isa isa, VersionFunction& function) {
  constexpr std::size_t kinds = 64;
  const std::vector<Instruction> instructions =
      instructions_of(code, *code.function_at(function.entry));
  function.opcodes.resize(kinds);
  for (const Instruction& instruction : instructions) {
    if (!instruction.has(Trait::nop))
      ++function.opcodes[combined_hash(0, instruction.opcode) % kinds];
  }
  function.hash = hash_of_code(instructions, isa);
}

std::optional<std::size_t> function_holding(const VersionFunctions& functions, CodeAddress place) {
  const auto after = std::ranges::upper_bound(functions, place, {}, &VersionFunction::entry);
  if (after == functions.begin()) return std::nullopt;
  const VersionFunction& function = *(after - 1);
  if (place >= function.entry.at(function.end)) return std::nullopt;
  return after - 1 - functions.begin();
}

void link_functions(VersionFunctions& functions) {
  // Most calls go to a function's start, which is quicker to look up than to search for.
  const auto key_of = [](CodeAddress place) {
    return combined_hash(std::uint64_t{place.image} << 32 | place.section, place.address);
  };
  std::unordered_map<CodeAddress, std::size_t, decltype(key_of)> starts(functions.size());
  for (const VersionFunction& function : functions) starts.emplace(function.entry, starts.size());
  for (std::size_t index = 0; index < functions.size(); ++index) {
    for (VersionFunction::Link& call : functions[index].calls) {
      if (!call.entry) continue;
      const auto start = starts.find(*call.entry);
      call.function =
          start != starts.end() ? start->second : function_holding(functions, *call.entry);
      if (!call.function) continue;
      // A cold part goes back into the middle of its function, which is no call.
      if (call.is_tail && functions[*call.function].entry != call.entry) {
        call.function.reset();
      } else if (*call.function != index) {
        functions[*call.function].callers.push_back(index);
      }
    }
  }
  struct Tree {
    std::uint64_t hash = 0;
    double instructions = 0;
    bool has_loops = false;
  };
  std::vector<Tree> own;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> links;  // The caller and the callee.
  for (const VersionFunction& function : functions) {
    Tree& tree = own.emplace_back(
        Tree{function.hash, 1.0 * function.digest.instructions, function.has_loops});
    for (const VersionFunction::Link& call : function.calls) {
      tree.hash = combined_hash(tree.hash, call.entry ? 0 : hash_of_text(call.symbol));
      if (call.function) links.emplace_back(own.size() - 1, *call.function);
    }
  }
  // Each round sees one call deeper, so that recursion needs no care.
  constexpr int deepest = 24;
  std::vector<Tree> trees(own.size());
  for (int round = 0; round < deepest; ++round) {
    const std::vector<Tree> shallower = std::exchange(trees, own);
    for (const auto& [caller, callee] : links) {
      Tree& tree = trees[caller];
      tree.hash = combined_hash(tree.hash, shallower[callee].hash);
      tree.instructions += shallower[callee].instructions;
      tree.has_loops |= shallower[callee].has_loops;
    }
  }
  for (std::size_t index = 0; index < functions.size(); ++index) {
    functions[index].tree_hash = trees[index].hash;
    functions[index].tree_instructions = trees[index].instructions;
    functions[index].tree_has_loops = trees[index].has_loops;
  }
}

double likeness(const VersionFunction& a, const VersionFunction& b) {
  if (a.hash == b.hash) return 1;
  double shared = 0;
  for (std::size_t i = 0; i < std::min(a.opcodes.size(), b.opcodes.size()); ++i) {
    shared += std::min(a.opcodes[i], b.opcodes[i]);
  }
  return shared / std::max({a.digest.instructions, b.digest.instructions, 1U});
}

void pair_functions(VersionFunctions& before, VersionFunctions& after, NameOf name_of) {
  FunctionPairer(before, after).pair(name_of);
}

}  // namespace takt
