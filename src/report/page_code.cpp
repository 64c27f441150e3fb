#include "report/page_code.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "report/instruction_table.h"
#include "report/simulation_text.h"
#include "report/wording/explanation.h"
#include "report/wording/phrases.h"

namespace takt {
namespace {

void append_cell(std::string& table, std::string_view text) {
  for (const char c : text) table += c == '\t' || c == '\n' ? ' ' : c;
  table += '\t';
}

// The lines of source that are quoted or that an instruction comes from, by file and line.
class PageLines {
 public:
  PageLines(const Explanation& explanation, std::span<const SourceText> sources) {
    for (const SourceText& source : sources) lines_[key_of(source.place)].source = &source;
    for (const ExplainedInstruction& instruction : explanation.instructions) {
      if (instruction.listed.source.line != 0)
        lines_.try_emplace(key_of(instruction.listed.source));
    }
    for (auto& [key, line] : lines_) {
      if (files.empty() || files.back().get_ref<std::string&>() != key.first) {
        files.push_back(key.first);
      }
      line.index = lines.size();
      Json json{{"file", files.size() - 1}, {"line", key.second}};
      if (line.source != nullptr) {
        json["text"] = line.source->text;
        json["indent"] = line.source->indent;
      }
      lines.push_back(std::move(json));
    }
  }

  std::string index_of(const SourceLine& place) const {
    return place.line == 0 ? "" : std::to_string(lines_.at(key_of(place)).index);
  }

  Json files = Json::array();
  Json lines = Json::array();

 private:
  using Key = std::pair<std::string_view, std::uint32_t>;
  struct Line {
    std::size_t index = 0;
    const SourceText* source = nullptr;
  };
  static Key key_of(const SourceLine& place) { return {place.file, place.line}; }

  std::map<Key, Line> lines_;
};

void append_instruction(std::string& table, const Explanation& explanation,
                        const ExplainedInstruction& one, const PageLines& lines) {
  append_cell(table, instruction_place(explanation, one));
  append_cell(table, one.listed.text);
  fmt::format_to(std::back_inserter(table), "{}\t{}\t{}{}\t", one.uops, short_number(one.latency),
                 one.blamed ? "b" : "", one.on_critical_path ? "c" : "");
  append_cell(table, notes_text(one.notes));
  append_cell(table, lines.index_of(one.listed.source));
  append_cell(table, fmt::format("{} on {}; timing: {} {}", one.opcode,
                                 one.cost->ports.empty() ? "no port" : ports_text(one),
                                 source_kind_name(one.cost->timing_source.kind),
                                 one.cost->timing_source.detail));
  for (const PortGroup& group : explanation.port_groups) {
    append_cell(table, pressure_text(group, one.cost->pressure));
  }
  table.back() = '\n';
}

Json page_chains(const Explanation& explanation) {
  constexpr std::size_t most_drawn = 6;
  const auto link_json = [&](const Dependence& link) {
    return Json{link.from, link.to, link.distance,
                fmt::format("{}: {}", carrier_text(explanation, link.kind, link.reg),
                            counted(link.latency, "cycle"))};
  };
  Json chains = Json::array();
  for (const ExplainedChain& chain : chains_that_matter(explanation)) {
    if (chains.size() == most_drawn) break;
    chains.push_back({{"name", fmt::format("chain {}", chain_letter(chains.size()))},
                      {"cycles", fmt::format("{:.2f}", chain.cycles())},
                      {"text", chain_text(explanation, chain)},
                      {"links", json_list(chain.links, link_json)}});
  }
  return chains;
}

}  // namespace

Json page_code(const Explanation& explanation, std::span<const SourceText> sources) {
  PageLines lines(explanation, sources);
  std::string table;
  for (const ExplainedInstruction& instruction : explanation.instructions) {
    append_instruction(table, explanation, instruction, lines);
  }
  std::vector total{std::to_string(explanation.uops), short_number(explanation.critical_path)};
  for (const PortGroup& group : explanation.port_groups) {
    total.push_back(pressure_text(group, explanation.pressure));
  }
  Json code = Json::object();
  code["place"] = explanation.summary.line != 0 ? "line" : "address";
  code["cycles"] = rounded(explanation.summary.prediction.cycles);
  code["ports"] = json_list(explanation.port_groups, std::mem_fn(&PortGroup::name));
  code["instructions"] = std::move(table);
  code["total"] = total;
  code["outer"] = explanation.summary.has_inner_loops;
  code["chains"] = explanation.summary.has_inner_loops ? Json::array() : page_chains(explanation);
  code["files"] = std::move(lines.files);
  code["lines"] = std::move(lines.lines);
  return code;
}

std::string page_timeline(const Explanation& explanation, const Cpu& cpu) {
  std::string table;
  if (!explanation.timeline) return table;
  const std::int64_t ops = std::ssize(explanation.instructions);
  for (const Execution& row : explanation.timeline->rows) {
    for (const std::int64_t value :
         {row.dispatched, row.ready.value_or(row.executed), row.issued.value_or(row.executed),
          row.executed, row.retired,
          row.producer ? row.producer->iteration * ops + row.producer->op : -1}) {
      const fmt::format_int digits(value);
      table.append(digits.data(), digits.size()) += '\t';
    }
    append_cell(table, wait_description(row, explanation, cpu));
    table.back() = '\n';
  }
  return table;
}

}  // namespace takt
