#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace takt {

// A list that is filled by writing past its end and then taking as much as is wanted, which needs
// no branch on whether a value is.
template <typename T>
class Tray {
 public:
  T* room_for(std::size_t more) {
    if (size_ + more > room_) [[unlikely]]
      grow(more);
    return values_.data() + size_;
  }
  void take(std::size_t more) { size_ += more; }
  void end_at(const T* end) { size_ = static_cast<std::size_t>(end - values_.data()); }
  void clear() { size_ = 0; }

  std::uint32_t size() const { return static_cast<std::uint32_t>(size_); }
  T* data() { return values_.data(); }
  const T* data() const { return values_.data(); }
  std::span<T> all() { return {values_.data(), size_}; }

 private:
  [[gnu::noinline]] void grow(std::size_t more) {
    room_ = size_ + more + std::min<std::size_t>(size_ + 16, 1024);
    values_.resize(room_);
  }

  std::vector<T> values_;
  std::size_t size_ = 0;
  std::size_t room_ = 0;
};

}  // namespace takt
