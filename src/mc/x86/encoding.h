#pragma once

#include <cstdint>

#include "isa/instruction.h"

namespace takt::mc::x86 {

// What the bytes of an instruction say that LLVM's decoding does not keep.
struct Encoding {
  std::uint8_t opcode_position = 0;
  bool locked = false;
  bool repeat_prefix = false;
  bool vex = false;  // VEX, XOP or EVEX.
  bool length_changing_prefix = false;
  // Where the instruction has a ModRM address.
  std::uint8_t displacement_bytes = 0;
};

Encoding scan_encoding(const Instruction& instruction, bool long_mode, bool has_modrm_address);

}  // namespace takt::mc::x86
