#include "report/json_report.h"

#include <array>
#include <functional>

#include "report/levels_report.h"
#include "report/simulation_json.h"
#include "report/wording/diagnostics.h"
#include "report/wording/explanation.h"
#include "report/wording/nest.h"

namespace takt {
namespace {

constexpr int region_margin = 2;

Json line_json(std::uint32_t line) { return json_if(line != 0, line); }

Json place_json(const SourceLine& source) {
  return source.line == 0 ? Json() : Json{{"file", source.file}, {"line", source.line}};
}

void add_identity(Json& json, const RegionSummary& summary) {
  json["kind"] = name_of(summary.kind);
  json["file"] = summary.file;
  json["function"] = summary.function;
  json["label"] = summary.label;
  json["address"] = summary.address;
  json["line"] = line_json(summary.line);
  json["source"] = place_json(summary.source);
  json["instruction_count"] = summary.instruction_count;
}

Json nest_json(const NestTime& nest) {
  const auto part_json = [&](const NestTime::Part& part) {
    const bool is_root = &part == nest.parts.data();
    const bool has_trips = !is_root && part.kind == TracePart::Kind::loop;
    return Json{{"kind", name_of(part.kind)},
                {"name", part_name(part)},
                {"address", part.entry.address},
                {"parent", json_if(!is_root, part.parent)},
                {"cycles", rounded(part.cycles)},
                {"entries", rounded(part.entries)},
                {"trips", json_if(has_trips, rounded(part.trips()))},
                {"trips_from", json_if(has_trips, name_of(part.origin))}};
  };
  return {{"formula", formula_text(nest)}, {"parts", json_list(nest.parts, part_json)}};
}

Json omitted_call_json(const OmittedCall& call) {
  return {{"name", call.symbol}, {"address", call.place.address}, {"reason", name_of(call.reason)}};
}

void add_answer(Json& json, const RegionSummary& summary) {
  const Bounds& bounds = summary.whole().bounds;
  json["cycles"] = rounded(summary.cycles());
  const std::optional<double> high = summary.high_cycles();
  json["interval"] = {{"low", rounded(summary.low_cycles())},
                      {"high", json_if(high.has_value(), rounded(high.value_or(0)))},
                      {"kinds", names_of(summary.interval.kinds)}};
  json["own_cycles"] = rounded(summary.prediction.cycles);
  json["unpredictable_cycles"] = json_if(summary.unpredictable_cycles.has_value(),
                                         rounded(summary.unpredictable_cycles.value_or(0)));
  json["lower_bound"] = summary.is_lower_bound();
  json["omitted_calls"] = json_list(summary.omitted_calls, omitted_call_json);
  json["nest"] = summary.nest ? nest_json(*summary.nest) : Json();
  json["bottleneck"] = bottleneck_name(summary.whole().bottleneck);
  json["limit"] = limit_text(summary.whole_limit());
  json["bounds"] = {{"frontend", rounded(bounds.frontend)},
                    {"issue", rounded(bounds.issue)},
                    {"ports", rounded(bounds.ports)},
                    {"memory", rounded(bounds.memory)},
                    {"dependence", rounded(bounds.dependence)}};
  json["paths"] = nullptr;
  if (const auto& paths = summary.paths) {
    json["paths"] = {{"description", path_text(paths->choices)},
                     {"min_cycles", rounded(paths->fewest_cycles)},
                     {"max_cycles", rounded(paths->most_cycles)},
                     {"count", paths->count},
                     {"more", paths->more},
                     {"with_calls", paths->with_calls}};
  }
  add_levels_json(json, summary);
  json["warnings"] = sentences(summary.warnings);
  json["diagnostics"] = diagnostics_json(summary.warnings);
}

Json pressure_json(const std::vector<double>& pressure, const Cpu& cpu) {
  Json json = Json::object();
  for (std::size_t port = 0; port < pressure.size(); ++port) {
    if (rounded(pressure[port]) > 0) json[cpu.ports[port]] = rounded(pressure[port]);
  }
  return json;
}

Json instruction_json(const ExplainedInstruction& instruction, const Cpu& cpu) {
  constexpr std::size_t members = 14;
  Json json = Json::object();
  json.get_ref<Json::object_t&>().reserve(members);
  json["text"] = instruction.listed.text;
  json["line"] = line_json(instruction.listed.line);
  json["address"] = instruction.address;
  json["source"] = place_json(instruction.listed.source);
  json["opcode"] = instruction.opcode;
  json["uops"] = instruction.uops;
  json["latency"] = rounded(instruction.latency);
  json["ports"] = ports_text(instruction);
  json["pressure"] = pressure_json(instruction.cost->pressure, cpu);
  json["critical"] = instruction.on_critical_path;
  json["blamed"] = instruction.blamed;
  json["notes"] = json_list(instruction.notes, [](Note note) { return name_of(note); });
  json["timing"] = source_kind_name(instruction.cost->timing_source.kind);
  json["timing_detail"] = instruction.cost->timing_source.detail;
  return json;
}

Json dependence_json(const Explanation& explanation, const Dependence& dependence) {
  return {{"from", dependence.from},
          {"to", dependence.to},
          {"latency", rounded(dependence.latency)},
          {"distance", dependence.distance},
          {"kind", name_of(dependence.kind)},
          {"carrier", carrier_text(explanation, dependence.kind, dependence.reg)}};
}

Json chain_json(const Explanation& explanation, const ExplainedChain& chain) {
  return {
      {"cycles", rounded(chain.cycles())},
      {"latency", rounded(chain.latency)},
      {"iterations", chain.iterations},
      {"description", chain_text(explanation, chain)},
      {"links", json_list(chain.links, std::bind_front(dependence_json, std::cref(explanation)))}};
}

Json what_if_json(const Explanation& explanation, const WhatIf& what_if) {
  const auto kind = [](const WhatIf::Lift& lift) { return bottleneck_name(lift.limit.kind); };
  return {{"lifted", lifted_text(explanation, what_if)},
          {"cycles", rounded(what_if.cycles)},
          {"speedup", rounded(what_if.speedup)},
          {"next_limit", next_limit_text(what_if)},
          {"lifted_bottlenecks", json_list(what_if.lifted, kind)},
          {"next_bottleneck", bottleneck_name(what_if.next.plus.value_or(what_if.next.kind))}};
}

Json advice_json(const Explanation& explanation, const Advice& advice) {
  Json levels;
  if (const auto& speedups = advice.level_speedups) {
    for (const MemoryLevel level : memory_levels) {
      levels[std::string(level_name(level))] = rounded((*speedups)[level]);
    }
  }
  return {{"kind", advice.kind()},
          {"text", advice_text(explanation, advice)},
          {"cycles", rounded(advice.cycles)},
          {"speedup", rounded(advice.speedup)},
          {"at_most", advice.at_most},
          {"flags", advice.flags},
          {"compiled", advice.compiled},
          {"levels", levels},
          {"instructions", advice.instructions}};
}

Json named_bound_json(const NamedBound& bound) {
  return {{"name", limit_text(bound.limit)},
          {"bound", bottleneck_name(bound.limit.kind)},
          {"cycles", rounded(bound.cycles)}};
}

Json source_text_json(const SourceText& source) {
  return {{"file", source.place.file}, {"line", source.place.line}, {"text", source.text}};
}

Json variant_json(const Variant& variant) {
  Json json{{"cpu", variant.cpu},
            {"alignment", variant.alignment ? Json(*variant.alignment) : Json()}};
  add_answer(json, variant.summary);
  return json;
}

}  // namespace

RegionsJson::RegionsJson(const Cpu& cpu, Engine engine)
    : writer_({{"schema", json_schema},
               {"cpu", cpu.name},
               {"engine", engine == Engine::bounds ? "bounds" : "simulate"},
               {"ports", cpu.ports}}),
      has_outer_nests_(true) {
  writer_.start_list("regions");
}

RegionsJson::RegionsJson(std::span<const std::string> cpus)
    : writer_({{"schema", json_schema}, {"cpus", cpus}}) {
  writer_.start_list("regions");
}

void RegionsJson::start_lists_up_to(std::size_t list) {
  constexpr std::array<std::string_view, 3> keys{"regions", "outer_loops", "functions"};
  while (list_ < list) writer_.start_list(keys.at(++list_));
}

std::string RegionsJson::add(std::string_view region, RegionResult::Role role) {
  if (role != RegionResult::Role::region) {
    start_lists_up_to(role == RegionResult::Role::function ? 2 : 1);
  }
  writer_.add_item(region);
  return writer_.take();
}

std::string RegionsJson::finish(std::span<const std::string> warnings,
                                const Diagnostics& diagnostics, bool interrupted) {
  if (has_outer_nests_) start_lists_up_to(2);
  writer_.add("diagnostics", diagnostics_json(diagnostics));
  writer_.add("warnings", warnings, 1);
  if (interrupted) writer_.add("interrupted", true);
  return writer_.finish() + '\n';
}

Json diagnostics_json(const Diagnostics& diagnostics) {
  return json_list(diagnostics, [](const Diagnostic& one) {
    return Json{{"kind", name_of(one.kind)},
                {"text", sentence(one)},
                {"instructions", json_list(one.instructions, std::mem_fn(&Mention::index))}};
  });
}

Json summary_object(const RegionSummary& summary) {
  Json json{{"name", summary.name}};
  add_answer(json, summary);
  add_identity(json, summary);
  return json;
}

std::string summary_json(const RegionSummary& summary) {
  return json_text(summary_object(summary));
}

std::string region_json(const Explanation& explanation, const Cpu& cpu,
                        std::span<const SourceText> sources) {
  Json head = summary_object(explanation.summary);
  head["cause"] = cause_text(explanation);
  head["uops"] = explanation.uops;
  head["bytes_per_iteration"] = json_if(explanation.bytes != 0, explanation.bytes);
  head["critical_path"] = rounded(explanation.critical_path);
  head["pressure"] = pressure_json(explanation.pressure, cpu);
  add_data_json(head, explanation);

  JsonWriter out(head, region_margin);
  out.add_list("limits", explanation.bounds, named_bound_json);
  out.add_list("what_if", explanation.what_ifs,
               std::bind_front(what_if_json, std::cref(explanation)));
  out.add_list("advice", explanation.advice, std::bind_front(advice_json, std::cref(explanation)));
  out.add_list("chains", explanation.chains, std::bind_front(chain_json, std::cref(explanation)));
  out.add_list("instructions", explanation.instructions,
               [&](const ExplainedInstruction& item) { return instruction_json(item, cpu); });
  out.add_list("source_lines", sources, source_text_json);
  if (const auto& timeline = explanation.timeline) {
    out.add("timeline", timeline_json(*timeline, explanation, cpu));
  }
  if (explanation.statistics) out.add("statistics", statistics_json(*explanation.statistics));
  return out.finish();
}

std::string comparison_json(std::span<const Variant> variants) {
  Json head{{"name", variants.front().summary.name}};
  add_identity(head, variants.front().summary);
  JsonWriter out(head, region_margin);
  out.add_list("variants", variants, variant_json);
  return out.finish();
}

}  // namespace takt
