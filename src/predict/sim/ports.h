#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "model/cpu.h"
#include "predict/port_solver.h"
#include "predict/sim/events.h"

namespace takt {

template <typename T>
using ByPort = std::array<T, most_ports>;

constexpr PortMask port_bit(int port) { return PortMask{1} << port; }

// The cycles in which each port is taken, from the present to `reach` cycles ahead.
class PortCalendar {
 public:
  static constexpr Cycle span = 4096;
  static constexpr Cycle reach = span - 256;  // Leaves room for the pages at both ends.

  void reset(const Cpu& cpu) {
    cleared_ = 0;
    port_count_ = cpu.ports.size();
  }

  // The first cycle from `from` on in which `port` is free.
  Cycle first_free(int port, Cycle from) const {
    return search(from, [port](const Page& page) { return page[port]; });
  }

  Cycle first_free_of(PortMask ports, Cycle from) const {
    return search(from, [ports](const Page& page) {
      std::uint64_t taken = ~std::uint64_t{0};
      for_each_port(ports, [&](int port) { taken &= page[port]; });
      return taken;
    });
  }

  bool is_free(int port, Cycle cycle) const {
    return cycle >= cleared_ || (pages_[page_of(cycle)][port] >> (cycle & 63) & 1) == 0;
  }

  bool has_page_for(Cycle cycle) const { return cycle < cleared_; }
  // Each page takes the place of one that is a span older, and so in the past. Gives their end.
  Cycle add_pages_for(Cycle cycle) {
    const Cycle end = (cycle | 63) + 1;
    for (cleared_ = std::max(cleared_, end - span); cleared_ < end; cleared_ += 64) {
      std::fill_n(pages_[page_of(cleared_)].begin(), port_count_, 0);
    }
    return end;
  }
  void take(int port, Cycle cycle) {
    pages_[page_of(cycle)][port] |= std::uint64_t{1} << (cycle & 63);
  }

 private:
  using Page = ByPort<std::uint64_t>;  // A bit for each of 64 cycles.

  template <typename Taken>
  Cycle search(Cycle from, Taken taken) const {
    Cycle cycle = from;
    for (; cycle < cleared_; cycle = (cycle | 63) + 1) {
      const std::uint64_t free = ~taken(pages_[page_of(cycle)]) >> (cycle & 63);
      if (free != 0) return cycle + std::countr_zero(free);
    }
    return cycle;
  }

  static std::size_t page_of(Cycle cycle) {
    return static_cast<std::size_t>((cycle & (span - 1)) >> 6);
  }

  Cycle cleared_ = 0;  // All is free from here on, whatever the pages hold.
  std::size_t port_count_ = 0;
  std::array<Page, span / 64> pages_;
};

// The index in Cpu::schedulers of the one that serves a port, or their count for the shared one.
std::size_t scheduler_of(const Cpu& cpu, int port);

// The buffers that free their entries out of order: the schedulers, with the uops that wait for
// each port, and BackEnd::load_buffer.
class Buffers {
 public:
  using Counts = ByPort<std::int16_t>;

  void reset(const Cpu& cpu);

  PortMask open_ports() const { return open_ports_; }
  const Counts& waiting() const { return waiting_; }
  int loads() const { return loads_; }

  // No uop will enter that leaves in this cycle or later, until this is called again.
  void expect_until(Cycle end) { end_ = std::max(end_, end); }

  // A uop waits for `port` from now until it leaves. No other uop leaves there in that cycle.
  void enter(int port, Cycle last) {
    issues_[index_of(last)] |= port_bit(port);
    ++waiting_[port];
    const std::size_t queue = queue_of_[port];
    if (--room_[queue] == 0) open_ports_ &= ~ports_of_[queue];
  }

  bool has_no_room_for_load() const { return loads_ >= most_loads_; }
  Cycle first_room_for_load(Cycle now) const {
    for (int loads = loads_; loads >= most_loads_; ++now) loads -= freed_loads_[index_of(now)];
    return now;
  }
  void hold_load(Cycle now, Cycle complete) {
    const Cycle last = std::clamp(complete + load_delay_, now, now + PortCalendar::span - 1);
    ++freed_loads_[index_of(last)];
    ++loads_;
    expect_until(last + 1);
  }

  // Frees the entries whose last cycle is from one up to, but not, another.
  [[gnu::always_inline]] void release(Cycle from, Cycle to) {
    to = std::min(to, end_);
    for (Cycle cycle = from; cycle < to; ++cycle) {
      loads_ -= std::exchange(freed_loads_[index_of(cycle)], 0);
      const PortMask issued = std::exchange(issues_[index_of(cycle)], 0);
      for_each_port(issued, [&](unsigned port) {
        --waiting_[port];
        ++room_[queue_of_[port]];
      });
      for (PortMask closed = issued & ~open_ports_; closed != 0; closed &= ~open_ports_) {
        open_ports_ |= ports_of_[queue_of_[std::countr_zero(closed)]];
      }
    }
  }

 private:
  static std::size_t index_of(Cycle cycle) {
    return static_cast<std::size_t>(cycle & (PortCalendar::span - 1));
  }

  PortMask open_ports_ = 0;
  Cycle end_ = 0;  // All is free from here on.
  int loads_ = 0;
  int most_loads_ = 0;
  Cycle load_delay_ = 0;
  Counts waiting_{};
  ByPort<std::uint8_t> queue_of_{};
  std::array<int, most_ports + 1> room_{};  // By queue.
  std::array<PortMask, most_ports + 1> ports_of_{};
  std::array<PortMask, PortCalendar::span> issues_{};  // By cycle.
  std::array<std::uint16_t, PortCalendar::span> freed_loads_{};
};

}  // namespace takt
