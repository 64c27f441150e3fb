#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "flow/conditions.h"
#include "model/hierarchy.h"
#include "profile/cache_level.h"
#include "profile/mappings.h"
#include "profile/reuse_sample.h"

namespace takt::profile {

// Finds where accesses are served, from windows that are far too short to fill the outer caches.
//
// The caches keep their contents from one window to the next. A line that is found again within a
// window is a certain hit. For the others, earlier windows have marked a sample of the data: if the
// marks fill a tenth of L2 and 3% of the accesses find one, 30% would hit. L3 keeps a line for some
// time instead, and ReuseSample tells how often one is used within that.
class CacheModel {
 public:
  // How the misses of L1, or of the first TLB, fare at a further level.
  struct Recaptures {
    double asked = 0;
    double certain = 0;
    double recaptured = 0;
    // The sum, for each of the uncertain, of the part of the level's contents that windows had met.
    // For L3 it is the lines that they had marked.
    double exposure = 0;
    // The level's fills so far, when it first asked. Those belong to other phases.
    std::uint64_t start = 0;

    double uncertain() const { return asked - certain; }
    void note(bool is_certain, bool is_recaptured, double fullness);
    void fade();
  };

  // What is known of one instruction's accesses.
  struct Site {
    std::uint16_t bytes = 0;
    bool loads = false;
    bool stores = false;
    bool bypasses = false;
    std::uint64_t address = 0;  // The latest.
    std::uint64_t step = 0;
    std::uint64_t stride = 0;
    std::uint64_t lowest = ~std::uint64_t{0};  // Of those that missed.
    std::uint64_t highest = 0;
    std::uint64_t executions = 0;
    double adjacent = 0;  // Each of these counts some of the misses of L1.
    double strided = 0;
    double written = 0;
    double past_l2 = 0;
    double leading = 0;  // Some of those past L2.
    // The lines that it has missed in the latest window.
    std::uint16_t window = 0;
    std::uint64_t window_misses = 0;
    std::uint64_t window_lowest = 0;
    std::uint64_t window_highest = 0;
    Recaptures l2, l3, second_tlb;
    double company = 0;  // The uncertain lines of all sites, in the windows that it missed in.
    double company_before = 0;  // The model's count of those at its latest miss.

    AccessPattern pattern() const;
  };

  explicit CacheModel(const Hierarchy& hierarchy);

  // Its accesses only warm the caches, until count_from_here(). `huge` has huge pages.
  void start_window(std::uint64_t address_space, std::span<const Mapping> huge);
  // The window took so many cycles. From now on, L3 keeps a line for at most `lifetime` cycles.
  void end_window(double cycles, double lifetime);
  void count_from_here() { counts_ = true; }
  void note_misprediction() { has_leader_ = false; }
  // With `outcome`, it also tells how this one access fares. What is uncertain is drawn at the
  // rates that the site has shown so far.
  void access(Site& site, std::uint64_t address, AccessMix* outcome = nullptr);
  // Where a line of code comes from.
  MemoryLevel fetch_code(std::uint64_t address);

  // No data is larger than the most that a process had resident.
  void note_resident(double bytes) { resident_bytes_ = std::max(resident_bytes_, bytes); }
  AccessMix mix_of(const Site& site) const;

 private:
  struct Line {
    std::uint64_t number = 0;
    Site* clean_for = nullptr;  // The site that fetched it, until it is written.
    bool was_demanded = false;  // And not prefetched by the code.
  };

  Line* first_level_set(std::uint64_t line);
  std::uint64_t page_of(std::uint64_t address) const;
  const Line* find(std::uint64_t line);
  static std::optional<double> confinement(Site& site, std::uint64_t line);
  void fetch(Site& site, std::uint64_t line, bool keeps_step, AccessMix* outcome);
  void touch(Site& site, std::uint64_t line, bool keeps_step, AccessMix* outcome);
  CacheLevel::Found ask(CacheLevel& level, double nearer, Recaptures& tally, std::uint64_t key,
                        bool must_fit = false) const;
  double uncertain_hit_rate(const Site& site, const Recaptures& tally, double reach) const;
  double uncertain_l3_hit_rate(const Site& site) const;
  Reuse reuse_of(const Recaptures& tally, double extent, bool stays) const;
  double shared_extent_of(const Site& site) const;
  double extent_of(const Site& site) const;
  MemoryLevel draw_level(const Site& site, bool is_in_l3);
  double draw() { return std::uniform_real_distribution()(dice_); }
  double tlb_reach() const { return second_tlb_.capacity() * 1024 * hierarchy_.tlb.page_kib; }

  Hierarchy hierarchy_;
  int line_shift_;
  int page_shift_;
  std::size_t ways_;
  std::size_t set_mask_;
  std::vector<Line> lines_;  // Of L1, each set with the latest first.
  CacheLevel code_, l2_, tlb_, second_tlb_;
  ReuseSample l3_;
  double l3_bytes_;         // That the program can fill.
  double l3_cycles_ = 1e8;  // For which it keeps a line.
  Recaptures lately_;       // Of L3, for all sites. It fades.
  double uncertain_lines_ = 0;
  double usual_extent_ = 0;  // The mean of shared_extent_of() over the latest of those.
  Site code_site_;
  double resident_bytes_ = 0;
  std::minstd_rand dice_;
  std::vector<Mapping> huge_;
  std::uint64_t space_ = 0;
  std::uint16_t window_ = 0;
  bool counts_ = false;
  bool has_leader_ = false;
};

}  // namespace takt::profile
