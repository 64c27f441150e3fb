#include "explain/versions/unknowns.h"

#include <algorithm>
#include <cstddef>

#include "support/hash.h"

namespace takt {

void Number::absorb(const Number& other, int sign, bool is_sum) {
  for (const UnknownId given : other.terms) {
    const auto term = static_cast<UnknownId>(sign * given);
    if (term == 0 || std::ranges::find(terms, term) != terms.end()) continue;
    if (auto* const opposite = std::ranges::find(terms, -term); opposite != terms.end()) {
      if (is_sum) *opposite = 0;
    } else if (auto* const free = std::ranges::find(terms, 0); free != terms.end()) {
      *free = term;
    }
  }
  varies |= other.varies;
  loaded |= other.loaded;
  opaque |= other.opaque;
  arbitrary |= other.arbitrary;
  from_pointer |= other.from_pointer;
  halved |= other.halved;
}

UnknownId Unknowns::find(std::uint64_t key, int version) {
  constexpr std::size_t most = 16000;
  if (are_apart_) key = combined_hash(key, version);
  if (const auto known = ids_.find(key); known != ids_.end()) return known->second;
  if (all_.size() == most) return 0;
  all_.push_back({key});
  return ids_[key] = static_cast<UnknownId>(all_.size() - 1);
}

std::vector<UnknownId> Unknowns::counts() const {
  std::vector<UnknownId> ids;
  for (std::size_t id = 1; id < all_.size(); ++id) {
    if (all_[id].is_count()) ids.push_back(static_cast<UnknownId>(id));
  }
  return ids;
}

bool Unknowns::counts_have_moved() const {
  std::array<bool, 2> has_own{};
  std::array<int, 2> outer{};
  bool roles_clash = false;
  for (const Unknown& one : all_) {
    for (std::size_t side = 0; side < 2; ++side) {
      if (!one.bounds_loop.at(side)) continue;
      const bool is_outer = !one.bounds_inner_loop.at(side);
      has_own.at(side) |= !one.bounds_loop.at(1 - side);
      outer.at(side) += is_outer ? 1 : 0;
      roles_clash |= is_outer && one.is_inner();
    }
  }
  // A clash alone is a change in the nest, such as an interchange.
  return roles_clash && has_own[0] && has_own[1] && outer[0] == outer[1];
}

void Unknowns::keep_apart() {
  all_.assign(1, {});
  ids_.clear();
  are_apart_ = true;
}

std::uint64_t Unknowns::size_of(UnknownId count, const Counts& counts) const {
  if (count == counts.special) return counts.special_size;
  if (all_[count].is_inner()) return counts.inner;
  return all_[count].is_square() ? counts.square : Counts::many;
}

Number Unknowns::value_of(UnknownId id, const std::optional<Counts>& counts) const {
  // Far apart, also in their low 32 bits, and aligned for any vector.
  const auto pointer = [](std::uint64_t number) { return number * 0x10'0040'0040; };
  constexpr std::uint64_t start = 2;
  constexpr std::uint64_t row_length = 4096;
  const Unknown& unknown = all_[id];
  Number number{.bits = pointer(id), .terms = {id}, .array = id, .opaque = id == 0};
  if (!counts) return number;
  if (unknown.end_of != 0) {
    const std::uint64_t step = std::max<std::uint64_t>(1, all_[unknown.end_of].least_step);
    number.bits = pointer(unknown.end_of) + step * size_of(id, *counts);
  } else if (unknown.is_count()) {
    number.bits = size_of(id, *counts);
  } else if (unknown.is_pointer) {
    number.from_pointer = true;
  } else {
    number.bits = unknown.is_start ? start : row_length;
    number.arbitrary = !unknown.is_start;
  }
  return number;
}

}  // namespace takt
