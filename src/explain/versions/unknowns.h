#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

namespace takt {

// From 1. Negated, it stands for an unknown that is subtracted.
using UnknownId = std::int16_t;

// An integer of a dry run, and what it comes from.
struct Number {
  std::uint64_t bits = 0;
  std::array<UnknownId, 4> terms{};  // The unknowns that it grows with; 0 is none.
  UnknownId array = 0;               // The one that it points into, if it is used as an address.
  std::uint8_t varies = 0;           // A bit for each loop around that changes it, by depth.
  std::uint8_t loaded = 0;           // The same, where it changes by what the loop loads.
  std::uint8_t mask = 0;       // If not 0, it is these low bits of another, and so wraps round.
  bool opaque : 1 = false;     // `bits` means nothing.
  bool arbitrary : 1 = false;  // It rests on a value that is neither a count nor a pointer.
  bool from_pointer : 1 = false;
  bool halved : 1 = false;  // Shifted or divided since it began to vary, as in a binary search.

  // Takes on what `other` comes from. In a sum, a term and its negation cancel.
  void absorb(const Number& other, int sign = 1, bool is_sum = false);
};

// The sizes of the work in one dry run. They are odd, so that remainder loops run.
struct Counts {
  static constexpr std::uint64_t many = 16387;

  std::uint64_t inner = 67;     // Of counts that bound inner loops, and where nothing does.
  std::uint64_t square = many;  // Of those that bound a loop and one inside it, in both versions.
  UnknownId special = 0;        // One with a size of its own.
  std::uint64_t special_size = 0;

  bool operator==(const Counts&) const = default;
};

// A value that a function is given: an argument, a field, or all the elements of one array.
struct Unknown {
  std::uint64_t key = 0;
  bool is_pointer = false;
  bool is_start = false;              // Some loop has fewer trips as it grows.
  bool is_searched = false;           // Some loop halves it.
  std::array<bool, 2> bounds_loop{};  // By version.
  std::array<bool, 2> bounds_inner_loop{};
  std::array<bool, 2> bounds_square{};
  UnknownId end_of = 0;          // It points to the end of this array.
  std::uint64_t least_step = 0;  // The fewest bytes by which a loop moves through it.

  bool is_count() const { return bounds_loop[0] || bounds_loop[1]; }
  bool is_inner() const { return bounds_inner_loop[0] || bounds_inner_loop[1]; }
  bool is_square() const { return bounds_square[0] && bounds_square[1]; }
};

// What two versions of a function are given. Equal keys get equal values in both, which is what
// makes them do the same work.
class Unknowns {
 public:
  UnknownId find(std::uint64_t key, int version);  // 0 if there are too many.
  Unknown& operator[](UnknownId id) { return all_[id]; }
  const Unknown& operator[](UnknownId id) const { return all_[id]; }
  std::vector<UnknownId> counts() const;

  // Whether a key names one count before and another after, as when a field or a parameter is
  // added.
  bool counts_have_moved() const;
  // Forgets all. From now on the versions share nothing, so each count is sized by its own role.
  void keep_apart();

  std::uint64_t size_of(UnknownId count, const Counts& counts) const;
  // Without counts, each is a distinct pointer.
  Number value_of(UnknownId id, const std::optional<Counts>& counts) const;

 private:
  std::vector<Unknown> all_{1};  // The first stands for all arrays that are no unknown's.
  std::unordered_map<std::uint64_t, UnknownId> ids_;
  bool are_apart_ = false;
};

}  // namespace takt
