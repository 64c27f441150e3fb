#include "model/parameters.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <vector>

#include <boost/algorithm/string/replace.hpp>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "helpers/program.h"
#include "model/definition.h"
#include "predict/excerpt_timer.h"
#include "report/json_report.h"
#include "session/cpus.h"
#include "session/session.h"
#include "support/file.h"
#include "support/toml_value.h"

namespace takt {
namespace {

TomlDocument parameter_cases() {
  return parse_toml(read_file(test::project_path("tests/data/parameters.toml")), "parameters.toml");
}

std::string text_or(const TomlValue& table, std::string_view key, const char* otherwise) {
  const TomlValue* value = table.find(key);
  return value != nullptr ? value->text : otherwise;
}

// Of a profiled run of the code, in which every indirect branch has a slow target.
double excerpt_cycles(const Block& block, Predictor& predictor) {
  constexpr int rounds = 200;
  Excerpt excerpt{.block = block};
  excerpt.block.instructions.clear();
  for (int round = 0; round < rounds; ++round) {
    for (const Instruction& instruction : block.instructions) {
      excerpt.block.instructions.push_back(instruction);
      excerpt.steps.push_back({.has_slow_target = instruction.flow == Flow::indirect_jump});
    }
  }
  ExcerptTimer timer(predictor);
  PathCost all;
  for (const PathCost& cost : timer.time(excerpt)) all.add(cost);
  return all.cycles / rounds;
}

// Of the outermost loop.
double figure_of_case(const TomlValue& one, const std::string& model) {
  session::Request request;
  request.input.path = "case.s";
  request.input.contents = one.find("loop") != nullptr
                               ? ".p2align 6; 1: " + one.at("loop").text + "; dec %rcx; jnz 1b\n"
                               : one.at("code").text + "\n";
  request.prediction.choice.model = model;
  place_data(text_or(one, "data", "L1"), one.find("huge_pages") != nullptr,
             request.prediction.assumptions.conditions);
  const session::Session session(request);
  session::Worker worker = session.workers().front().clone();
  const Region& region = worker.load(session.input(), session.count(true) - 1);
  if (one.find("profiled") != nullptr) return excerpt_cycles(region.block, worker.predictor());
  const auto json = nlohmann::json::parse(
      summary_json(worker.analyze(session::Parts::summary()).explanation.summary));
  const auto& figure = json.at(nlohmann::json::json_pointer(text_or(one, "figure", "/cycles")));
  return figure.is_boolean() ? static_cast<double>(figure.get<bool>()) : figure.get<double>();
}

TEST(Parameters, EachDoesWhatItsCaseSays) {
  const TomlDocument cases = parameter_cases();
  const test::TempFolder folder;
  folder.write("core.toml", "format = 1\n" + cases.root.at("core").text);
  const auto child = [&](const char* name, const std::string& parent, const std::string& lines) {
    return folder.write(name, "format = 1\ninherits = '" + parent + "'\n" +
                                  boost::replace_all_copy(lines, "; ", "\n"));
  };
  for (const TomlValue& one : cases.root.at("case").children) {
    const std::string& set = one.at("set").text;
    const double without = one.at("cycles").children.at(0).number;
    const double with = one.at("cycles").children.at(1).number;
    const std::string given =
        child("given.toml", text_or(one, "inherits", "core.toml"), text_or(one, "given", ""));
    EXPECT_GT(std::abs(with - without), 0.1 * std::min(with, without)) << set;
    EXPECT_NEAR(figure_of_case(one, given), without, 0.03 * without) << set;
    EXPECT_NEAR(figure_of_case(one, child("set.toml", "given.toml", set)), with, 0.03 * with)
        << set;
  }
}

// A parameter that no case can show has no place in the model.
TEST(Parameters, EachHasACase) {
  const TomlDocument cases = parameter_cases();
  const auto key_of = [](std::string_view table, std::string_view name) {
    const bool is_level = std::ranges::count(level_tables.values, table) != 0;
    return fmt::format("{}.{}", is_level ? "level" : table, name);
  };
  std::set<std::string> shown;
  for (const TomlValue& one : cases.root.at("case").children) {
    const TomlDocument set = parse_toml(one.at("set").text, "set");
    const TomlValue& table = set.root.children.at(0);
    for (const TomlValue& key : table.children) shown.insert(key_of(table.key, key.key));
  }
  const Cpu cpu;
  for_each_part(cpu, [&](std::string_view table, const auto&, const auto& parameters) {
    for (const auto& parameter : parameters) {
      EXPECT_TRUE(shown.contains(key_of(table, parameter.name)))
          << table << '.' << parameter.name << " needs a case in tests/data/parameters.toml";
    }
  });
}

TEST(IdleRules, AreFoundWhereLaterOnesWinOrEarlierOnesAgree) {
  const test::TempFolder folder;
  const std::string path = folder.write("mine.toml", R"(format = 1
table = "skylake"
instruction = [
  { opcodes = "ADD64rm SUB64rr IMUL64rr", latency = 2 },
  { opcodes = "ADD64rr", latency = 3 },
  { opcodes = "SUB64rr", when = ["load"], latency = 3 },
  { opcodes = "IMUL64rr XOR64rr", latency = 2 },
  { opcodes = "XOR64rr", when = ["load"], latency = 2 },
]
)");
  using testing::EndsWith;
  EXPECT_THAT(
      session::check_cpus(std::vector<mc::CpuChoice>{{.model = path}}).doubts,
      testing::IsSupersetOf(
          {EndsWith(":4: the rule does nothing for 'ADD64rm': later ones override it"),
           EndsWith(":4: the rule does nothing for 'IMUL64rr': later ones override it"),
           EndsWith(":8: the rule does nothing for 'XOR64rr': earlier ones say the same")}));
  EXPECT_THAT(session::check_cpus(std::vector<mc::CpuChoice>{{.model = path}}).doubts,
              testing::Not(testing::Contains(testing::HasSubstr("SUB64rr"))));
}

TEST(Sources, WhatWasTimedOnAParentIsBorrowed) {
  const auto source_of = [](const Model& model, const std::string& key) {
    return source_text(model.definition().parameter_sources.at(key));
  };
  const std::string key = "memory.stores_per_cycle";
  EXPECT_THAT(source_of(mc::load_model({"znver3"}), key), testing::StartsWith("fitted"));
  EXPECT_EQ(source_of(mc::load_model({"znver4"}), key), "borrowed: znver3, where it was fitted");
  // A user's file corrects the very core that it inherits.
  EXPECT_THAT(source_of(mc::parse_model("format = 1\ninherits = 'znver3'", "mine.toml"), key),
              testing::StartsWith("fitted"));
}

TEST(Sources, NoBuiltInCpuClaimsTheMeasurementsOfAnother) {
  for (const mc::CpuChoice& cpu : session::built_in_cpus()) {
    const Model model = mc::load_model(cpu);
    for (const Rule& rule : model.definition().rules) {
      const std::string& place = rule.selector.place;
      if (place.starts_with("cpus/" + cpu.cpu + ".toml") || place.starts_with("cpus/families/")) {
        continue;
      }
      for (const Setting& setting : rule.settings) {
        EXPECT_NE(setting.source.kind, Source::Kind::measured) << cpu.cpu << ' ' << place;
        EXPECT_NE(setting.source.kind, Source::Kind::fitted) << cpu.cpu << ' ' << place;
      }
    }
  }
}

TEST(Sources, AReportSaysWhichFiguresAreGuesses) {
  const test::TempFolder folder;
  const auto report = [&](const std::string& kind, const std::string& data) {
    const std::string path = folder.write(
        "mine.toml", fmt::format("format = 1\ninherits = 'znver5'\nsource = '{}'\nl3.latency = 50\n"
                                 "front_end = {{ misprediction_cycles = 9, branch_history = 8 }}",
                                 kind));
    const ProcessResult result = test::run_takt({"-", "--model", path, "--data", data, "--json"},
                                                "1: mov $50, %edx; 2: add (%rdi), %rax; add $64, "
                                                "%rdi; dec %edx; jnz 2b; dec %ecx; jnz 1b\n");
    return result.out;
  };
  using testing::HasSubstr;
  EXPECT_THAT(report("placeholder", "L3"), HasSubstr("the speed of this CPU's L3 is a guess"));
  EXPECT_THAT(report("placeholder", "L1"), HasSubstr("guessed_misprediction"));
  EXPECT_THAT(report("placeholder", "L1"), testing::Not(HasSubstr("guessed_cache")));
  EXPECT_THAT(report("measured", "L3"), testing::Not(HasSubstr("is a guess")));
}

}  // namespace
}  // namespace takt
