#include "library/public_report.h"

#include <cmath>
#include <functional>
#include <type_traits>

#include "report/wording/diagnostics.h"
#include "report/wording/explanation.h"
#include "report/wording/levels.h"
#include "report/wording/nest.h"
#include "support/text.h"

namespace takt {
namespace {

template <typename Item, typename Convert>
auto converted(const std::vector<Item>& items, Convert convert) {
  std::vector<std::decay_t<std::invoke_result_t<Convert, const Item&>>> all;
  all.reserve(items.size());
  for (const Item& item : items) all.push_back(std::invoke(convert, item));
  return all;
}

Report::Place public_place(const SourceLine& source) {
  return {printable(source.file), source.line};
}

Report::Pressure public_pressure(const std::vector<double>& pressure, const Cpu& cpu) {
  constexpr double least_busy = 5e-5;  // Less is the noise of the solver.
  Report::Pressure busy;
  for (std::size_t port = 0; port < pressure.size(); ++port) {
    if (pressure[port] >= least_busy) busy.emplace_back(printable(cpu.ports[port]), pressure[port]);
  }
  return busy;
}

Report::Instruction public_instruction(const ExplainedInstruction& instruction, const Cpu& cpu) {
  return {.text = printable(instruction.listed.text),
          .line = instruction.listed.line,
          .address = instruction.address,
          .source = public_place(instruction.listed.source),
          .opcode = std::string(instruction.opcode),
          .uops = instruction.uops,
          .latency = instruction.latency,
          .ports = printable(ports_text(instruction)),
          .pressure = public_pressure(instruction.cost->pressure, cpu),
          .critical = instruction.on_critical_path,
          .blamed = instruction.blamed,
          .notes = converted(instruction.notes, [](Note note) { return name_of(note); }),
          .timing = source_kind_name(instruction.cost->timing_source.kind),
          .timing_detail = printable(instruction.cost->timing_source.detail)};
}

Report::Chain public_chain(const ExplainedChain& chain, const Explanation& explanation) {
  const auto public_link = [&](const Dependence& link) {
    return Report::Link{link.from,          link.to,
                        link.latency,       link.distance,
                        name_of(link.kind), carrier_text(explanation, link.kind, link.reg)};
  };
  return {chain.cycles(), chain.latency, chain.iterations,
          printable(chain_text(explanation, chain)), converted(chain.links, public_link)};
}

Report::Nest public_nest(const NestTime& nest) {
  const auto public_part = [&](const NestTime::Part& part) {
    Report::Part told{name_of(part.kind), printable(part_name(part)),
                      part.entry.address, {},
                      part.cycles,        part.entries};
    if (&part != nest.parts.data()) told.parent = part.parent;
    if (told.parent && part.kind == TracePart::Kind::loop) {
      told.trips = part.trips();
      told.trips_from = name_of(part.origin);
    }
    return told;
  };
  return {formula_text(nest), converted(nest.parts, public_part)};
}

Report::OmittedCall public_omitted_call(const OmittedCall& call) {
  return {printable(call.symbol), call.place.address, name_of(call.reason)};
}

Report::Stream public_stream(const Stream& stream) {
  Report::Stream told{pattern_name(stream), {}, stream.loads, stream.stores, stream.non_temporal};
  for (const Step& step : stream.steps) {
    told.strides.emplace_back();
    if (step.kind == Step::Kind::constant) told.strides.back() = step.bytes;
  }
  told.instructions.assign(stream.instructions.begin(), stream.instructions.end());
  return told;
}

Report::Transfers public_transfers(const DataTime& time) {
  const auto to = [&](MemoryLevel level) {
    const Transfer& link = time.links[level];
    return Report::Transfer{link.bytes_read, link.bytes_written, link.cycles, link.added};
  };
  return {time.core, to(MemoryLevel::l2), to(MemoryLevel::l3), to(MemoryLevel::memory),
          time.waiting};
}

Report::Roofline public_roofline(const Roofline& roofline) {
  const auto to = [&](MemoryLevel level) {
    const auto [bytes, rate] = roofline.links[level];
    return rate > 0 ? std::optional(Report::Traffic{bytes, rate}) : std::nullopt;
  };
  return {roofline.flops,
          roofline.core_flops_per_cycle,
          {to(MemoryLevel::l1), to(MemoryLevel::l2), to(MemoryLevel::l3), to(MemoryLevel::memory)}};
}

void add_public_data(const Explanation& explanation, Report::Region& region) {
  const DataDetails& details = explanation.data;
  region.streams = converted(details.streams.streams, public_stream);
  region.reuse = converted(details.reuse, [&](const ReuseLimit& limit) {
    return Report::Reuse{details.streams.loops[limit.loop].header, level_name(limit.cache),
                         std::llround(limit.trips), std::llround(limit.bytes)};
  });
  const DataTime& time = explanation.summary.whole().data;
  if (time.core > 0) region.transfers = public_transfers(time);
  if (region.levels && details.roofline.flops > 0) {
    region.roofline = public_roofline(details.roofline);
  }
}

}  // namespace

Report::Diagnostic public_diagnostic(const Diagnostic& diagnostic) {
  return {name_of(diagnostic.kind), printable(sentence(diagnostic)),
          converted(diagnostic.instructions, &Mention::index)};
}

CoreBounds public_bounds(const Bounds& bounds) {
  return {bounds.frontend, bounds.issue, bounds.ports, bounds.memory, bounds.dependence};
}

Report public_report(const Cpu& cpu, Engine engine, const Diagnostics& warnings) {
  return {.cpu = printable(cpu.name),
          .engine = engine == Engine::bounds ? "bounds" : "simulate",
          .ports = converted(cpu.ports, [](const std::string& port) { return printable(port); }),
          .diagnostics = converted(warnings, public_diagnostic)};
}

Report::Region public_summary(const RegionSummary& summary) {
  Report::Region region{.name = printable(summary.name),
                        .cycles = summary.cycles(),
                        .bottleneck = bottleneck_name(summary.whole().bottleneck),
                        .limit = printable(limit_text(summary.whole_limit())),
                        .bounds = public_bounds(summary.whole().bounds),
                        .diagnostics = converted(summary.warnings, public_diagnostic),
                        .kind = name_of(summary.kind),
                        .file = printable(summary.file),
                        .function = printable(summary.function),
                        .label = printable(summary.label),
                        .address = summary.address,
                        .line = summary.line,
                        .source = public_place(summary.source),
                        .instruction_count = summary.instruction_count};
  region.own_cycles = summary.prediction.cycles;
  region.unpredictable_cycles = summary.unpredictable_cycles;
  region.interval = {summary.low_cycles(), summary.high_cycles(), names_of(summary.interval.kinds)};
  region.lower_bound = summary.is_lower_bound();
  region.omitted_calls = converted(summary.omitted_calls, public_omitted_call);
  if (summary.nest) region.nest = public_nest(*summary.nest);
  if (const auto& paths = summary.paths) {
    region.paths = Report::Paths{printable(path_text(paths->choices)),
                                 paths->fewest_cycles,
                                 paths->most_cycles,
                                 paths->count,
                                 paths->more,
                                 paths->with_calls};
  }
  if (const auto& levels = summary.levels) {
    const auto& [l1, l2, l3, memory] = levels->cycles.values;
    region.levels = {l1, l2, l3, memory};
    region.data = {level_name(levels->level),     levels->place.bytes.value_or(0),
                   name_of(levels->memory_limit), levels->cached_bytes,
                   levels->saturating_cores,      levels->is_calibrated};
  }
  return region;
}

Report::Region public_region(const RegionResult& result, const Cpu& cpu) {
  const Explanation& explanation = result.explanation;
  Report::Region region = public_summary(explanation.summary);
  region.cause = printable(cause_text(explanation));
  region.uops = explanation.uops;
  region.bytes_per_iteration = explanation.bytes;
  region.critical_path = explanation.critical_path;
  region.pressure = public_pressure(explanation.pressure, cpu);
  region.limits = converted(explanation.bounds, [](const NamedBound& bound) {
    return Report::Limit{printable(limit_text(bound.limit)), bottleneck_name(bound.limit.kind),
                         bound.cycles};
  });
  region.what_if = converted(explanation.what_ifs, [&](const WhatIf& what_if) {
    const auto kind = [](const WhatIf::Lift& lift) { return bottleneck_name(lift.limit.kind); };
    return Report::WhatIf{printable(lifted_text(explanation, what_if)),
                          what_if.cycles,
                          what_if.speedup,
                          printable(next_limit_text(what_if)),
                          converted(what_if.lifted, kind),
                          bottleneck_name(what_if.next.plus.value_or(what_if.next.kind))};
  });
  region.advice = converted(explanation.advice, [&](const Advice& advice) {
    std::optional<Report::Levels> levels;
    if (advice.level_speedups) {
      const auto& [l1, l2, l3, memory] = advice.level_speedups->values;
      levels = {l1, l2, l3, memory};
    }
    return Report::Advice{advice.kind(),  printable(advice_text(explanation, advice)),
                          advice.cycles,  advice.speedup,
                          advice.at_most, advice.instructions,
                          advice.flags,   advice.compiled,
                          levels};
  });
  region.chains = converted(explanation.chains, [&](const ExplainedChain& chain) {
    return public_chain(chain, explanation);
  });
  region.instructions = converted(explanation.instructions, [&](const ExplainedInstruction& one) {
    return public_instruction(one, cpu);
  });
  region.source_lines = converted(result.sources, [](const SourceText& source) {
    return Report::SourceLine{printable(source.place.file), source.place.line,
                              printable(source.text)};
  });
  add_public_data(explanation, region);
  return region;
}

}  // namespace takt
