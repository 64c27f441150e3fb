#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "report/text_report.h"

namespace takt {

// A row for each instruction, with its ports and the letters of its chains.
void append_instructions(std::string& out, const Explanation& explanation, const TextStyle& style);
// The chains that those letters stand for.
std::string chains_text(const Explanation& explanation, Palette palette);

// Those that would bind if the loop became four times as fast.
std::span<const ExplainedChain> chains_that_matter(const Explanation& explanation);
char chain_letter(std::size_t chain);

// The cells of that table, which the page has too.
std::string instruction_place(const Explanation& explanation,
                              const ExplainedInstruction& instruction);
std::string pressure_text(const PortGroup& group, const std::vector<double>& pressure);
std::string notes_text(std::span<const Note> notes);

}  // namespace takt
