#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "explain/explanation.h"
#include "model/cpu.h"
#include "report/text_table.h"
#include "session/results.h"

namespace takt {

struct TextStyle {
  Palette palette;
  bool all_ports = false;   // Otherwise only the busiest get columns.
  std::size_t threads = 1;  // That a long table may use.
};

// A statement under a region's headline. The text report and the page both show each.
struct Remark {
  enum class Kind : std::uint8_t { cause, what_if, advice, note, doubt, nest };

  Kind kind = Kind::note;
  std::string label;  // Such as "path"; may be empty.
  std::string text;
  double speedup = 1;
  std::vector<std::uint32_t> instructions;  // That it speaks of.
};

std::vector<Remark> remarks_of(const Explanation& explanation);
std::vector<Remark> remarks_of(const RegionSummary& summary);  // Those that need no explanation.
Remark what_if_remark(const Explanation& explanation, const WhatIf& what_if);

struct BoundBar {
  std::string name;
  double cycles = 0;
  bool binds = false;
};

std::vector<BoundBar> bound_bars(const Explanation& explanation);
// The bytes of an iteration, and the cycles for each. Empty if it has no main array.
std::string work_text(const Explanation& explanation);
std::string_view cycles_unit(const RegionSummary& summary);
// "1.25x", "4.0x".
std::string times_text(double speedup);

// The answer and the tree of an outer loop or a function.
std::string outer_nest_text(const RegionSummary& summary, const Cpu& cpu, Palette palette);

// The answer, the bounds, the instructions, their chains and source lines, and the simulation.
std::string region_text(const Explanation& explanation, const Cpu& cpu,
                        std::span<const SourceText> sources, const TextStyle& style);

// A line for each piece of advice, as a compiler words a warning, so that editors can go to it.
std::string editor_text(const Explanation& explanation);

// A line for each, after "warning:".
std::string warnings_text(std::span<const std::string> warnings, Palette palette);

// Adds each of a region's warnings, after its place.
void add_placed_warnings(const RegionSummary& summary, std::vector<std::string>& warnings);

// Whether a source line is of the input itself, which takt compiled.
bool is_in_input(const SourceLine& source, const RegionSummary& summary);

}  // namespace takt
