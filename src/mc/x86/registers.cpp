#include "mc/x86/registers.h"

#include <array>
#include <bit>
#include <string_view>

namespace takt::mc::x86 {
namespace {

struct RegisterClass {
  std::string_view name;  // LLVM's.
  RegisterFile file;
  std::uint8_t bytes;
  std::uint8_t first_number = 0;
};

constexpr std::array<RegisterClass, 12> register_classes{{
    {"GR8", RegisterFile::integer, 1},
    {"GR16", RegisterFile::integer, 2},
    {"GR32", RegisterFile::integer, 4},
    {"GR64", RegisterFile::integer, 8},
    {"VR128X", RegisterFile::vector, 16},
    {"VR256X", RegisterFile::vector, 32},
    {"VR512", RegisterFile::vector, 64},
    {"VK64", RegisterFile::predicate, 8},
    {"VK16PAIR", RegisterFile::predicate, 8},
    {"RST", RegisterFile::floating, 10},
    {"VR64", RegisterFile::floating, 8, 8},
    {"TILE", RegisterFile::special, 64, 8},
}};

}  // namespace

RegisterMap::RegisterMap(const llvm::MCRegisterInfo& info) : entries_(info.getNumRegs()) {
  for (const llvm::MCRegisterClass& members : info.regclasses()) {
    const std::string_view name = info.getRegClassName(&members);
    for (const RegisterClass& known : register_classes) {
      if (known.name != name) continue;
      for (const llvm::MCPhysReg member : members) {
        const int number = known.first_number + info.getEncodingValue(member);
        entries_[member].reg = {known.file, static_cast<std::uint8_t>(number), known.bytes};
      }
    }
  }
  for (unsigned number = 1; number < entries_.size(); ++number) {
    Entry& entry = entries_[number];
    const std::string_view name = info.getName(number);
    entry.is_ip = name == "RIP" || name == "EIP";
    entry.is_eflags = name == "EFLAGS";
    entry.segment = name == "FS" ? 1 : name == "GS" ? 2 : 0;
    if (entry.is_ip) entry.reg = {};
    if (name.size() == 2 && name.ends_with('H')) {
      entry.reg.number -= 4;  // ah is encoded as 4.
      entry.reg.high_byte = true;
    }
    if (const auto first = names_of(entry.reg)) names_[*first + entry.reg.number] = number;
  }
}

std::optional<std::uint16_t> RegisterMap::names_of(Register reg) {
  const bool is_listed = reg.file == RegisterFile::integer
                             ? !reg.high_byte
                             : reg.file == RegisterFile::vector && reg.bytes <= 32;
  if (!is_listed || reg.number >= names_per_class) return std::nullopt;
  return names_per_class * std::countr_zero(reg.bytes);
}

}  // namespace takt::mc::x86
