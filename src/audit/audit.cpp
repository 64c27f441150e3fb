#include "audit/audit.h"

#include <algorithm>
#include <bit>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <tuple>

#include "isa/diagnostic_kind.h"
#include "measure/bench/chain_end.h"
#include "model/definition.h"
#include "predict/bounds.h"
#include "predict/lowering.h"
#include "predict/port_pressure.h"
#include "support/error.h"
#include "support/text.h"

namespace takt {
namespace {

// Numbers the distinct keys in their sorted order.
template <typename Key>
std::vector<int> ranks_of(const std::vector<Key>& keys) {
  std::map<Key, int> ranks;
  for (const Key& key : keys) ranks[key];
  int next = 0;
  for (auto& [key, rank] : ranks) rank = next++;
  std::vector<int> result;
  result.reserve(keys.size());
  for (const Key& key : keys) result.push_back(ranks[key]);
  return result;
}

std::string all_uops_text(const Cpu& cpu, const Timing& timing) {
  if (timing.eliminated) return "eliminated";
  std::vector<std::string> parts;
  for (const Stage stage :
       {Stage::load, Stage::compute, Stage::store_address, Stage::store_data, Stage::writeback}) {
    std::string text = uops_text(cpu, timing.uops, stage);
    if (!text.empty()) parts.push_back(std::move(text));
  }
  std::vector<std::string> alternatives;
  alternatives.reserve(timing.alternatives.size());
  for (const Uops& uops : timing.alternatives) {
    alternatives.push_back(uops_text(cpu, uops, Stage::compute));
  }
  if (!alternatives.empty()) parts.push_back(fmt::format("({})", join(alternatives, " or ")));
  return join(parts, " + ");
}

// Builds one Audit.
class Auditor {
 public:
  Auditor(Model model, Isa isa, const BenchResult& first, const AuditOptions& options)
      : model_(std::move(model)), builder_(isa), options_(options), block_{.isa = isa} {
    audit_.cpu = model_.cpu().name;
    const CpuSummary& summary = model_.definition().summary;
    audit_.model = summary.files.empty() ? fmt::format("LLVM's table for {}", summary.table)
                                         : summary.files.back();
    audit_.mode = first.mode;
    for (const BenchResult::Value& value : first.values) audit_.keys.push_back(value.key);
  }

  // False if the opcode is unknown.
  bool add(const BenchResult& result) {
    const std::string& key = result.instructions.front();
    const std::optional<Instruction> instruction = keyed_instruction(builder_, key);
    if (!instruction) return false;
    if (!passes_filter(result)) return true;
    const Table& table = *model_.definition().table;
    const std::uint32_t opcode = builder_.find_opcode(result.opcode()).value();
    const Known& known = known_of(*instruction);
    audit_.entries.push_back({&result, known.class_index});
    Point& point = points_.emplace_back();
    for (const BenchResult::Value& value : result.values) point.push_back(value.value);
    expected_.push_back(expected_of(result, *instruction, known));
    configs_.emplace_back(opcode, result.config);
    variants_.emplace_back(opcode, table.scheduling_class(*instruction));
    return true;
  }

  Audit finish() && {
    Clustering clustering;
    if (options_.method == AuditOptions::Method::naive) {
      clustering = cluster_by_label(points_, ranks_of(variants_), options_.cluster_epsilon);
    } else {
      clustering = dbscan(points_, options_.min_points, options_.cluster_epsilon);
      stabilise(ranks_of(configs_), clustering);
    }
    audit_.cluster_count = static_cast<int>(clustering.unstable.size());
    std::map<std::tuple<std::size_t, int, Point, bool, Point>, std::vector<std::size_t>> groups;
    for (std::size_t i = 0; i < points_.size(); ++i) {
      Audit::Entry& entry = audit_.entries[i];
      entry.cluster = clustering.cluster_of[i];
      const bool is_noise = entry.cluster == Clustering::noise;
      if (is_noise && !options_.compare_noise) continue;
      groups[{entry.timing, entry.cluster, expected_[i], is_approximate(i),
              is_noise ? points_[i] : Point()}]
          .push_back(i);
    }
    for (auto& [key, members] : groups) {
      const int cluster = std::get<1>(key);
      Audit::Row row{cluster, cluster != Clustering::noise && clustering.unstable[cluster],
                     std::move(members)};
      compare(row);
      audit_.classes[std::get<0>(key)].rows.push_back(std::move(row));
    }
    return std::move(audit_);
  }

 private:
  struct Known {
    std::size_t class_index = 0;
    std::vector<double> pressure;  // By port.
  };

  bool passes_filter(const BenchResult& result) {
    if (options_.filter == AuditOptions::Filter::all) return true;
    const bool accesses = std::ranges::any_of(result.instructions, [this](const std::string& key) {
      const std::optional<Instruction> instruction = keyed_instruction(builder_, key);
      return instruction &&
             instruction->traits.has_any({Trait::load, Trait::store, Trait::prefetch});
    });
    return accesses == (options_.filter == AuditOptions::Filter::memory_only);
  }

  bool is_approximate(std::size_t entry) const {
    return audit_.entries[entry].result->config.ends_with(approximate_word);
  }

  const Known& known_of(const Instruction& instruction) {
    const Timing& timing = model_.timing(instruction, block_.isa);
    const Table& table = *model_.definition().table;
    const std::uint32_t scheduling_class = table.scheduling_class(instruction);
    const auto [found, is_new] =
        known_.try_emplace({&timing, instruction.traits.bits(), scheduling_class});
    if (!is_new) return found->second;

    block_.instructions = {instruction};
    lowering_.lower(block_, model_, {}, lowered_);
    const Bounds bounds = engine_.bounds(lowered_);
    const Cpu& cpu = model_.cpu();
    Audit::Class described{std::string(table.class_name(scheduling_class)), timing.slots,
                           modelled_latency(model_, instruction, ""),
                           std::max({bounds.issue, bounds.ports, bounds.memory}),
                           all_uops_text(cpu, timing)};
    described.source = source_text(timing.source);
    described.is_guess =
        timing.source.kind == Source::Kind::placeholder || instruction.has(Trait::barrier);
    Known& known = found->second;
    known.pressure = port_pressure(lowered_).total;
    for (std::size_t port = 0; port < known.pressure.size(); ++port) {
      if (known.pressure[port] > 0)
        described.pressure.emplace_back(cpu.ports[port], known.pressure[port]);
    }
    const auto [index, is_new_class] = class_indices_.try_emplace(
        fmt::format("{} {} {} {} {} {}", described.name, described.slots, described.latency,
                    described.reciprocal_throughput, described.uops, described.source),
        audit_.classes.size());
    if (is_new_class) audit_.classes.push_back(std::move(described));
    known.class_index = index->second;
    return known;
  }

  // A key of uops mode is a resource's name, or LLVM's number for it.
  std::optional<PortMask> ports_of(std::string_view key) const {
    const Model::Definition& definition = model_.definition();
    const std::vector<Resource>& resources = definition.table->core().resources;
    const std::int64_t index = parse_integer(key, 10).value_or(
        std::ranges::find(resources, key, &Resource::name) - resources.begin() + 1);
    if (index >= 1 && index <= std::ssize(definition.resource_ports)) {
      return definition.resource_ports[index - 1];
    }
    // Two ports that share a counter, though the table has no such group: "ADLPPort05_11".
    const std::size_t cut = key.find('_');
    if (cut < 2 || cut == std::string_view::npos || cut != key.rfind('_')) return std::nullopt;
    const auto first = ports_of(key.substr(0, cut));
    const auto second = ports_of(fmt::format("{}{}", key.substr(0, cut - 2), key.substr(cut + 1)));
    return first && second ? std::optional(*first | *second) : std::nullopt;
  }

  Point expected_of(const BenchResult& result, const Instruction& instruction, const Known& known) {
    const Audit::Class& described = audit_.classes[known.class_index];
    Point expected;
    for (const BenchResult::Value& value : result.values) {
      if (result.mode == BenchMode::latency) {
        expected.push_back(modelled_latency(model_, instruction, result.config));
      } else if (result.mode == BenchMode::inverse_throughput) {
        expected.push_back(described.reciprocal_throughput);
      } else if (value.key == uop_count_key) {
        // UOPS_ISSUED and AMD's retired ops count a micro-fused pair once, as issue pressure does.
        expected.push_back(described.slots);
      } else if (const std::optional<PortMask> ports = ports_of(value.key)) {
        double sum = 0;
        for (PortMask rest = *ports; rest != 0; rest &= rest - 1) {
          sum += known.pressure[std::countr_zero(rest)];
        }
        expected.push_back(sum);
      } else {
        fail("'{}' is no resource of the table for {}", value.key, audit_.cpu);
      }
    }
    return expected;
  }

  void compare(Audit::Row& row) const {
    // Half of a round trip can be this far from the helper's own latency.
    constexpr double crossing_tolerance = 1.5;
    // Keeps the ratio finite where a figure is 0.
    constexpr double least_figure = 0.1;
    const std::size_t first = row.entries.front();
    row.expected = expected_[first];
    row.least = row.most = points_[first];
    row.mean = Point(row.expected.size());
    for (const std::size_t entry : row.entries) {
      for (std::size_t key = 0; key < row.mean.size(); ++key) {
        const double value = points_[entry][key];
        row.least[key] = std::min(row.least[key], value);
        row.most[key] = std::max(row.most[key], value);
        row.mean[key] += value / static_cast<double>(row.entries.size());
      }
    }
    // Whatever disturbs a throughput benchmark only slows it.
    row.compared = audit_.mode == BenchMode::inverse_throughput ? row.least : row.mean;
    const double size = distance_between(row.expected, Point(row.expected.size()));
    const double tolerance =
        std::max(options_.inconsistency_epsilon, options_.relative_tolerance * size) +
        (is_approximate(first) ? crossing_tolerance : 0);
    row.disagrees = distance_between(row.compared, row.expected) > tolerance;
    const double floor = audit_.mode == BenchMode::inverse_throughput ? least_figure : 1;
    for (std::size_t key = 0; key < row.mean.size(); ++key) {
      const auto [low, high] = std::minmax(row.compared[key], row.expected[key]);
      row.ratio =
          std::max(row.ratio, (low < floor ? high - low + floor : high) / std::max(low, floor));
    }
  }

  Model model_;
  mc::InstructionBuilder builder_;
  const AuditOptions& options_;
  Block block_;
  Lowering lowering_;
  LoweredBlock lowered_;
  BoundsEngine engine_;
  std::map<std::tuple<const Timing*, std::uint64_t, std::uint32_t>, Known> known_;
  std::map<std::string, std::size_t> class_indices_;

  Audit audit_;
  // Each of these has an element for each of its entries.
  std::vector<Point> points_;
  std::vector<Point> expected_;
  std::vector<std::pair<std::uint32_t, std::string_view>> configs_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> variants_;
};

std::unique_ptr<Auditor> make_auditor(const BenchResult& result, const AuditOptions& options) {
  const std::optional<Isa> isa = result.isa();
  if (!isa) fail("takt has no model for the triple '{}'", result.triple);
  mc::CpuChoice choice = options.choice;
  if (choice.cpu.empty()) choice.cpu = result.cpu;
  return std::make_unique<Auditor>(mc::load_model(choice, *isa), *isa, result, options);
}

}  // namespace

std::vector<Audit::Finding> Audit::findings() const {
  std::vector<Finding> found;
  for (const Class& timing : classes) {
    for (const Row& row : timing.rows) {
      if (row.disagrees && !row.unstable) found.push_back({&timing, &row});
    }
  }
  std::ranges::sort(found, {}, [](const Finding& finding) {
    return std::tuple(finding.timing->is_guess, -finding.row->ratio, finding.row->entries.front());
  });
  return found;
}

Audits audit_results(std::span<const ResultFile> files, const AuditOptions& options) {
  constexpr std::size_t most_audits = 100;
  Audits all;
  std::map<std::string, std::unique_ptr<Auditor>> auditors;
  std::set<std::string_view> unknown;
  for (const ResultFile& file : files) {
    for (const BenchResult& result : file.results) {
      if (!result.error.empty() || result.values.empty()) {
        all.failed.push_back(&result);
        continue;
      }
      std::string kind = fmt::format("{} {} {}", result.cpu, static_cast<int>(result.mode),
                                     result.isa() ? isa_name(*result.isa()) : "");
      for (const BenchResult::Value& value : result.values) kind += ' ' + value.key;
      try {
        std::unique_ptr<Auditor>& auditor = auditors[kind];
        if (auditors.size() > most_audits) {
          fail("the results have more than {} kinds of CPU, mode and keys", most_audits);
        }
        if (!auditor) auditor = make_auditor(result, options);
        if (auditor->add(result) || !unknown.insert(result.opcode()).second) continue;
      } catch (const Error& error) {
        if (error.kind() == Error::Kind::usage && !options.choice.cpu.empty()) throw;
        fail("{}:{}: {}", file.name, result.line, error.what());
      }
      all.warnings.push_back(
          {DiagnosticKind::unknown_opcode,
           {file.name, static_cast<std::uint64_t>(result.line), std::string(result.opcode())}});
    }
  }
  for (auto& [kind, auditor] : auditors) all.audits.push_back(std::move(*auditor).finish());
  return all;
}

}  // namespace takt
