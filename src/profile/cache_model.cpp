#include "profile/cache_model.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace takt::profile {

namespace {

using Found = CacheLevel::Found;

constexpr int tlb_ways = 16;
constexpr int code_cache_bytes = 32 << 10, code_cache_ways = 8;  // On nearly every x86-64 core.

CacheLevel cache_for(const Hierarchy& hierarchy, double bytes, int ways) {
  const auto line = static_cast<unsigned>(hierarchy.rules.line_bytes);
  return {bytes / line, ways, std::countr_zero(1024U * hierarchy.tlb.page_kib / line)};
}

// A sweep through more than fits evicts its lines before it comes back to them.
double sharpened(double hit_rate, AccessPattern pattern) {
  const bool is_cyclic = pattern != AccessPattern::scattered;
  return std::clamp(is_cyclic ? (hit_rate - 0.5) / 0.4 : hit_rate, 0.0, 1.0);
}

}  // namespace

void CacheModel::Recaptures::note(bool is_certain, bool is_recaptured, double fullness) {
  ++asked;
  certain += is_certain ? 1 : 0;
  recaptured += !is_certain && is_recaptured ? 1 : 0;
  exposure += is_certain ? 0 : fullness;
}

// Phases end, and at first the popular lines are recaptured too, until they are known as such.
void CacheModel::Recaptures::fade() {
  constexpr double fading = 0.93;
  recaptured *= fading;
  exposure *= fading;
}

AccessPattern CacheModel::Site::pattern() const {
  if (3 * (adjacent + strided) < 2 * l2.asked) return AccessPattern::scattered;
  return adjacent >= strided ? AccessPattern::stream : AccessPattern::stride;
}

CacheModel::CacheModel(const Hierarchy& hierarchy)
    : hierarchy_(hierarchy),
      line_shift_(std::countr_zero(static_cast<unsigned>(hierarchy.rules.line_bytes))),
      page_shift_(std::countr_zero(1024U * hierarchy.tlb.page_kib)),
      ways_(hierarchy[MemoryLevel::l1].ways),
      code_(cache_for(hierarchy, code_cache_bytes, code_cache_ways)),
      l2_(cache_for(hierarchy, hierarchy[MemoryLevel::l2].bytes(),
                    hierarchy[MemoryLevel::l2].ways)),
      tlb_(hierarchy.tlb.entries, tlb_ways, 0),
      second_tlb_(hierarchy.tlb.second_entries, tlb_ways, 0),
      l3_bytes_(hierarchy[MemoryLevel::l3].bytes()) {
  const auto lines = static_cast<std::size_t>(hierarchy[MemoryLevel::l1].bytes()) >> line_shift_;
  const std::size_t sets = std::bit_floor(std::max<std::size_t>(lines / ways_, 1));
  set_mask_ = sets - 1;
  lines_.resize(sets * ways_);
}

void CacheModel::start_window(std::uint64_t address_space, std::span<const Mapping> huge) {
  huge_.assign(huge.begin(), huge.end());
  space_ = address_space % 64 << 42;
  ++window_;
  counts_ = false;
}

void CacheModel::end_window(double cycles, double lifetime) {
  l3_.end_window(cycles);
  // Where lines are lost within a second or so, prefetches that come to nothing and other programs
  // take much of L3: as fitted to compressors in a virtual machine on Zen 5.
  constexpr double contended_part = 0.55, quiet_lifetime = 4e9;
  const double part = std::lerp(contended_part, 1.0, lifetime / (lifetime + quiet_lifetime));
  const double room =
      hierarchy_[MemoryLevel::l2].bytes() + part * hierarchy_[MemoryLevel::l3].bytes();
  // No line outlives the time in which the program's own lines fill that room.
  const double rate = hierarchy_.rules.line_bytes * l3_.lines_per_cycle();
  l3_cycles_ = lifetime;
  while (l3_cycles_ > 1 &&
         rate * l3_cycles_ * reuse_of(lately_, usual_extent_, true).distinct() > room) {
    l3_cycles_ *= 0.9;
  }
  l3_bytes_ = std::min(rate * l3_cycles_, room);
  lately_.fade();
}

// That the uses are spread evenly over `extent` bytes counts for as much as one recapture.
Reuse CacheModel::reuse_of(const Recaptures& tally, double extent, bool stays) const {
  const double extent_lines = std::max(extent / hierarchy_.rules.line_bytes, 1.0);
  // As many lines as would give so many recaptures if all were used alike.
  double lines = (tally.exposure + extent_lines) / (tally.recaptured + 1);
  if (stays) {
    // One site has few recaptures, so those of all count for some more.
    constexpr double borrowed = 4;
    const double common = (lately_.exposure + extent_lines) / (lately_.recaptured + 1);
    lines = std::lerp(lines, common, borrowed / (tally.recaptured + 1 + borrowed));
    // A walk in a fixed order meets its marks all at once or not at all, yet stays in its extent.
    lines = std::min(lines, extent_lines);
  }
  // Lines are the more unlike, the fewer of the extent's seem to be in use.
  constexpr double most_skew = 2.4;
  const double unused = std::max(1 - lines / extent_lines, 0.0);
  return {l3_cycles_ * l3_.lines_per_cycle() / lines, most_skew * unused * unused};
}

CacheModel::Line* CacheModel::first_level_set(std::uint64_t line) {
  return &lines_[(line & set_mask_) * ways_];
}

const CacheModel::Line* CacheModel::find(std::uint64_t line) {
  const std::span set(first_level_set(line), ways_);
  const auto found = std::ranges::find(set, line, &Line::number);
  return found == set.end() ? nullptr : &*found;
}

// `nearer` is the capacity of the level before, which would have served what came last.
Found CacheModel::ask(CacheLevel& level, double nearer, Recaptures& tally, std::uint64_t key,
                      bool must_fit) const {
  if (tally.start == 0) tally.start = level.fills();
  const Found touched = level.touch(key, window_);
  const Found found = must_fit ? Found::from_this_window : touched;
  if (counts_) {
    tally.note(
        found == Found::from_this_window, found == Found::from_earlier_window,
        std::max(level.held(tally.start) - nearer, 0.0) / std::max(level.capacity() - nearer, 1.0));
  }
  return found;
}

double CacheModel::extent_of(const Site& site) const {
  return (static_cast<double>(site.highest - site.lowest) + 1) * hierarchy_.rules.line_bytes;
}

// What the site's extent leads one to expect counts for as much as one look at a full level.
double CacheModel::uncertain_hit_rate(const Site& site, const Recaptures& tally,
                                      double reach) const {
  if (resident_bytes_ <= reach) return 1;
  const double expected = std::min(1.0, reach / std::min(extent_of(site), resident_bytes_));
  const double seen = std::min(tally.recaptured, tally.exposure);
  return sharpened((seen + expected) / (tally.exposure + 1), site.pattern());
}

// The extent that all sites together would have, if they used their lines as often as this one.
double CacheModel::shared_extent_of(const Site& site) const {
  const double share = (site.l3.uncertain() + 1) / (site.company + 1);
  return std::min(extent_of(site) / share, resident_bytes_);
}

double CacheModel::uncertain_l3_hit_rate(const Site& site) const {
  const AccessPattern pattern = site.pattern();
  const Reuse reuse =
      reuse_of(site.l3, shared_extent_of(site), pattern == AccessPattern::scattered);
  return sharpened(1 - reuse.misses(), pattern);
}

// The lines among which the site goes to and fro in this window, unless it is moving on.
std::optional<double> CacheModel::confinement(Site& site, std::uint64_t line) {
  constexpr std::uint64_t enough_misses = 8;
  const bool is_within = line > site.window_lowest && line < site.window_highest;
  site.window_lowest = std::min(site.window_lowest, line);
  site.window_highest = std::max(site.window_highest, line);
  if (++site.window_misses <= enough_misses || !is_within) return std::nullopt;
  return static_cast<double>(site.window_highest - site.window_lowest);
}

// Of a line that is new to this window. Popular lines are in L2 before the others are.
MemoryLevel CacheModel::draw_level(const Site& site, bool is_in_l3) {
  const double chance = draw();
  const double unknown = std::max(site.l2.asked - site.l2.certain, 1.0);
  const double popular = std::clamp((site.l3.certain - site.l2.certain) / unknown, 0.0, 1.0);
  const double rank = is_in_l3 ? chance * popular : std::lerp(popular, 1.0, chance);
  if (rank < uncertain_hit_rate(site, site.l2, hierarchy_[MemoryLevel::l2].bytes())) {
    return MemoryLevel::l2;
  }
  const bool hits = is_in_l3 || chance < uncertain_l3_hit_rate(site);
  return hits && hierarchy_.has(MemoryLevel::l3) ? MemoryLevel::l3 : MemoryLevel::memory;
}

void CacheModel::fetch(Site& site, std::uint64_t line, bool keeps_step, AccessMix* outcome) {
  if (std::exchange(site.window, window_) != window_) {
    site.window_misses = 0;
    site.window_lowest = site.window_highest = line;
    site.company_before = uncertain_lines_;
    site.l3.fade();
  }
  site.lowest = std::min(site.lowest, line);
  site.highest = std::max(site.highest, line);
  // A prefetcher needs a steady step, or some lines in a row.
  const auto follows = [&](std::int64_t way) {
    const auto is_held = [&](int back) { return find(line - way * back) != nullptr; };
    return is_held(1) && (keeps_step || (is_held(2) && is_held(3) && is_held(4)));
  };
  const bool is_adjacent = follows(1) || follows(-1);
  if (counts_ && is_adjacent) {
    ++site.adjacent;
  } else if (counts_ && keeps_step) {
    ++site.strided;
    site.stride = std::min(site.step, -site.step);
  }
  // Earlier windows know nothing of a working set that moves on, as a merge sort's does.
  const std::optional<double> range = confinement(site, line);
  const bool is_scattered = site.pattern() == AccessPattern::scattered;
  const auto must_fit = [&](double bytes) {
    return !keeps_step && range && 2 * *range * hierarchy_.rules.line_bytes < bytes;
  };
  const double l2_bytes = hierarchy_[MemoryLevel::l2].bytes();
  const Found in_l2 =
      ask(l2_, static_cast<double>(lines_.size()), site.l2, line, must_fit(l2_bytes));
  const ReuseSample::Met met = l3_.touch(line);
  // Other data competes for L3 for longer.
  const bool is_in_l3 = met == ReuseSample::Met::often || must_fit(l3_bytes_ / 2);
  if (counts_) {
    const bool is_recaptured = met == ReuseSample::Met::once_lately;
    site.l3.note(is_in_l3, is_recaptured, l3_.marks());
    // A stream that crosses an earlier window meets hundreds of marks by one chance.
    lately_.note(is_in_l3, is_recaptured && is_scattered, l3_.marks());
    uncertain_lines_ += is_in_l3 ? 0 : 1;
    site.company += uncertain_lines_ - std::exchange(site.company_before, uncertain_lines_);
    if (constexpr double newest_part = 0.001; !is_in_l3) {
      usual_extent_ = std::lerp(usual_extent_, shared_extent_of(site),
                                std::max(newest_part, 1 / uncertain_lines_));
    }
    site.past_l2 += in_l2 == Found::no ? 1 : 0;
  }
  if (in_l2 == Found::no && is_scattered && site.loads && !std::exchange(has_leader_, true) &&
      counts_) {
    ++site.leading;
  }
  if (outcome == nullptr) return;

  const MemoryLevel level =
      in_l2 == Found::from_this_window ? MemoryLevel::l2 : draw_level(site, is_in_l3);
  const bool is_first_line = outcome->lines == ByLevel<float>();
  ++outcome->lines[level];
  outcome->written = static_cast<float>(site.written / std::max(site.l2.asked, 1.0));
  if (!is_first_line) return;
  // A load from afar brings the next line too. In a small table, many have neighbours by chance.
  const Line* const before = find(line - 1);
  if (level == MemoryLevel::l2 ? is_adjacent && !is_scattered
                               : is_adjacent || (before != nullptr && before->was_demanded)) {
    outcome->pattern = AccessPattern::stream;
    outcome->overwrites = site.stores && !site.loads && !is_scattered;
  } else if (keeps_step && !is_scattered) {
    outcome->pattern = AccessPattern::stride;
    outcome->stride = std::min(site.step, -site.step);
  }
}

MemoryLevel CacheModel::fetch_code(std::uint64_t address) {
  const std::uint64_t line = address >> line_shift_ ^ space_;
  if (code_.touch(line, window_) != Found::no) return MemoryLevel::l1;
  AccessMix outcome;
  fetch(code_site_, line, false, &outcome);
  return memory_levels[std::ranges::max_element(outcome.lines.values) -
                       outcome.lines.values.begin()];
}

void CacheModel::touch(Site& site, std::uint64_t line, bool keeps_step, AccessMix* outcome) {
  Line* const set = first_level_set(line);
  if (set->number != line) {
    Line moving = *set;
    for (std::size_t way = 1; way < ways_ && moving.number != line; ++way) {
      std::swap(moving, set[way]);
    }
    *set = moving;
  }
  if (set->number != line) {
    *set = {line, counts_ ? &site : nullptr, site.loads || site.stores};
    fetch(site, line, keeps_step, outcome);
  }
  if (site.stores && set->clean_for != nullptr) ++std::exchange(set->clean_for, nullptr)->written;
}

std::uint64_t CacheModel::page_of(std::uint64_t address) const {
  const std::uint64_t huge_bytes = std::uint64_t{1024} * hierarchy_.tlb.huge_page_kib;
  for (const Mapping& mapping : huge_) {
    if (address >= mapping.begin && address < mapping.end) address &= -huge_bytes;
  }
  return address >> page_shift_ ^ space_;
}

void CacheModel::access(Site& site, std::uint64_t address, AccessMix* outcome) {
  const std::uint64_t step = address - site.address;
  if (outcome != nullptr) {
    *outcome = {.pattern = AccessPattern::scattered, .prefetched = !site.stores && !site.loads};
    if (site.bypasses) {
      outcome->bypassing = static_cast<float>(site.bytes) / static_cast<float>(1 << line_shift_);
    }
  }
  if ((address ^ site.address) >> page_shift_ != 0) {
    const std::uint64_t page = page_of(address);
    if (tlb_.touch(page, window_) == Found::no) {
      const Found found = ask(second_tlb_, tlb_.capacity(), site.second_tlb, page);
      if (outcome != nullptr) {
        outcome->tlb_misses = 1;
        const bool hits = found == Found::from_this_window ||
                          draw() < uncertain_hit_rate(site, site.second_tlb, tlb_reach());
        outcome->page_walks = hits ? 0 : 1;
      }
    }
  }
  const std::uint64_t first = address >> line_shift_;
  const std::uint64_t last = (address + site.bytes - 1) >> line_shift_;
  for (std::uint64_t line = first; line <= last && !site.bypasses; ++line) {
    touch(site, line ^ space_, step == site.step, outcome);
  }
  site.address = address;
  site.step = step;
  if (counts_) ++site.executions;
}

AccessMix CacheModel::mix_of(const Site& site) const {
  AccessMix mix{.pattern = site.pattern()};
  const double misses = site.l2.asked;
  const double lines = hierarchy_.rules.line_bytes;
  const auto hit_rate = [&](const Recaptures& tally, double reach) {
    if (tally.asked == 0) return 1.0;
    return 1 - (1 - tally.certain / tally.asked) * (1 - uncertain_hit_rate(site, tally, reach));
  };
  const auto executions = static_cast<double>(site.executions);
  const auto each = [&](double count) { return static_cast<float>(count / executions); };
  const double past_l2 = misses * (1 - hit_rate(site.l2, hierarchy_[MemoryLevel::l2].bytes()));
  const double past_l3 =
      hierarchy_.has(MemoryLevel::l3)
          ? std::min(past_l2, site.l3.uncertain() * (1 - uncertain_l3_hit_rate(site)))
          : past_l2;
  mix.lines[MemoryLevel::l2] = each(misses - past_l2);
  mix.lines[MemoryLevel::l3] = each(past_l2 - past_l3);
  mix.lines[MemoryLevel::memory] = each(past_l3);
  mix.written = static_cast<float>(misses > 0 ? site.written / misses : 0);
  mix.leading = static_cast<float>(site.leading / std::max(site.past_l2, 1.0));
  mix.overwrites = site.stores && !site.loads && mix.pattern == AccessPattern::stream;
  mix.prefetched = !site.stores && !site.loads;
  if (mix.pattern == AccessPattern::stride) mix.stride = site.stride;
  if (site.bypasses) mix.bypassing = static_cast<float>(site.bytes / lines);

  mix.tlb_misses = each(site.second_tlb.asked);
  mix.page_walks = each(site.second_tlb.asked * (1 - hit_rate(site.second_tlb, tlb_reach())));
  return mix;
}

}  // namespace takt::profile
