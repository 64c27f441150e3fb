#include "report/instruction_table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "predict/port_solver.h"
#include "report/wording/explanation.h"
#include "report/wording/phrases.h"
#include "support/parallel.h"
#include "support/text.h"

namespace takt {
namespace {

constexpr std::size_t most_chains_shown = 8;
constexpr std::size_t most_port_columns = 7;  // More would push the instructions off a screen.

// By instruction: the letters of the chains that it is on. Empty if no chain matters.
std::vector<std::string> chain_marks(const Explanation& explanation) {
  const std::span<const ExplainedChain> chains = chains_that_matter(explanation);
  std::vector<std::string> marks(chains.empty() ? 0 : explanation.instructions.size());
  for (std::size_t chain = 0; chain < std::min(chains.size(), most_chains_shown); ++chain) {
    for (const Dependence& link : chains[chain].links) {
      std::string& mark = marks[link.from];
      if (!mark.ends_with(chain_letter(chain))) mark += chain_letter(chain);
    }
  }
  return marks;
}

// Of each port of the group.
double group_pressure(const PortGroup& group, const std::vector<double>& pressure) {
  double cycles = 0;
  for_each_port(group.ports, [&](int port) { cycles += pressure[port]; });
  return cycles / std::popcount(group.ports);
}

// The groups of ports that get a column, in the CPU's order, and the totals of the others.
struct PortColumns {
  std::vector<PortGroup> shown;
  std::vector<std::string> left_out;
};

PortColumns choose_port_columns(const Explanation& explanation, bool all_ports) {
  const auto total = [&](const PortGroup& group) {
    return group_pressure(group, explanation.pressure);
  };
  PortColumns columns{explanation.port_groups};
  while (!all_ports && columns.shown.size() > most_port_columns) {
    const auto idlest = std::ranges::min_element(columns.shown, {}, total);
    columns.left_out.push_back(fmt::format("{} {:.2f}", idlest->name, total(*idlest)));
    columns.shown.erase(idlest);
  }
  std::ranges::reverse(columns.left_out);
  return columns;
}

void add_pressures(const Prediction& prediction, const PortColumns& ports,
                   const std::vector<double>& pressure, TextTable& table) {
  for (const PortGroup& group : ports.shown) {
    const bool binds = prediction.bottleneck == Bottleneck::ports &&
                       (group.ports & prediction.bounds.busiest_ports) != 0;
    table.add(pressure_text(group, pressure), binds ? Tint::bad : Tint::plain);
  }
}

std::size_t mnemonic_end(std::string_view text) {
  return std::ranges::find_if(text, [](char c) { return c == ' ' || c == '\t'; }) - text.begin();
}

// With the operands in a column of their own, where the mnemonic leaves room.
void space_instruction(std::string_view text, std::size_t mnemonic_width, std::string& spaced) {
  const std::size_t end = mnemonic_end(text);
  spaced.assign(text.substr(0, end));
  spaced.append(mnemonic_width - std::min(text_width(spaced), mnemonic_width) + 1, ' ');
  spaced += trim(text.substr(end));
}

std::size_t mnemonic_width(const Explanation& explanation) {
  constexpr std::size_t widest = 12;
  std::size_t width = 0;
  for (const ExplainedInstruction& instruction : explanation.instructions) {
    const std::size_t end = mnemonic_end(instruction.listed.text);
    if (end <= widest && end < instruction.listed.text.size()) width = std::max(width, end);
  }
  return width;
}

TextTable instruction_table(const Explanation& explanation, const PortColumns& ports) {
  std::vector<TextTable::Column> columns{
      {explanation.summary.line != 0 ? "line" : "address", TextTable::Align::right},
      {"uops", TextTable::Align::right},
      {"latency ", TextTable::Align::right}};
  for (const PortGroup& group : ports.shown)
    columns.push_back({group.name, TextTable::Align::right});
  columns.insert(columns.end(), {{"chain", TextTable::Align::right}, {}, {}, {}});
  return TextTable(std::move(columns));
}

void add_rows(const Explanation& explanation, const PortColumns& ports,
              std::span<const std::string> marks, std::size_t mnemonic_width, std::size_t first,
              std::size_t end, TextTable& table) {
  table.reserve(end - first + 1);
  std::string text;
  // The first instruction with each cost. Most rows have the figures of an earlier one.
  std::unordered_map<const InstructionCost*, std::size_t> models;
  constexpr std::size_t first_port_column = 3;
  for (std::size_t index = first; index < end; ++index) {
    const ExplainedInstruction& instruction = explanation.instructions[index];
    const ListedInstruction& listed = instruction.listed;
    table.add(instruction_place(explanation, instruction), Tint::faint);
    const auto [model, is_new] = models.try_emplace(instruction.cost.get(), index);
    const ExplainedInstruction& earlier = explanation.instructions[model->second];
    if (is_new || earlier.uops != instruction.uops || earlier.latency != instruction.latency ||
        earlier.on_critical_path != instruction.on_critical_path) {
      table.add(std::to_string(instruction.uops));
      table.add(short_number(instruction.latency) + (instruction.on_critical_path ? '*' : ' '));
    }
    if (is_new) {
      add_pressures(explanation.summary.prediction, ports, instruction.cost->pressure, table);
    } else {
      table.repeat(1 + model->second - first, first_port_column + ports.shown.size());
    }
    table.add(marks.empty() ? std::string_view() : marks[index])
        .add(instruction.blamed ? "●" : "", Tint::bad);
    space_instruction(listed.text, mnemonic_width, text);
    table.add(text, instruction.blamed ? Tint::strong : Tint::plain);
    const bool repeats =
        index != 0 && explanation.instructions[index - 1].listed.source == listed.source;
    // Of a compiled source file, the first column has the line already.
    text.clear();
    if (listed.source.line != 0 && !repeats && !is_in_input(listed.source, explanation.summary)) {
      text.append(short_place(listed.source)).append("  ");
    }
    if (!instruction.notes.empty()) text += notes_text(instruction.notes);
    table.add(text, Tint::faint);
    table.end_row();
  }
}

std::string legend_text(const Explanation& explanation, const PortColumns& ports, Palette palette) {
  const bool blames = std::ranges::any_of(explanation.instructions, &ExplainedInstruction::blamed);
  std::string legend =
      fmt::format("{}* the critical path of one iteration{}", blames ? "● the bottleneck   " : "",
                  ports.shown.empty() ? "" : "   under ports: busy cycles of each");
  if (!ports.left_out.empty()) {
    legend += "\n  less busy (--all-ports): " + printable(join(ports.left_out, ", "));
  }
  return "  " + palette(Tint::faint, legend) + '\n';
}

}  // namespace

std::span<const ExplainedChain> chains_that_matter(const Explanation& explanation) {
  const std::size_t count =
      std::ranges::count_if(explanation.chains, [&](const ExplainedChain& chain) {
        return chain.cycles() * 4 > explanation.summary.prediction.cycles;
      });
  return std::span(explanation.chains).first(count);
}

char chain_letter(std::size_t chain) { return static_cast<char>('A' + chain); }

std::string notes_text(std::span<const Note> notes) {
  std::string text;
  for (const Note note : notes) text.append(text.empty() ? "" : ", ").append(name_of(note));
  return text;
}

std::string pressure_text(const PortGroup& group, const std::vector<double>& pressure) {
  const double cycles = group_pressure(group, pressure);
  if (cycles < 0.005) return {};
  std::array<char, 32> digits{};  // Several times quicker than fmt.
  return {digits.data(),
          std::to_chars(digits.begin(), digits.end(), cycles, std::chars_format::fixed, 2).ptr};
}

std::string instruction_place(const Explanation& explanation,
                              const ExplainedInstruction& instruction) {
  if (explanation.summary.line == 0) return fmt::format("{:x}", instruction.address);
  return instruction.listed.line == 0 ? "" : std::to_string(instruction.listed.line);
}

void append_instructions(std::string& out, const Explanation& explanation, const TextStyle& style) {
  constexpr std::size_t rows_worth_a_thread = 4000;
  const PortColumns ports = choose_port_columns(explanation, style.all_ports);
  const std::vector<std::string> marks = chain_marks(explanation);
  const std::size_t width = mnemonic_width(explanation);
  const std::size_t rows = explanation.instructions.size();
  const std::size_t threads = rows < rows_worth_a_thread ? 1 : style.threads;
  const std::size_t middle = threads > 1 ? rows / 2 : rows;
  constexpr std::size_t apart = 128;  // So that the threads write to different cache lines.
  alignas(apart) TextTable upper = instruction_table(explanation, ports);
  alignas(apart) TextTable lower = upper;
  TextTable::Widths widths;
  TextTable::Widths lower_widths;
  const auto fill_lower = [&] {
    add_rows(explanation, ports, marks, width, middle, rows, lower);
    lower.add("all", Tint::faint).add(std::to_string(explanation.uops));
    lower.add(short_number(explanation.critical_path) + '*');
    add_pressures(explanation.summary.prediction, ports, explanation.pressure, lower);
    lower.end_row();
    lower_widths = lower.widths();
  };
  side_by_side(threads, fill_lower, [&] {
    add_rows(explanation, ports, marks, width, 0, middle, upper);
    widths = upper.widths();
  });
  std::ranges::transform(widths, lower_widths, widths.begin(), std::ranges::max);

  std::string rest;
  out.reserve(out.size() + upper.most_bytes(widths) + lower.most_bytes(widths));
  side_by_side(
      threads, [&] { lower.append_to(rest, widths, false, style.palette); },
      [&] { upper.append_to(out, widths, true, style.palette); });
  out.append(rest).append(legend_text(explanation, ports, style.palette));
}

std::string chains_text(const Explanation& explanation, Palette palette) {
  const std::span<const ExplainedChain> chains = chains_that_matter(explanation);
  TextTable table({{}, {"", TextTable::Align::right}, {}});
  for (std::size_t index = 0; index < std::min(chains.size(), most_chains_shown); ++index) {
    table.add(fmt::format("chain {}", chain_letter(index)));
    table.add(fmt::format("{:.2f}", chains[index].cycles()));
    table.add(chain_text(explanation, chains[index])).end_row();
  }
  if (chains.size() > most_chains_shown) {
    table.add("").add("").add(fmt::format("and {} more", chains.size() - most_chains_shown));
    table.end_row();
  }
  return table.text(palette);
}

}  // namespace takt
