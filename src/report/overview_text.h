#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "explain/explanation.h"
#include "report/text_table.h"
#include "session/results.h"

// Tables with a row for each prediction.
namespace takt {

// A region's name, shortened to fit a table.
std::string row_name(const RegionSummary& summary);

// Keeps the slowest of a stream of regions.
class Ranking {
 public:
  static constexpr std::size_t default_rows = 30;

  // 0 keeps every region.
  explicit Ranking(std::size_t most) : most_(most) {}

  // A share of a profile's samples ranks before the cycles.
  void add(RegionSummary summary, double share = 0);
  // What takes fewer cycles will not be kept.
  double least_cycles() const { return least_cycles_; }
  // The places in the stream of those that it keeps, and a way to give them in more detail.
  std::vector<std::size_t> slowest();
  void replace(std::size_t rank, RegionSummary summary) {
    entries_[rank].summary = std::move(summary);
  }

  std::string table(const std::string& cpu, Palette palette);
  // How to see more, and what was guessed in the rows. Call it after table().
  std::string footer(Palette palette) const;

 private:
  struct Entry {
    std::size_t order = 0;
    RegionSummary summary;
    double share = 0;
  };
  void keep_slowest();

  std::size_t most_;
  std::vector<Entry> entries_;
  double least_cycles_ = 0;
  std::size_t count_ = 0;
};

// The warnings of one region's variants, each once, with the CPUs that it holds for.
std::vector<std::string> comparison_warnings(std::span<const Variant> variants);

// `regions` has the same variants for each region.
std::string comparison_text(std::span<const std::vector<Variant>> regions, Palette palette);

}  // namespace takt
