#include "mc/x86/encoding.h"

#include <cstddef>

namespace takt::mc::x86 {
namespace {

bool is_segment_prefix(std::uint8_t byte) {
  return (byte & 0xe7) == 0x26 || byte == 0x64 || byte == 0x65;
}

// The one-byte opcodes whose immediate is 16 or 32 bits, by the operand size.
bool immediate_follows_operand_size(std::uint8_t opcode, std::uint8_t modrm) {
  const bool accumulator_arithmetic = (opcode & 0xc7) == 0x05;
  const bool move_to_register = (opcode & 0xf8) == 0xb8;
  const bool test = opcode == 0xa9 || (opcode == 0xf7 && (modrm & 0x30) == 0);
  return accumulator_arithmetic || move_to_register || test || opcode == 0x68 || opcode == 0x69 ||
         opcode == 0x81 || opcode == 0xc7;
}

// Outside long mode, these bytes are other instructions unless the next looks like a register
// ModRM.
int vex_length(std::uint8_t first, std::uint8_t second, bool long_mode) {
  if (first == 0x8f) return (second & 0x1f) >= 8 ? 3 : 0;
  if (!long_mode && second < 0xc0) return 0;
  return first == 0xc5 ? 2 : first == 0xc4 ? 3 : first == 0x62 ? 4 : 0;
}

std::uint8_t displacement_size(std::uint8_t modrm, std::uint8_t sib, bool short_addresses) {
  const int mod = modrm >> 6;
  const int rm = modrm & 7;
  if (mod == 1) return 1;
  if (short_addresses) return mod == 2 || rm == 6 ? 2 : 0;
  return mod == 2 || rm == 5 || (rm == 4 && (sib & 7) == 5) ? 4 : 0;
}

}  // namespace

Encoding scan_encoding(const Instruction& instruction, bool long_mode, bool has_modrm_address) {
  const auto at = [&](std::size_t index) -> std::uint8_t {
    return index < instruction.length ? instruction.encoding[index] : 0;
  };
  Encoding encoding;
  bool short_operands = false;
  bool short_addresses = false;
  bool wide = false;
  std::size_t position = 0;
  for (;; ++position) {
    const std::uint8_t byte = at(position);
    const bool rex = long_mode && (byte & 0xf0) == 0x40;
    if (byte == 0x66) {
      short_operands = true;
    } else if (byte == 0x67) {
      short_addresses = !long_mode;
    } else if (byte == 0xf0) {
      encoding.locked = true;
    } else if (byte == 0xf2 || byte == 0xf3) {
      encoding.repeat_prefix = true;
    } else if (!rex && !is_segment_prefix(byte)) {
      break;
    }
    wide = rex && (byte & 8) != 0;
  }

  const std::uint8_t first = at(position);
  const std::uint8_t second = at(position + 1);
  if (first == 0x0f) {
    position += second == 0x38 || second == 0x3a ? 2 : 1;
  } else if (const int length = vex_length(first, second, long_mode); length != 0) {
    encoding.vex = true;
    position += length;
  } else if (long_mode && first == 0xd5) {
    position += 2;  // REX2.
  } else if (short_operands && !wide) {
    encoding.length_changing_prefix = immediate_follows_operand_size(first, second);
  }
  encoding.opcode_position = static_cast<std::uint8_t>(position);

  if (has_modrm_address) {
    encoding.displacement_bytes =
        displacement_size(at(position + 1), at(position + 2), short_addresses);
    encoding.length_changing_prefix |= short_addresses;
  }
  return encoding;
}

}  // namespace takt::mc::x86
