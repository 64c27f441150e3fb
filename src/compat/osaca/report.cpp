#include "compat/osaca/report.h"

#include <algorithm>
#include <iterator>
#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "predict/port_solver.h"
#include "report/wording/explanation.h"
#include "report/wording/phrases.h"
#include "support/text.h"
#include "support/yaml.h"

namespace takt {
namespace {

using RowKind = OsacaRow::Kind;

// What both formats say of a report.
class OsacaFigures {
 public:
  explicit OsacaFigures(const OsacaReport& report)
      : explanation(report.explanation), carried(explanation.instructions.size()) {
    for (const PeerPort& port : report.ports.list) ports.push_back(port.name);
    for (const ExplainedInstruction& one : explanation.instructions)
      pressure.by_op.push_back(one.cost->pressure);
    pressure = peer_pressure(report.ports.list, *report.lowered, pressure);
    unknown =
        std::ranges::count_if(report.rows, [&](const OsacaRow& row) { return is_unknown(row); });
    if (explanation.chains.empty()) return;
    const ExplainedChain& slowest = explanation.chains.front();
    longest_chain = slowest.cycles();
    for (const Dependence& link : slowest.links) {
      carried[link.from] = carried[link.from].value_or(0) + link.latency / slowest.iterations;
    }
  }

  const ExplainedInstruction* instruction(const OsacaRow& row) const {
    return row.kind == RowKind::instruction ? &explanation.instructions[row.instruction] : nullptr;
  }

  bool is_unknown(const OsacaRow& row) const {
    const ExplainedInstruction* known = instruction(row);
    return known == nullptr ? row.kind == RowKind::unreadable
                            : known->cost->timing_source.kind == Source::Kind::placeholder;
  }

  bool uses_no_port(const OsacaRow& row) const {
    return instruction(row) != nullptr && instruction(row)->cost->ports.empty();
  }

  const Explanation& explanation;
  std::vector<std::string> ports;
  PortPressure pressure;
  std::vector<std::optional<double>> carried;  // What each instruction adds to the slowest chain.
  double longest_chain = 0;
  std::size_t unknown = 0;
};

std::string one_line(std::string_view text) {
  std::string line = printable(trim(text));
  std::ranges::replace(line, '\t', ' ');
  return line;
}

std::string osaca_header(const OsacaReport& report) {
  const RegionSummary& summary = report.explanation.summary;
  std::string out = fmt::format(
      "takt {}, in the format of OSACA\n"
      "Analyzed file:      {}\nArchitecture:       {}\nTimestamp:          {}\n",
      report.version, printable(summary.file), printable(report.architecture), report.timestamp);
  if (report.default_architecture)
    out += "\nWARNING: --arch was not given, so this is the default.\n";
  if (report.long_and_unmarked) {
    out +=
        "\nWARNING: This is a whole file without markers. Choose a loop with --lines or "
        "--insert-marker.\n";
  }
  return out + "\n * - uses no port\n X - has no known timing\n";
}

class OsacaTable {
 public:
  OsacaTable(const OsacaReport& report, const OsacaFigures& figures)
      : report_(report), figures_(figures) {
    for (std::size_t port = 0; port < figures.ports.size(); ++port) {
      widths_.push_back(std::max(figures.ports[port].size(),
                                 fmt::formatted_size("{:.2f}", figures.pressure.total[port])));
    }
    for (const OsacaRow& row : report.rows) {
      number_width_ = std::max(number_width_, fmt::formatted_size("{}", row.line));
    }
    latency_width_ = std::max({latency_width_, fmt::formatted_size("{:.1f}", figures.longest_chain),
                               fmt::formatted_size("{:.1f}", figures.explanation.critical_path)});
  }

  std::string text() const {
    std::string titles = std::string(number_width_ + 1, ' ') + '|';
    for (std::size_t port = 0; port < widths_.size(); ++port) {
      titles += fmt::format(" {:^{}} |", figures_.ports[port], widths_[port]);
    }
    titles += fmt::format("| {1:^{0}} | {2:^{0}} |", latency_width_, "CP", "LCD");
    std::string out = fmt::format(
        "\n\nCombined Analysis Report\n------------------------\n{:>{}}\n{}\n{}\n",
        "Port pressure in cycles", titles.size() / 2 + 12, titles, std::string(titles.size(), '-'));
    for (const OsacaRow& row : report_.rows) out += row_text(row);
    return out + '\n' + totals();
  }

 private:
  std::string cells(const std::vector<double>* pressure, std::optional<double> critical,
                    std::optional<double> carried, char bar) const {
    constexpr double least_shown = 0.005;
    std::string out(1, bar);
    for (std::size_t port = 0; port < widths_.size(); ++port) {
      const bool shown = pressure != nullptr && (*pressure)[port] >= least_shown;
      if (shown) {
        fmt::format_to(std::back_inserter(out), " {:>{}.2f} ", (*pressure)[port], widths_[port]);
      } else {
        out.append(widths_[port] + 2, ' ');
      }
      out += bar;
    }
    out += bar;
    for (const std::optional<double> latency : {critical, carried}) {
      out += fmt::format(" {:>{}} {}", latency ? fmt::format("{:.1f}", *latency) : "",
                         latency_width_, bar);
    }
    return out;
  }

  std::string row_text(const OsacaRow& row) const {
    std::string middle;
    if (const ExplainedInstruction* instruction = figures_.instruction(row)) {
      middle = cells(&figures_.pressure.by_op[row.instruction],
                     instruction->on_critical_path ? std::optional(instruction->critical_latency)
                                                   : std::nullopt,
                     figures_.carried[row.instruction], '|');
    } else {
      middle = cells(nullptr, {}, {}, '|');
    }
    const char mark = figures_.is_unknown(row) ? 'X' : figures_.uses_no_port(row) ? '*' : ' ';
    return fmt::format("{:>{}} {} {} {}\n", row.line, number_width_, middle, mark,
                       one_line(row.text));
  }

  std::string totals() const {
    if (figures_.unknown > 0 && !report_.ignore_unknown) {
      return fmt::format(
          "WARNING: The performance data for {} is missing.\n"
          "No final analysis is given; --ignore-unknown gives one all the same.\n",
          counted(figures_.unknown, "instruction"));
    }
    const Explanation& explanation = figures_.explanation;
    std::string line =
        std::string(number_width_ + 1, ' ') +
        cells(&figures_.pressure.total, explanation.critical_path, figures_.longest_chain, ' ');
    line.erase(line.find_last_not_of(' ') + 1);
    return line + '\n';
  }

  const OsacaReport& report_;
  const OsacaFigures& figures_;
  std::vector<std::size_t> widths_;
  std::size_t number_width_ = 4;
  std::size_t latency_width_ = 4;
};

std::string osaca_chains(const Explanation& explanation) {
  std::vector<const ExplainedChain*> chains;
  chains.reserve(explanation.chains.size());
  for (const ExplainedChain& chain : explanation.chains) chains.push_back(&chain);
  std::ranges::sort(chains, {}, [](const ExplainedChain* chain) {
    return std::pair(chain->links[0].from, chain);
  });

  std::string out =
      "\n\nLoop-Carried Dependencies Analysis Report\n-----------------------------------------\n";
  for (const ExplainedChain* chain : chains) {
    std::vector<std::uint32_t> lines;
    lines.reserve(chain->links.size());
    for (const Dependence& link : chain->links)
      lines.push_back(explanation.instructions[link.from].listed.line);
    out += fmt::format("{:4} | {:4.1f} | {:36}| [{}]\n", lines[0], chain->cycles(),
                       one_line(explanation.instructions[chain->links[0].from].listed.text),
                       fmt::join(lines, ", "));
  }
  return out;
}

constexpr Yaml::Style inline_style = Yaml::Style::flow;

// With a point, so that it reads back as a float.
Yaml yaml_float(double value) {
  std::string text = fmt::format("{:.4f}", value);
  text.erase(std::max(text.find_last_not_of('0'), text.find('.') + 1) + 1);
  return Yaml::bare(text);
}

Yaml yaml_pressure(const OsacaFigures& figures, const std::vector<double>* pressure) {
  Yaml map = Yaml::map(inline_style);
  for (std::size_t port = 0; port < figures.ports.size(); ++port) {
    map.set(Yaml::text(figures.ports[port]),
            yaml_float(pressure == nullptr ? 0 : (*pressure)[port]));
  }
  return map;
}

// Splits at the commas outside brackets.
std::vector<std::string_view> written_operands(std::string_view text) {
  std::vector<std::string_view> operands;
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t i = 0; !text.empty() && i <= text.size(); ++i) {
    const char c = i < text.size() ? text[i] : ',';
    if (c == '(' || c == '[' || c == '{') ++depth;
    if (c == ')' || c == ']' || c == '}') --depth;
    if (c != ',' || (depth > 0 && i < text.size())) continue;
    operands.push_back(trim(text.substr(start, i - start)));
    start = i + 1;
  }
  return operands;
}

Yaml yaml_semantic_operands(const Instruction* instruction, Isa isa, Syntax syntax) {
  std::vector<std::string> sources;
  std::vector<std::string> destinations;
  std::vector<std::string> both;
  if (instruction != nullptr) {
    const auto add = [](std::vector<std::string>& names, const std::string& name) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    };
    const auto names = [](const auto& uses, Register reg) {
      return std::ranges::any_of(uses, [&](const auto& use) { return use.reg.id() == reg.id(); });
    };
    for (const Read& read : instruction->reads) {
      if (!names(instruction->writes, read.reg)) add(sources, register_name(isa, read.reg, syntax));
    }
    for (const Write& write : instruction->writes) {
      add(names(instruction->reads, write.reg) ? both : destinations,
          register_name(isa, write.reg, syntax));
    }
    for (const MemoryAccess& access : instruction->accesses) {
      add(!access.stores ? sources : access.loads ? both : destinations, "memory");
    }
  }
  return Yaml::map(inline_style)
      .set("source", Yaml::texts(sources, inline_style))
      .set("destination", Yaml::texts(destinations, inline_style))
      .set("src_dst", Yaml::texts(both, inline_style));
}

Yaml yaml_port_uops(const OsacaReport& report, const Uops& uops) {
  Yaml list = Yaml::list(inline_style);
  for (const Uop& uop : uops) {
    std::vector<std::string_view> ports;
    for (const PeerPort& one : report.ports.list) {
      if (one.shows == PeerPort::Shows::port && (uop.ports >> one.port & 1) != 0)
        ports.emplace_back(one.name);
    }
    if (ports.empty()) continue;
    list.add(Yaml::map().set("Ports", Yaml::texts(ports)).set("Cycles", yaml_float(uop.cycles)));
  }
  return list;
}

Yaml yaml_kernel_entry(const OsacaReport& report, const OsacaFigures& figures,
                       const OsacaRow& row) {
  const ExplainedInstruction none;
  const ExplainedInstruction* known = figures.instruction(row);
  const ExplainedInstruction& instruction = known != nullptr ? *known : none;
  const LoweredBlock& lowered = *report.lowered;
  const Op* op = known != nullptr ? &lowered.ops[row.instruction] : nullptr;
  const Uops uops = op != nullptr ? uops_of(lowered, *op) : Uops();
  PortDemands demands;
  demands.add({uops.data(), uops.size()});
  std::vector<std::string_view> flags;
  if (figures.is_unknown(row)) flags = {"tp_unknown", "lt_unknown"};
  if (figures.uses_no_port(row)) flags.emplace_back("not_bound");
  if (op != nullptr && op->instruction->has(Trait::load)) flags.emplace_back("performs_load");
  if (op != nullptr && op->instruction->has(Trait::store)) flags.emplace_back("performs_store");

  const std::string text = one_line(row.text);
  const bool is_code = row.kind == RowKind::instruction || row.kind == RowKind::unreadable;
  const std::string word =
      text.substr(0, text.find_first_of(row.kind == RowKind::label ? ":" : " "));
  const auto if_it_is = [](bool is, std::string_view value) {
    return is ? Yaml::text(value) : Yaml::bare("null");
  };
  const auto operands = written_operands(is_code ? std::string_view(text).substr(word.size()) : "");
  const double carried = known != nullptr ? figures.carried[row.instruction].value_or(0) : 0;
  const double without_load =
      op != nullptr ? std::min<double>(op->timing->latency, instruction.latency) : 0;
  const auto* pressure = known != nullptr ? &figures.pressure.by_op[row.instruction] : nullptr;
  return Yaml::map()
      .set("Line", Yaml::text(text))
      .set("LineNumber", Yaml::bare(std::to_string(row.line)))
      .set("Flags", Yaml::texts(flags, inline_style))
      .set("Instruction", if_it_is(is_code, word))
      .set("Operands", Yaml::texts(operands, inline_style))
      .set("SemanticOperands", yaml_semantic_operands(op != nullptr ? op->instruction : nullptr,
                                                      lowered.block->isa, report.syntax))
      .set("Label", if_it_is(row.kind == RowKind::label, word))
      .set("Directive", if_it_is(row.kind == RowKind::directive, text))
      .set("Comment", if_it_is(row.kind == RowKind::comment, text))
      .set("Latency", yaml_float(instruction.latency))
      .set("LatencyCP", yaml_float(instruction.critical_latency))
      .set("LatencyLCD", yaml_float(carried))
      .set("LatencyWithoutLoad", yaml_float(without_load))
      .set("Throughput", yaml_float(busiest_ports(demands.all()).cycles))
      .set("PortPressure", yaml_pressure(figures, pressure))
      .set("PortUops", yaml_port_uops(report, uops));
}

}  // namespace

std::string osaca_text(const OsacaReport& report) {
  const OsacaFigures figures(report);
  std::string out = osaca_header(report);
  if (figures.unknown == 0 || report.ignore_unknown) {
    const RegionSummary& summary = report.explanation.summary;
    out += fmt::format("\nPrediction:         {:.2f} cycles/iteration, bound by {}\n",
                       summary.prediction.cycles, printable(limit_text(summary.limit)));
  }
  return out + OsacaTable(report, figures).text() + osaca_chains(report.explanation);
}

std::string osaca_yaml(const OsacaReport& report) {
  const OsacaFigures figures(report);
  const Explanation& explanation = report.explanation;
  std::vector<std::string_view> warnings;
  if (report.default_architecture) warnings.emplace_back("ArchWarning");
  if (report.long_and_unmarked) warnings.emplace_back("LengthWarning");
  if (figures.unknown > 0) warnings.emplace_back("UnknownInstrWarning");

  Yaml kernel = Yaml::list();
  for (const OsacaRow& row : report.rows) kernel.add(yaml_kernel_entry(report, figures, row));
  return Yaml::map()
      .set("Header", Yaml::map()
                         .set("Version", Yaml::text(report.version))
                         .set("FileName", Yaml::text(explanation.summary.file))
                         .set("Architecture", Yaml::text(to_lower(report.architecture)))
                         .set("Timestamp", Yaml::text(report.timestamp)))
      .set("Warnings", Yaml::texts(warnings, inline_style))
      .set("Kernel", std::move(kernel))
      .set("Summary", Yaml::map()
                          .set("PortPressure", yaml_pressure(figures, &figures.pressure.total))
                          .set("CriticalPath", yaml_float(explanation.critical_path))
                          .set("LCD", yaml_float(figures.longest_chain))
                          .set("Cycles", yaml_float(explanation.summary.prediction.cycles)))
      .set("Target", Yaml::map()
                         .set("Name", Yaml::text(report.architecture))
                         .set("Ports", Yaml::texts(figures.ports, inline_style)))
      .document();
}

}  // namespace takt
