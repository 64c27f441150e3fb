#include "report/audit_report.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "report/json_text.h"
#include "report/text_table.h"
#include "report/wording/diagnostics.h"
#include "report/wording/phrases.h"
#include "support/csv.h"
#include "support/text.h"

namespace takt {
namespace {

struct AuditCounts {
  std::size_t agreeing = 0;
  std::size_t disagreeing = 0;
  std::size_t unstable = 0;
};

AuditCounts audit_counts(const Audit& audit) {
  AuditCounts counts;
  for (const Audit::Class& timing : audit.classes) {
    for (const Audit::Row& row : timing.rows) {
      (row.unstable    ? counts.unstable
       : row.disagrees ? counts.disagreeing
                       : counts.agreeing) += row.entries.size();
    }
  }
  return counts;
}

std::string point_text(const Point& point) {
  std::vector<std::string> parts;
  parts.reserve(point.size());
  for (const double value : point) parts.push_back(fmt::format("{:.2f}", value));
  return join(parts, " ");
}

std::string audit_tally(const Audit& audit) {
  const AuditCounts counts = audit_counts(audit);
  const auto share = [&](std::size_t count) {
    const auto all = static_cast<double>(std::max<std::size_t>(audit.entries.size(), 1));
    return fmt::format("{} ({:.1f}%)", count, 100.0 * static_cast<double>(count) / all);
  };
  return fmt::format("results {}, clusters {}: agree {}, disagree {}, unstable {}",
                     audit.entries.size(), audit.cluster_count, share(counts.agreeing),
                     share(counts.disagreeing), counts.unstable);
}

std::string findings_text(const Audit& audit, std::size_t worst) {
  using Align = TextTable::Align;
  TextTable table({{"measured", Align::right},
                   {"model", Align::right},
                   {"opcode"},
                   {"config"},
                   {"others", Align::right},
                   {"model's uops"},
                   {"source"}});
  const std::vector<Audit::Finding> findings = audit.findings();
  // One row of a class speaks for it: the others mostly repeat its fault.
  std::set<const Audit::Class*> shown;
  std::set<const Audit::Class*> all;
  for (const auto& [timing, row] : findings) {
    all.insert(timing);
    if (shown.size() == worst || !shown.insert(timing).second) continue;
    const BenchResult& first = *audit.entries[row->entries.front()].result;
    table.add(point_text(row->compared)).add(point_text(row->expected));
    table.add(first.opcode()).add(first.config);
    table.add(row->entries.size() > 1 ? fmt::format("+{}", row->entries.size() - 1) : "");
    table.add(timing->uops).add(timing->source.substr(0, timing->source.find(':'))).end_row();
  }
  if (shown.empty()) return {};
  return fmt::format("\nThe worst {} of {} classes that disagree{}:\n{}", shown.size(), all.size(),
                     audit.keys.size() > 1 ? printable(" (" + join(audit.keys, " ") + ")") : "",
                     table.text());
}

}  // namespace

std::string audit_verdicts(const Audit& audit) {
  const AuditCounts counts = audit_counts(audit);
  return fmt::format("of {}, {} agree{}, {} disagree{} and {} {} unstable",
                     counted(static_cast<double>(audit.entries.size()), "result"), counts.agreeing,
                     counts.agreeing == 1 ? "s" : "", counts.disagreeing,
                     counts.disagreeing == 1 ? "s" : "", counts.unstable,
                     counts.unstable == 1 ? "is" : "are");
}

std::string audit_text(const Audits& audits, std::size_t worst) {
  std::vector<std::string> parts;
  for (const Audit& audit : audits.audits) {
    parts.push_back(fmt::format("{} on {}, against {}\n  {}\n{}", mode_name(audit.mode),
                                printable(audit.cpu), printable(audit.model), audit_tally(audit),
                                findings_text(audit, worst)));
  }
  if (!audits.failed.empty()) {
    parts.push_back(fmt::format("Left out, for an error or no value: {}\n", audits.failed.size()));
  }
  return join(parts, "\n");
}

std::string audit_json(const Audits& audits) {
  auto list = nlohmann::ordered_json::array();
  for (const Audit& audit : audits.audits) {
    auto findings = nlohmann::ordered_json::array();
    for (const auto& [timing, row] : audit.findings()) {
      auto members = nlohmann::ordered_json::array();
      for (const std::size_t entry : row->entries) {
        const BenchResult& result = *audit.entries[entry].result;
        members.push_back({{"opcode", result.opcode()}, {"config", result.config}});
      }
      findings.push_back({{"class", timing->name},
                          {"measured", row->compared},
                          {"model", row->expected},
                          {"source", timing->source},
                          {"results", std::move(members)}});
    }
    const AuditCounts counts = audit_counts(audit);
    list.push_back({{"cpu", audit.cpu},
                    {"model", audit.model},
                    {"mode", mode_name(audit.mode)},
                    {"keys", audit.keys},
                    {"results", audit.entries.size()},
                    {"clusters", audit.cluster_count},
                    {"agree", counts.agreeing},
                    {"disagree", counts.disagreeing},
                    {"unstable", counts.unstable},
                    {"findings", std::move(findings)}});
  }
  return json_text({{"schema", json_schema},
                    {"warnings", sentences(audits.warnings)},
                    {"failed", audits.failed.size()},
                    {"audits", std::move(list)}}) +
         '\n';
}

std::string clusters_csv(const Audits& audits, bool with_noise) {
  std::vector<std::string> keys;
  std::string csv = "cluster_id,opcode_name,config,sched_class";
  for (const Audit& audit : audits.audits) {
    for (const std::string& key : audit.keys) {
      if (std::ranges::find(keys, key) != keys.end()) continue;
      keys.push_back(key);
      append_csv_text(csv += ',', key);
    }
  }
  csv += '\n';

  int first_id = 0;
  for (const Audit& audit : audits.audits) {
    // The noise comes last.
    std::vector<std::vector<const Audit::Entry*>> clusters(audit.cluster_count + 1);
    for (const Audit::Entry& entry : audit.entries) {
      const bool is_noise = entry.cluster == Clustering::noise;
      if (!is_noise || with_noise)
        (is_noise ? clusters.back() : clusters[entry.cluster]).push_back(&entry);
    }
    for (const std::vector<const Audit::Entry*>& members : clusters) {
      for (const Audit::Entry* entry : members) {
        const BenchResult& result = *entry->result;
        csv += entry->cluster == Clustering::noise ? "noise"
                                                   : std::to_string(first_id + entry->cluster);
        append_csv_text(csv += ',', result.opcode());
        append_csv_text(csv += ',', result.config);
        append_csv_text(csv += ',', audit.classes[entry->timing].name);
        for (const std::string& key : keys) {
          const auto value = std::ranges::find(result.values, key, &BenchResult::Value::key);
          csv += value == result.values.end() ? "," : fmt::format(",{:.2f}", value->value);
        }
        csv += '\n';
      }
      if (!members.empty()) csv += '\n';
    }
    first_id += audit.cluster_count;
  }
  return csv;
}

}  // namespace takt
