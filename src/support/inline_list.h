#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace takt {

// A list of plain values that is nearly always as short as N. Unlike a SmallVector, it is then
// copied as one block of bytes, with no branch on its length, and it holds no pointer.
// The places past its end, up to N, hold T().
template <typename T, std::size_t N>
class InlineList {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  InlineList() = default;
  InlineList(std::initializer_list<T> values) { assign(values.begin(), values.end()); }
  InlineList(const InlineList& other) : storage_(other.storage_), size_(other.size_) {
    if (!is_short()) [[unlikely]]
      storage_.far = address_of(other.far_copy(size_));
  }
  InlineList(InlineList&& other) noexcept
      : storage_(std::exchange(other.storage_, {})), size_(std::exchange(other.size_, 0)) {}
  InlineList& operator=(const InlineList& other) {
    if (is_short() && other.is_short()) [[likely]] {
      storage_ = other.storage_;
      size_ = other.size_;
    } else if (this != &other) {
      replace(other);
    }
    return *this;
  }
  InlineList& operator=(InlineList&& other) noexcept {
    std::swap(storage_, other.storage_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~InlineList() { release(); }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  bool is_short() const { return size_ <= N; }
  T* data() { return is_short() ? storage_.near.data() : far(); }
  const T* data() const { return is_short() ? storage_.near.data() : far(); }
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  T* end() { return data() + size_; }
  const T* end() const { return data() + size_; }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }
  T& front() { return *data(); }
  const T& front() const { return *data(); }
  T& back() { return data()[size_ - 1]; }
  const T& back() const { return data()[size_ - 1]; }
  const T& at(std::size_t index) const {
    if (index >= size_) throw std::out_of_range("InlineList::at");
    return data()[index];
  }

  // Visits at least `Least` places. Most lists then take the same path, with no loop.
  template <std::size_t Least = N>
  [[gnu::always_inline]] void visit_padded(auto visit) const {
    static_assert(Least <= N);
    if (size_ > Least) [[unlikely]] {
      for (const T& value : *this) visit(value);
      return;
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Least; ++i) visit(storage_.near[i]);
  }

  void clear() {
    release();
    storage_ = {};
    size_ = 0;
  }
  void push_back(T value) {
    if (size_ < N) {
      std::construct_at(&storage_.near[size_++], value);
    } else {
      push_far(value);
    }
  }
  template <typename Iterator>
  void assign(Iterator first, Iterator last) {
    clear();
    for (; first != last; ++first) push_back(*first);
  }
  void erase(const T* place) {
    InlineList rest;
    for (const T& value : *this) {
      if (&value != place) rest.push_back(value);
    }
    *this = std::move(rest);
  }

 private:
  // As bytes, so that a list is aligned only as its values are.
  using Pointer = std::array<std::byte, sizeof(void*)>;
  static Pointer address_of(T* values) { return std::bit_cast<Pointer>(values); }
  T* far() const { return std::bit_cast<T*>(storage_.far); }

  union Storage {
    Storage() : near{} {}
    std::array<T, N> near;
    Pointer far;  // Has room for the next power of two.
  };

  void release() {
    if (!is_short()) [[unlikely]]
      delete[] far();
  }
  [[gnu::noinline]] void replace(const InlineList& other) { *this = InlineList(other); }
  [[gnu::noinline]] T* far_copy(std::size_t room) const {
    T* const values = new T[std::bit_ceil(room)];
    std::ranges::copy(*this, values);
    return values;
  }
  [[gnu::noinline]] void push_far(T value) {
    if (size_ == N || std::has_single_bit(size_)) {
      T* const values = far_copy(size_ + 1);
      release();
      storage_.far = address_of(values);
    }
    far()[size_++] = value;
  }

  Storage storage_;
  std::uint32_t size_ = 0;
};

}  // namespace takt
