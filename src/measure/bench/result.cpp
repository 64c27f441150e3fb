#include "measure/bench/result.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <iterator>

#include <fmt/format.h>

#include "mc/isas.h"
#include "support/text.h"
#include "support/yaml.h"

namespace takt {
namespace {

constexpr auto mode_names =
    std::to_array<std::string_view>({"latency", "inverse_throughput", "uops"});
constexpr std::string_view no_register = "%noreg";

Yaml value_yaml(const BenchResult::Value& value) {
  const auto figure = [](double number) { return Yaml::bare(fmt::format("{:.6g}", number)); };
  Yaml counts = Yaml::map();
  for (const auto& [event, count] : value.validation_counts) {
    counts.set(event, Yaml::bare(std::to_string(count)));
  }
  return Yaml::map(Yaml::Style::flow)
      .set("key", Yaml::bare(value.key))
      .set("value", figure(value.value))
      .set("per_snippet_value", figure(value.per_snippet))
      .set("validation_counters", counts);
}

std::optional<Operand> keyed_operand(mc::InstructionBuilder& builder, std::string_view word) {
  constexpr std::string_view immediate_prefix = "i_0x";
  if (word.starts_with(immediate_prefix)) {
    // LLVM writes all 64 bits of a negative one, but reads it back only with a sign.
    word.remove_prefix(immediate_prefix.size());
    const bool negative = word.starts_with('-');
    std::uint64_t bits = 0;
    const char* end = word.data() + word.size();
    if (std::from_chars(word.data() + (negative ? 1 : 0), end, bits, 16).ptr != end) return {};
    return Operand{static_cast<std::int64_t>(negative ? -bits : bits), Operand::Kind::immediate};
  }
  const std::optional<std::int64_t> number = word == no_register ? 0 : builder.find_register(word);
  if (!number) return std::nullopt;
  return Operand{*number, Operand::Kind::reg};
}

}  // namespace

std::string_view mode_name(BenchMode mode) { return mode_names[static_cast<std::size_t>(mode)]; }

std::optional<BenchMode> find_mode(std::string_view name) {
  const auto* found = std::ranges::find(mode_names, name);
  if (found == mode_names.end()) return std::nullopt;
  return static_cast<BenchMode>(found - mode_names.begin());
}

std::string_view BenchResult::opcode() const {
  if (instructions.empty()) return {};
  const std::string_view first = instructions.front();
  return first.substr(0, first.find(' '));
}

std::optional<Isa> BenchResult::isa() const { return mc::isa_of_triple(triple); }

std::string result_yaml(const BenchResult& result) {
  Yaml values = Yaml::list();
  for (const BenchResult::Value& value : result.values) values.add(value_yaml(value));
  return Yaml::map()
      .set("mode", Yaml::bare(mode_name(result.mode)))
      .set("key", Yaml::map()
                      .set("instructions", Yaml::texts(result.instructions))
                      .set("config", Yaml::text(result.config))
                      .set("register_initial_values", Yaml::texts(result.initial_values)))
      .set("cpu_name", Yaml::bare(result.cpu))
      .set("llvm_triple", Yaml::bare(result.triple))
      .set("min_instructions", Yaml::bare(std::to_string(result.min_instructions)))
      .set("measurements", values)
      .set("error", Yaml::text(result.error))
      .set("info", Yaml::text(result.info))
      .set("assembled_snippet", Yaml::bare(result.assembled_hex))
      .document(Yaml::Markers::yes);
}

std::string instruction_key(const mc::InstructionBuilder& builder, std::uint32_t opcode,
                            std::span<const Operand> operands) {
  std::string key(builder.opcode_name(opcode));
  for (const auto& [value, kind] : operands) {
    key += ' ';
    if (kind == Operand::Kind::reg) {
      key += value == 0 ? no_register : builder.register_name(value);
    } else {
      fmt::format_to(std::back_inserter(key), "i_0x{:x}", std::int64_t{value});
    }
  }
  return key;
}

std::optional<Instruction> keyed_instruction(mc::InstructionBuilder& builder,
                                             std::string_view key) {
  const std::vector<std::string_view> words = split(trim(key), ' ');
  const std::optional<std::uint32_t> opcode = builder.find_opcode(words.front());
  if (!opcode) return std::nullopt;
  std::vector<Operand> operands;
  for (const std::string_view word : std::span(words).subspan(1)) {
    if (const auto operand = keyed_operand(builder, word)) operands.push_back(*operand);
  }
  if (auto instruction = builder.build(*opcode, operands)) return instruction;
  return builder.build(*opcode, builder.plain_operands(*opcode));
}

}  // namespace takt
