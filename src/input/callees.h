#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>

#include "flow/code.h"
#include "input/functions.h"
#include "input/jump_target.h"
#include "input/scan.h"

namespace takt {

// Follows calls through relocations, stubs and the linker's tables to the code that they run, and
// tells whether that returns. It remembers its answers, and serves one thread.
class CalleeFinder {
 public:
  CalleeFinder(std::span<const Program> programs, mc::Decoder& decoder)
      : programs_(programs), decoder_(decoder) {}

  // Of a call or a jump in the given section. `targets` is needed only for an indirect one.
  Callee callee_of(CodeAddress section, const ScannedInstruction& call, JumpTargets* targets);

 private:
  struct Definition {
    CodeAddress place;
    bool is_local = false;
  };

  const CodeSection& section_of(CodeAddress place) const;
  Callee resolve(CodeAddress from, const LinkedValue& value);
  Callee at_address(CodeAddress from, std::uint64_t address);
  Callee in_slot(CodeAddress from, std::uint64_t address);
  Callee named(CodeAddress from, std::string_view symbol, std::int64_t addend);
  std::optional<CodeAddress> definition_of(std::uint32_t image, std::string_view symbol);
  Callee starting_at(CodeAddress entry);
  std::optional<Callee> behind_stub(CodeAddress entry, const Function& function);
  bool has_way_out(CodeAddress entry, std::uint64_t end);

  std::span<const Program> programs_;
  mc::Decoder& decoder_;
  std::map<CodeAddress, Callee> known_;  // Those that Function::returns does not settle.
  std::unordered_multimap<std::string_view, Definition> definitions_;  // Made when first needed.
  int depth_ = 0;
};

}  // namespace takt
