#include "profile/host_speed.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>

#include <sched.h>

namespace takt::profile {
namespace {

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

constexpr std::size_t probe_line_bytes = 64;
constexpr std::size_t waiting_lines = 128, waiting_pitch = 4096;

// Each has a page, so that no prefetcher joins them, and they fall on different sets.
std::size_t place_of(std::size_t line, std::size_t lines_on = 0) {
  return line * waiting_pitch + (11 * line + lines_on) * probe_line_bytes % waiting_pitch;
}

}  // namespace

// From a chain of additions of a register, each of which takes a cycle on every core.
std::optional<double> measure_clock_rate() {
#if defined(__x86_64__) || defined(__aarch64__)
  constexpr int rounds = 64, additions = 512;
  double least = 1;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    std::uint64_t sum = 0, left = rounds;
#ifdef __x86_64__
    asm volatile("1: .rept %c2; add %1, %0; .endr; dec %1; jnz 1b"
                 : "+r"(sum), "+r"(left)
                 : "i"(additions)
                 : "cc");
#else
    asm volatile("1: .rept %c2; add %0, %0, %1; .endr; subs %1, %1, 1; b.ne 1b"
                 : "+r"(sum), "+r"(left)
                 : "i"(additions)
                 : "cc");
#endif
    least = std::min(least, seconds_since(start));
  }
  return rounds * additions / least;
#else
  return std::nullopt;
#endif
}

L3Lifetime::L3Lifetime(const Hierarchy& hierarchy)
    : memory_(waiting_lines * waiting_pitch +
              static_cast<std::size_t>(std::min(2 * hierarchy[MemoryLevel::l2].bytes(), 8e6))) {}

double L3Lifetime::seconds_to_load() const {
  const volatile std::uint8_t* const memory = memory_.data();
  // Other lines of their pages fill the TLB.
  std::size_t line = 0;
  for (std::size_t page = 0; page < waiting_lines; ++page) line += memory[place_of(page, 32)];
  const Clock::time_point start = Clock::now();
  for (std::size_t load = 0; load < waiting_lines; ++load) {
    // This generator comes to each line once, in an order that no prefetcher follows.
    line = (line * 1664525 + 1013904223 + memory[place_of(line)]) % waiting_lines;
  }
  return seconds_since(start);
}

void L3Lifetime::push_out_of_l2() const {
  const volatile std::uint8_t* const memory = memory_.data();
  for (std::size_t at = waiting_lines * waiting_pitch; at < memory_.size();
       at += probe_line_bytes) {
    [[maybe_unused]] const std::uint8_t byte = memory[at];
  }
}

bool L3Lifetime::is_due() const {
  const double waited = seconds_since(left_at_);
  return waited > seconds() / 2 && waited < 2 * seconds();
}

void L3Lifetime::look() {
  constexpr double fading = 0.9, most_lost = 0.9, fewest_losses = 0.04;
  const double waited = seconds_since(left_at_);
  // Another CPU may have another L3, and a look that comes late says little.
  if (sched_getcpu() == cpu_ && waited < std::max(3 * seconds(), 0.01)) {
    const double span = std::max(miss_seconds_ - hit_seconds_, hit_seconds_);
    const double lost = std::clamp((seconds_to_load() - hit_seconds_) / span, 0.0, most_lost);
    waited_ = fading * waited_ + waited;
    losses_ = std::max(fading * losses_ - std::log(1 - lost), fewest_losses);
  }
#ifdef __x86_64__
  for (std::size_t line = 0; line < waiting_lines; ++line) {
    __builtin_ia32_clflush(&memory_[place_of(line)]);
  }
#endif
  // An interrupt can lengthen either time by much.
  const auto follow = [&](double& usual, double latest) {
    usual = cpu_ < 0 ? latest : std::lerp(usual, std::min(latest, 1.5 * usual), 0.3);
  };
  follow(miss_seconds_, seconds_to_load());
  // A cache may drop a new line far sooner than one that it has served.
  push_out_of_l2();
  seconds_to_load();
  push_out_of_l2();
  follow(hit_seconds_, seconds_to_load());
  push_out_of_l2();
  cpu_ = sched_getcpu();
  left_at_ = Clock::now();
}

}  // namespace takt::profile
