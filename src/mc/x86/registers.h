#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "isa/register.h"
#include "mc/target.h"

namespace takt::mc::x86 {

enum IntegerNumber : std::uint8_t { rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi };

constexpr Register integer_register(IntegerNumber number, int bytes) {
  return {RegisterFile::integer, number, static_cast<std::uint8_t>(bytes)};
}

constexpr Register flag_register(FlagGroup group) { return {RegisterFile::flags, group, 1}; }

// st(i). Its number counts from the top of the stack until the block is finished.
constexpr Register x87_register(int depth) {
  return {RegisterFile::floating, static_cast<std::uint8_t>(depth & 7), 10};
}

constexpr bool is_x87_register(Register reg) {
  return reg.file == RegisterFile::floating && reg.number < 8;
}

// Translates LLVM's register numbers.
class RegisterMap {
 public:
  explicit RegisterMap(const llvm::MCRegisterInfo& info);

  // Absent for those that carry no dependence worth following, such as MXCSR and the segments.
  Register operator[](std::int64_t number) const { return entries_[number].reg; }

  bool is_instruction_pointer(std::int64_t number) const { return entries_[number].is_ip; }
  bool is_eflags(std::int64_t number) const { return entries_[number].is_eflags; }
  // As MemoryAccess::segment.
  std::uint8_t segment(std::int64_t number) const { return entries_[number].segment; }

  // The other way: LLVM's numbers of the first 16 integer registers of each width, and of xmm and
  // ymm. names_of() gives where those of a register's class start, if it is in one of these.
  static constexpr std::size_t names_per_class = 16;
  const std::uint16_t* names() const { return names_.data(); }
  static std::optional<std::uint16_t> names_of(Register reg);

 private:
  struct Entry {
    Register reg;
    bool is_ip = false;
    bool is_eflags = false;
    std::uint8_t segment = 0;
  };
  std::vector<Entry> entries_;
  std::array<std::uint16_t, 6 * names_per_class> names_{};
};

}  // namespace takt::mc::x86
