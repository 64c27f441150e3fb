#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

namespace takt {

// A list of plain values that can be filled by writing past its end and then taking as much as is
// wanted, which needs no branch on whether a value is. Spare room is never touched, so it is free.
template <typename T>
class Tray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;

  Tray() = default;
  Tray(const Tray& other) { append(other); }
  Tray(Tray&& other) noexcept { *this = std::move(other); }
  Tray& operator=(const Tray& other) {
    if (this != &other) {
      clear();
      append(other);
    }
    return *this;
  }
  Tray& operator=(Tray&& other) noexcept {
    std::swap(values_, other.values_);
    std::swap(size_, other.size_);
    std::swap(room_, other.room_);
    return *this;
  }
  ~Tray() { std::free(values_); }

  T* room_for(std::size_t more) {
    if (size_ + more > room_) [[unlikely]]
      grow(more);
    return end();
  }
  void take(std::size_t more) { size_ += more; }
  void end_at(const T* end) { size_ = static_cast<std::size_t>(end - values_); }
  void clear() { size_ = 0; }
  void push_back(T value) {
    *room_for(1) = value;
    take(1);
  }
  void append(std::span<const T> more) {
    end_at(std::copy(more.begin(), more.end(), room_for(more.size())));
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return values_; }
  const T* data() const { return values_; }
  T* begin() { return values_; }
  const T* begin() const { return values_; }
  T* end() { return values_ + size_; }
  const T* end() const { return values_ + size_; }
  T& operator[](std::size_t index) { return std::span(values_, size_)[index]; }
  const T& operator[](std::size_t index) const { return std::span(values_, size_)[index]; }

 private:
  // A large block then moves without being copied.
  [[gnu::noinline]] void grow(std::size_t more) {
    const std::size_t room = 2 * size_ + more;
    void* const values = std::realloc(static_cast<void*>(values_), room * sizeof(T));
    if (values == nullptr) throw std::bad_alloc();
    values_ = static_cast<T*>(values);
    room_ = room;
  }

  T* values_ = nullptr;
  std::size_t size_ = 0;
  std::size_t room_ = 0;
};

}  // namespace takt
