#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "input/functions.h"
#include "isa/region.h"
#include "mc/decoder.h"

// How the user knows the code at an address.
namespace takt {

// "line 14" in a listing, and otherwise "0x1a0".
std::string place_name(const Program& program, std::size_t section, std::uint64_t address);

// Its lines in the input and in the source, with no text. `statement` holds it, or is null.
ListedInstruction lines_of(const Program& program, std::size_t section, std::uint64_t address,
                           const mc::CodeImage::Statement* statement);

// The user's own words where they name just this instruction, and otherwise its disassembly.
std::string text_of(const Program& program, std::size_t section, const Instruction& instruction,
                    const mc::CodeImage::Statement* statement, mc::Decoder& decoder);

// The label at `address`, by preference the one that the instruction at `jump` names.
std::string label_at(const mc::CodeImage& image, std::size_t section, std::uint64_t address,
                     std::uint64_t jump);

}  // namespace takt
