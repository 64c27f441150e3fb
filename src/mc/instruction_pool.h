#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace takt::mc {

struct AssemblyJob;

// The distinct instructions of a long text. Most are the same bytes wherever they stand, so they
// are encoded once, on several cores, and the assembler has only to lay them out.
class InstructionPool {
 public:
  using Index = std::uint32_t;

  // An instruction that has been left out of the job's text.
  struct Use {
    std::size_t place = 0;  // In that text.
    std::uint32_t mark = 0;
    Index instruction = 0;
  };

  // Whether the statement is one line with one instruction, as add() needs.
  static bool takes(std::string_view statement);
  // `original` is the user's text for it, which must outlive the pool.
  Index add(std::string_view original, std::string_view instruction);
  std::optional<Index> find(std::string_view original) const;
  // A directive that changes how later instructions are read, so that no earlier one is found.
  void add_setting(std::string_view directive);

  // In as many child processes as the job allows. Calls its `meanwhile`.
  void encode(const AssemblyJob& job);

  std::string_view line(Index index) const { return lines(index, index + 1); }  // With its end.
  // Empty for one that names a symbol or has a fault: the assembler must read that in its place.
  std::string_view bytes(Index index) const {
    if (index + 1 >= byte_starts_.size()) return {};
    return {bytes_.data() + byte_starts_[index], bytes_.data() + byte_starts_[index + 1]};
  }

  std::vector<Use> uses;

 private:
  struct Originals;

  Index add_line(std::string_view line);
  std::string_view lines(Index first, Index end) const {
    return {text_.data() + starts_[first], text_.data() + starts_[end]};
  }
  void encode_parts(const AssemblyJob& job, std::vector<std::string>& parts, std::size_t part);

  std::shared_ptr<Originals> originals_;
  std::string text_;
  std::vector<std::size_t> starts_{0};
  std::vector<Index> settings_;
  std::string bytes_;
  std::vector<std::size_t> byte_starts_;
};

}  // namespace takt::mc
