#include "predict/sim/pace_finder.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace takt {
namespace {

// In instructions: the looks at the pace, and the longest run.
constexpr int quick_look = 72;
constexpr int first_look = 128;
constexpr int patient_run = 800;
constexpr int longest_run = 4096;
constexpr int fewest_iterations = 6;

constexpr int fewest_repeats = 3;
constexpr double at_bound = 0.004;  // An estimate this near to the bound is the bound.
constexpr double under_bound =
    0.015;                        // One that is faster has more leeway, since it must be noise.
constexpr double settled = 0.01;  // Two estimates this near to each other agree.

}  // namespace

void PaceFinder::reset(const LoweredBlock& lowered, const Plan& plan, const Bounds& bounds) {
  const Cpu& cpu = *lowered.cpu;
  const auto iterations_of = [&](std::size_t ops) {
    return static_cast<int>(static_cast<std::uint32_t>(ops) / ops_) + 1;
  };
  bound_ = bounds.cycles();
  ops_ = static_cast<int>(plan.ops.size());
  double entries = std::ranges::min(plan.ops, {}, &Plan::Op::window).window;
  if (cpu.back_end.scheduler > 0) entries = std::min<double>(entries, cpu.back_end.scheduler);
  for (const Scheduler& scheduler : cpu.schedulers) {
    if (scheduler.size > 0) entries = std::min<double>(entries, scheduler.size);
  }
  window_ = entries / static_cast<double>(plan.ops.size());
  warm_ = 2 * iterations_of(plan.longest_window);
  // A block that is many windows long is warm after one iteration, and evens out within each.
  limit_ = std::max(iterations_of(longest_run), 2 * fewest_iterations);
  if (plan.ops.size() > longest_run) limit_ = plan.ops.size() / 4 > longest_run ? 2 : 3;
  checkpoint_ = std::min(std::max(iterations_of(first_look), fewest_iterations), limit_);
  quick_look_ = std::max(iterations_of(quick_look), 2 * fewest_iterations);
  period_ = 0;
  repeats_ = 0;
  iterations_ = 0;
  has_stalled_ = false;
  afterlife_ = cpu.back_end.load_buffer > 0 ? ticks_at(cpu.back_end.load_buffer_delay) : 0;
  if (std::ssize(samples_) < limit_) samples_.resize(limit_);
  last_seen_.fill(0);
}

std::optional<PaceFinder::Pace> PaceFinder::add(Ticks finish, Ticks in_flight,
                                                std::uint64_t fingerprint, bool has_stalled) {
  samples_[iterations_++] = {finish, in_flight, fingerprint};
  if (has_stalled && !std::exchange(has_stalled_, true)) warm_ = std::min(warm_, 2 * iterations_);
  if (const std::optional<Pace> exact = repetition()) return exact;
  if (iterations() == quick_look_ && is_at_bound(recent_pace())) return Pace{bound_};
  return iterations() == checkpoint_ ? estimate() : std::nullopt;
}

// The state repeats once the fingerprints of a whole period have all come again.
std::optional<PaceFinder::Pace> PaceFinder::repetition() {
  const int last = iterations() - 1;
  const std::uint64_t fingerprint = samples_[last].fingerprint;
  std::uint16_t& seen = last_seen_[fingerprint >> 56];
  if (period_ != 0 && samples_[last - period_].fingerprint == fingerprint) {
    ++repeats_;
  } else {
    const bool again = seen != 0 && samples_[seen - 1].fingerprint == fingerprint;
    period_ = again ? iterations() - seen : 0;
    repeats_ = 1;
  }
  seen = static_cast<std::uint16_t>(iterations());
  if (period_ == 0 || repeats_ < std::max(period_, fewest_repeats)) return std::nullopt;

  const auto ticks = static_cast<double>(samples_[last].finish - samples_[last - period_].finish);
  const double cycles = ticks / static_cast<double>(period_ * ticks_per_cycle);
  // A full buffer empties in bursts, between which the course may seem to repeat.
  const auto turnover = static_cast<double>(samples_[last].in_flight + afterlife_);
  if (has_stalled_ && repeats_ * cycles * ticks_per_cycle < turnover) return std::nullopt;
  // A faster pace cannot last: a queue is filling, too slowly to show yet.
  if (cycles < bound_ * (1 - at_bound) || may_yet_fill(samples_[last], cycles)) return std::nullopt;
  return Pace{cycles < bound_ * (1 + 1e-4) ? bound_ : cycles, period_};
}

// Where the period is long, or a window takes long to fill, the later half of the run tells.
std::optional<PaceFinder::Pace> PaceFinder::estimate() {
  const int count = iterations();
  checkpoint_ = std::min(count + count / 2, limit_);
  const double cycles = recent_pace();
  if (is_at_bound(cycles)) return Pace{bound_};
  // A pace that still wavers after a long run will go on doing so.
  const double tolerance = settled * std::max(1.0, count * ops_ / double{patient_run});
  const auto agrees = [&] {
    return cycles > bound_ &&
           std::abs(slope(count / 3, count * 2 / 3) - cycles) <= cycles * tolerance;
  };
  if (count >= limit_ || (count >= warm_ && agrees())) return Pace{std::max(cycles, bound_)};
  return std::nullopt;
}

bool PaceFinder::is_at_bound(double cycles) const {
  return cycles <= bound_ * (1 + at_bound) && cycles >= bound_ * (1 - under_bound) &&
         !may_yet_fill(samples_[0], cycles);
}

// At this pace, more iterations would be in flight than fit, which shows only once they have come.
bool PaceFinder::may_yet_fill(const Sample& sample, double cycles) const {
  const Ticks clock = samples_[iterations_ - 1].finish - samples_[iterations_ - 1].in_flight;
  if (iterations() >= limit_ || clock >= 2 * samples_[0].finish) return false;
  const auto needed = static_cast<double>(sample.in_flight + ticks_per_cycle);
  return needed > (window_ - 1) * cycles * ticks_per_cycle;
}

// By least squares, which evens out the bursts in which instructions retire.
double PaceFinder::slope(int first, int end) const {
  const double count = end - first;
  const double middle = (first + end - 1) / 2.0;
  double sum = 0;
  for (int i = first; i < end; ++i) {
    sum += (i - middle) * static_cast<double>(samples_[i].finish - samples_[first].finish);
  }
  return 12 * sum / (count * (count * count - 1) * ticks_per_cycle);
}

}  // namespace takt
