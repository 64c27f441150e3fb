#include "explain/versions/loops.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <map>
#include <numeric>
#include <utility>

#include "explain/versions/plain_code.h"
#include "flow/variation.h"
#include "support/hash.h"

namespace takt {
namespace {

class LoopPairer {
 public:
  LoopPairer(const std::vector<VersionLoop>& before, const std::vector<VersionLoop>& after)
      : before_(before), after_(after) {}

  std::vector<LoopPair> pair(LoopIndices olds, LoopIndices news, Match match) && {
    if (olds.size() > 1 || news.size() > 1) {
      if (has_lines(olds, before_) && has_lines(news, after_)) pair_by_line(olds, news);
      pair_by_shape(olds, news, match);
    }
    if (olds.size() == news.size()) pair_copies(olds, news, match);
    uncross();
    std::ranges::sort(pairs_, {}, &LoopPair::before);
    return std::move(pairs_);
  }

 private:
  // A compiler may lay out two loops in the other order.
  void uncross() {
    constexpr std::size_t most_pairs = 1000;
    const auto fits = [&](const LoopPair& old_side, const LoopPair& new_side) {
      const VersionLoop& a = before_[old_side.before];
      const VersionLoop& b = after_[new_side.after];
      return a.plain_cycles == b.plain_cycles &&
             a.summary.instruction_count == b.summary.instruction_count;
    };
    for (LoopPair& one : pairs_) {
      if (pairs_.size() > most_pairs || one.match == Match::source_line || fits(one, one)) continue;
      const auto other = std::ranges::find_if(
          pairs_, [&](const LoopPair& pair) { return fits(one, pair) && !fits(pair, pair); });
      if (other != pairs_.end()) std::swap(one.after, other->after);
    }
  }
  static bool has_lines(const LoopIndices& indices, const std::vector<VersionLoop>& loops) {
    return std::ranges::all_of(indices,
                               [&](std::size_t i) { return loops[i].summary.source.line != 0; });
  }

  template <typename KeyOf>
  static auto sort_into(const LoopIndices& indices, const std::vector<VersionLoop>& loops,
                        KeyOf key_of) {
    std::map<decltype(key_of(loops[0])), LoopIndices> sets;
    for (const std::size_t index : indices) sets[key_of(loops[index])].push_back(index);
    return sets;
  }

  // Pairs the sets of loops that have equal keys, and leaves the others in `olds` and `news`.
  template <typename KeyOf>
  void pair_equal_sets(LoopIndices& olds, LoopIndices& news, Match match, KeyOf key_of) {
    auto new_sets = sort_into(news, after_, key_of);
    LoopIndices left;
    for (const auto& [key, copies] : sort_into(olds, before_, key_of)) {
      if (const auto other = new_sets.extract(key)) {
        pair_copies(copies, other.mapped(), match);
      } else {
        left.insert(left.end(), copies.begin(), copies.end());
      }
    }
    olds = std::move(left);
    std::ranges::sort(olds);
    std::erase_if(news,
                  [&](std::size_t index) { return !new_sets.contains(key_of(after_[index])); });
  }

  void pair_by_line(LoopIndices& olds, LoopIndices& news) {
    const auto line_of = [](const VersionLoop& loop) { return loop.summary.source.line; };
    const auto old_sets = sort_into(olds, before_, line_of);
    const auto new_sets = sort_into(news, after_, line_of);
    if (old_sets.size() != new_sets.size())
      return pair_equal_sets(olds, news, Match::source_line, line_of);
    // An edit further up moves every line, and keeps their order.
    auto other = new_sets.begin();
    for (const auto& [line, copies] : old_sets)
      pair_copies(copies, (other++)->second, Match::source_line);
    olds.clear();
    news.clear();
  }

  void pair_by_shape(LoopIndices& olds, LoopIndices& news, Match match) {
    pair_equal_sets(olds, news, match, [](const VersionLoop& loop) {
      return std::pair(loop.streams.read, loop.streams.written);
    });
  }

  double width_gap(std::size_t old_index, std::size_t new_index) const {
    const auto width = [](const VersionLoop& loop) {
      return std::log2(static_cast<double>(std::max<std::int64_t>(1, loop.bytes())));
    };
    return std::abs(width(before_[old_index]) - width(after_[new_index]));
  }

  double total_width_gap(const LoopIndices& olds, const LoopIndices& news) const {
    double gap = 0;
    for (std::size_t i = 0; i < olds.size(); ++i) gap += width_gap(olds[i], news[i]);
    return gap;
  }

  static LoopIndices widest_first(LoopIndices indices, const std::vector<VersionLoop>& loops) {
    std::ranges::sort(indices, {}, [&](std::size_t i) { return std::pair(-loops[i].bytes(), i); });
    return indices;
  }

  // Leaves on each side the loops that have a key in common with the other side, if any do.
  template <typename KeyOf>
  void keep_alike(LoopIndices& olds, LoopIndices& news, KeyOf key_of) const {
    const auto old_sets = sort_into(olds, before_, key_of);
    const auto new_sets = sort_into(news, after_, key_of);
    const auto is_shared = [&](const auto& set) { return new_sets.contains(set.first); };
    if (std::ranges::none_of(old_sets, is_shared)) return;
    std::erase_if(olds, [&](std::size_t i) { return !new_sets.contains(key_of(before_[i])); });
    std::erase_if(news, [&](std::size_t i) { return !old_sets.contains(key_of(after_[i])); });
  }

  // A compiler makes several loops of one: the widest does the work, and the others finish it.
  void pair_copies(LoopIndices olds, LoopIndices news, Match match) {
    // A loop that writes fewer arrays is a part that was split off.
    keep_alike(olds, news, [](const VersionLoop& loop) { return loop.streams.written; });
    // A loop with a variable stride can get a special version for a stride of 1.
    keep_alike(olds, news, [](const VersionLoop& loop) {
      return loop.streams.bytes == 0 && loop.streams.strided_bytes != 0;
    });
    LoopIndices a = widest_first(olds, before_);
    LoopIndices b = widest_first(news, after_);
    constexpr double rounding = 1e-9;
    if (a.size() == b.size() && total_width_gap(olds, news) <= total_width_gap(a, b) + rounding) {
      a = olds;
      b = news;
    }
    for (std::size_t i = 0, j = 0; i < a.size() && j < b.size(); ++i, ++j) {
      // Past the main loops, the side that has more drops those that fit worse than their next.
      while (i > 0 && a.size() - i > b.size() - j &&
             width_gap(a[i + 1], b[j]) < width_gap(a[i], b[j]))
        ++i;
      while (j > 0 && b.size() - j > a.size() - i &&
             width_gap(a[i], b[j + 1]) < width_gap(a[i], b[j]))
        ++j;
      pairs_.push_back({a[i], b[j], match});
    }
  }

  const std::vector<VersionLoop>& before_;
  const std::vector<VersionLoop>& after_;
  std::vector<LoopPair> pairs_;
};

// The work of an iteration after, over that of one before. Notes in `change` what it rests on.
double relative_work(const VersionLoop& before, const VersionLoop& after, Change& change) {
  const Streams& a = before.streams;
  const Streams& b = after.streams;
  const auto ratio = [](auto old_value, auto new_value) {
    return static_cast<double>(new_value) / static_cast<double>(old_value);
  };
  if (a.bytes != 0 || b.bytes != 0) {
    change.work_unknown = a.bytes == 0 || b.bytes == 0 || a.dense != b.dense;
    if (change.work_unknown || a.bytes == b.bytes) return 1;
    change.basis = Change::Basis::byte;
    return ratio(a.bytes, b.bytes);
  }
  const double size = ratio(before.summary.instruction_count, after.summary.instruction_count);
  if (before.counter_step != 0 && after.counter_step != 0) {
    // A counter in other units, such as bytes for elements, leaves the loop's size alone.
    const double steps = ratio(before.counter_step, after.counter_step);
    if ((steps > 1 && size > 1) || (steps < 1 && size < 1)) {
      change.basis = Change::Basis::count;
      return steps;
    }
  }
  if (a.strided_bytes != 0 && b.strided_bytes != 0) {
    if (a.strided_bytes == b.strided_bytes) return 1;
    change.basis = Change::Basis::byte;
    return ratio(a.strided_bytes, b.strided_bytes);
  }
  constexpr double size_of_unrolling = 1.5;
  change.work_unknown = std::max(size, 1 / size) >= size_of_unrolling;
  return 1;
}

}  // namespace

VersionLoop describe_version(const Region& region, RegionSummary summary, Predictor& predictor) {
  VersionLoop loop{std::move(summary),
                   streams_of(region.block, predictor.cpu().memory.scalable_vector_bytes),
                   counter_step(region.block)};
  loop.entry = region.entry;
  loop.hash = hash_of_code(region.block.instructions, region.block.isa);
  for (const Block& path : region.other_paths) {
    loop.hash = combined_hash(loop.hash, hash_of_code(path.instructions, path.isa));
  }
  // What the user marked is taken as it is written, with its nops.
  loop.plain_cycles = loop.summary.cycles();
  if (loop.summary.nest) {
    loop.hash = combined_hash(loop.hash, std::llround(loop.summary.nest->instructions));
  } else if (region.kind == Region::Kind::loop) {
    Block plain = region.block;
    lay_out_plainly(plain);
    loop.plain_cycles = predictor.predict(plain).cycles;
  } else {
    for (const Instruction& instruction : region.block.instructions)
      loop.hash += instruction.has(Trait::nop) ? 1 : 0;
  }
  return loop;
}

std::string_view match_name(Match match) {
  switch (match) {
    case Match::name: return "name";
    case Match::source_line: return "source_line";
    case Match::function: return "function";
    case Match::code: return "code";
    case Match::position: return "position";
    case Match::caller: return "caller";
  }
  return {};
}

std::vector<LoopPair> pair_loops(const std::vector<VersionLoop>& before, LoopIndices olds,
                                 const std::vector<VersionLoop>& after, LoopIndices news,
                                 Match match) {
  return LoopPairer(before, after).pair(std::move(olds), std::move(news), match);
}

std::vector<LoopPair> pair_regions(const std::vector<VersionLoop>& before,
                                   const std::vector<VersionLoop>& after) {
  const std::array versions{&before, &after};
  std::array<LoopIndices, 2> left;
  for (std::size_t side = 0; side < 2; ++side) {
    left.at(side).resize(versions.at(side)->size());
    std::iota(left.at(side).begin(), left.at(side).end(), 0);
  }
  std::vector<LoopPair> pairs;
  // Those with the same key form a group, unless it is empty.
  const auto pair_by = [&](Match match, auto key_of) {
    std::map<std::string, std::array<LoopIndices, 2>> groups;
    for (std::size_t side = 0; side < 2; ++side) {
      for (const std::size_t index : std::exchange(left.at(side), {})) {
        groups[key_of((*versions.at(side))[index].summary)].at(side).push_back(index);
      }
    }
    for (const auto& [key, group] : groups) {
      if (!key.empty() && !group[0].empty() && !group[1].empty()) {
        std::ranges::copy(pair_loops(before, group[0], after, group[1], match),
                          std::back_inserter(pairs));
        continue;
      }
      for (std::size_t side = 0; side < 2; ++side)
        std::ranges::copy(group.at(side), std::back_inserter(left.at(side)));
    }
  };
  const auto name_of = [](const RegionSummary& one) {
    return one.kind == Region::Kind::marked ? one.name : "";
  };
  pair_by(Match::name, [&](const RegionSummary& one) {
    return name_of(one).empty() ? "" : one.name + '\n' + one.function;
  });
  pair_by(Match::name, name_of);
  pair_by(Match::function,
          [&](const RegionSummary& one) { return name_of(one).empty() ? one.function : ""; });
  if (pairs.empty()) {
    pair_by(Match::position, [&](const RegionSummary& one) {
      return std::string(name_of(one).empty() || before.size() + after.size() == 2 ? "any" : "");
    });
  }
  std::ranges::sort(pairs, {}, &LoopPair::before);
  return pairs;
}

double percent_between(double before, double after) {
  constexpr double fewest_cycles = 1e-3;
  return 100 * (std::max(after, fewest_cycles) / std::max(before, fewest_cycles) - 1);
}

Change change_between(const VersionLoop& before, const VersionLoop& after) {
  Change change;
  const double work = relative_work(before, after, change);
  const auto percent = [&](double old_cycles, double new_cycles) {
    return percent_between(old_cycles, new_cycles / work);
  };
  change.percent = before.hash == after.hash ? 0 : percent(before.plain_cycles, after.plain_cycles);
  change.layout_percent = percent_between(
      100 + change.percent, 100 + percent(before.summary.cycles(), after.summary.cycles()));
  if (before.measured && after.measured)
    change.measured_percent = percent(*before.measured, *after.measured);
  constexpr double noticeable_percent = 0.5;
  if (std::abs(change.percent) >= noticeable_percent) {
    change.verdict = change.percent < 0 ? Verdict::faster : Verdict::slower;
  }
  const Verdict certain = before.summary.has_call ? Verdict::faster : Verdict::slower;
  if (before.summary.has_call != after.summary.has_call && change.verdict != certain) {
    change.verdict = Verdict::unknown;
  }
  return change;
}

}  // namespace takt
