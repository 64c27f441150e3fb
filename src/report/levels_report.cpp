#include "report/levels_report.h"

#include <cmath>
#include <functional>
#include <span>

#include <fmt/core.h>

#include "report/wording/levels.h"
#include "report/wording/phrases.h"

namespace takt {
namespace {

template <typename ToJson>
Json json_by_level(std::span<const MemoryLevel> levels, ToJson to_json) {
  Json json = Json::object();
  for (const MemoryLevel level : levels) json[level_name(level)] = to_json(level);
  return json;
}

Json stream_json(const Stream& stream) {
  const auto stride = [](const Step& step) {
    return json_if(step.kind == Step::Kind::constant, step.bytes);
  };
  return {{"pattern", pattern_name(stream)},
          {"strides", json_list(stream.steps, stride)},
          {"read", stream.loads},
          {"written", stream.stores},
          {"non_temporal", stream.non_temporal},
          {"instructions", json_list(stream.instructions, std::identity())}};
}

Json terms_json(const DataTime& time) {
  const auto link_json = [&](MemoryLevel level) {
    const Transfer& link = time.links[level];
    return Json{{"bytes_read", rounded(link.bytes_read)},
                {"bytes_written", rounded(link.bytes_written)},
                {"cycles", rounded(link.cycles)},
                {"added", rounded(link.added)}};
  };
  Json json{{"core", rounded(time.core)}};
  json.update(json_by_level(levels_past_l1, link_json));
  json["waiting"] = rounded(time.waiting);
  return json;
}

Json roofline_json(const Roofline& roofline) {
  const auto link_json = [&](MemoryLevel level) {
    const Roofline::Link& link = roofline.links[level];
    return json_if(
        link.bytes_per_cycle > 0,
        Json{{"bytes", rounded(link.bytes)}, {"bytes_per_cycle", rounded(link.bytes_per_cycle)}});
  };
  return {{"flops", roofline.flops},
          {"core_flops_per_cycle", rounded(roofline.core_flops_per_cycle)},
          {"links", json_by_level(memory_levels, link_json)}};
}

Json curve_json(const DataDetails& details) {
  const auto size = [&](MemoryLevel level) {
    return json_if(details.cache_bytes[level] != 0, details.cache_bytes[level]);
  };
  const auto point = [](const SizePoint& one) { return Json{one.bytes, rounded(one.cycles)}; };
  return {{"caches", json_by_level(std::span(memory_levels).first(3), size)},
          {"points", json_list(details.curve, point)}};
}

}  // namespace

void add_levels_json(Json& json, const RegionSummary& summary) {
  json["levels"] = json["data"] = nullptr;
  if (!summary.levels) return;
  const Levels& levels = *summary.levels;
  json["levels"] = json_by_level(memory_levels,
                                 [&](MemoryLevel level) { return rounded(levels.cycles[level]); });
  const DataPlace& place = levels.place;
  json["data"] = {
      {"level", level_name(levels.level)},
      {"bytes", place.bytes ? Json(*place.bytes) : Json()},
      {"memory_limit", name_of(levels.memory_limit)},
      {"cached_bytes", levels.cached_bytes},
      {"saturating_cores", json_if(levels.saturating_cores != 0, levels.saturating_cores)},
      {"calibrated", levels.is_calibrated}};
}

void add_data_json(Json& json, const Explanation& explanation) {
  const DataDetails& details = explanation.data;
  const DataTime& own = explanation.summary.whole().data;
  json["streams"] = json_list(details.streams.streams, stream_json);
  json["reuse"] = json_list(details.reuse, [&](const ReuseLimit& limit) {
    return Json{{"loop", details.streams.loops[limit.loop].header},
                {"cache", level_name(limit.cache)},
                {"trips", std::llround(limit.trips)},
                {"bytes", std::llround(limit.bytes)}};
  });
  json["transfers"] = own.core > 0 ? terms_json(own) : Json();
  json["roofline"] = explanation.summary.levels && details.roofline.flops > 0
                         ? roofline_json(details.roofline)
                         : Json();
  if (!details.curve.empty()) json["size_curve"] = curve_json(details);
}

std::vector<TransferTerm> transfer_terms(const Prediction& prediction) {
  const DataTime& time = prediction.data;
  std::vector<TransferTerm> terms;
  if (time.core == 0) return terms;
  const auto add = [&](std::string name, double cycles, std::string remark) {
    terms.push_back({std::move(name), cycles, std::move(remark)});
  };
  add("  core", time.core, "");
  for (const MemoryLevel level : levels_past_l1) {
    const Transfer& link = time.links[level];
    if (link.cycles < 0.005) continue;
    add(fmt::format("+ {}", level_name(level)), link.added,
        fmt::format("{} bytes read and {} written take {:.2f} on their own",
                    short_number(link.bytes_read), short_number(link.bytes_written), link.cycles));
  }
  if (time.waiting >= 0.005) add("+ waiting", time.waiting, "for misses and page walks");
  // A profile's figure comes from its real paths, and these terms may then be those of another.
  double sum = 0;
  for (const TransferTerm& term : terms) sum += term.cycles;
  if (terms.size() == 1 || std::abs(sum - prediction.cycles) > 0.05 * prediction.cycles) return {};
  add("=", prediction.cycles, "");
  return terms;
}

std::string transfers_text(const Prediction& prediction, Palette palette) {
  TextTable table({{}, {"", TextTable::Align::right}, {}});
  for (const auto& [name, cycles, remark] : transfer_terms(prediction)) {
    table.add(name).add(fmt::format("{:.2f}", cycles)).add(remark, Tint::faint).end_row();
  }
  return table.text(palette);
}

}  // namespace takt
