#include "profile/observer.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include <sched.h>

#include "isa/diagnostic_kind.h"
#include "profile/pause_sampler.h"
#include "profile/unwinding.h"
#include "support/error.h"
#include "support/host_cores.h"
#include "support/statistics.h"

namespace takt::profile {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr std::size_t excerpts_per_window = 6;

bool leaves_a_cpu_free(std::span<const Sample> samples) {
  std::set<pid_t> threads;
  for (const Sample& sample : samples) threads.insert(sample.thread);
  const cpu_set_t allowed = allowed_cpus();
  return std::ssize(threads) < CPU_COUNT(&allowed);
}

// Most are short, so that they are many. A few are long enough to go round the second cache.
TraceLimits limits_of_window(std::size_t number) {
  if (number % 12 == 11) return {.entries = 800'000, .pages = 800, .new_blocks = 1000};
  return {.entries = 100'000, .pages = 200, .new_blocks = 500};
}

}  // namespace

Observer::Observer(const Cpu& cpu, TimeExcerpt time)
    : reader_(cpu.caches, cpu.front_end, std::move(time)), l3_lifetime_(cpu.caches) {}

Observer::Process& Observer::process_of(pid_t id) {
  constexpr std::size_t most_kept = 2;  // Each may take 50 MB.
  const auto known = std::ranges::find(processes_, id, &Process::id);
  if (known == processes_.end()) {
    if (processes_.size() == most_kept) processes_.pop_back();
    processes_.push_front({id, std::make_unique<Replayer>(id)});
  } else {
    processes_.splice(processes_.begin(), processes_, known);
  }
  Process& process = processes_.front();
  if (const Clock::time_point now = Clock::now(); now >= process.next_look) {
    process.residence = residence_of(id);
    process.next_look = now + 40 * (Clock::now() - now);
  }
  return process;
}

void Observer::take_window(const Sample& sample, const AddressSpaces& spaces,
                           Recording& recording) {
  Process& process = process_of(sample.process);
  Trace trace;
  std::optional<Event::Sampled> start_state;
  {
    const Clock::time_point start = Clock::now();
    const PausedThread thread(sample.thread);
    if (thread.outcome() == PausedThread::Outcome::refused) fail("cannot trace a thread");
    if (thread.outcome() != PausedThread::Outcome::paused) return;
    {
      // The program's L3 may be that CPU's alone. And a virtual CPU that idles may lose it.
      const BorrowedCpu cpu(thread.cpu());
      start_state = read_paused(sample.thread);
      trace = process.replayer->replay(thread, cpu, limits_of_window(windows_++));
      l3_lifetime_.look();
    }
    pause_credit_ -= Seconds(Clock::now() - start).count();
  }
  const bool has_new_code = trace.blocks->size() != process.blocks.size();
  const double pace = reader_.cycles_per_instruction();
  const double lifetime = l3_lifetime_.seconds() * clock_rates_.back();
  const std::uint64_t samples = recording.samples.total();
  reader_.read(
      trace, process.blocks,
      {.process = process.id,
       .spaces = spaces,
       .modules = recording.modules,
       .residence = process.residence,
       .callers = start_state ? callers_of(*start_state, process.id, spaces, recording.modules)
                              : Callers(),
       .samples = static_cast<double>(samples - std::exchange(samples_before_, samples)),
       .excerpts = excerpts_per_window,
       .l3_lifetime = lifetime});
  constexpr double same_pace = 0.15;
  const bool is_familiar =
      !has_new_code && std::abs(reader_.cycles_per_instruction() - pace) <= same_pace * pace;
  familiar_windows_ = is_familiar ? familiar_windows_ + 1 : 0;
}

void Observer::see(std::span<const Sample> samples, const AddressSpaces& spaces,
                   Recording& recording) {
  if (samples.empty()) return;
  const Clock::time_point now = Clock::now();
  if (start_ == Clock::time_point()) start_ = latest_ = now;
  const double age = Seconds(now - start_).count();
  // Reading symbols can take as long as a short program runs, so its first traces go before.
  constexpr std::size_t first_windows = 6;
  if (windows_ >= first_windows || age > 0.15 || !Replayer::is_available()) {
    for (const Sample& sample : samples) progress_.see(sample, recording.modules);
  }
  if (now >= next_timing_) {
    if (const std::optional<double> rate = measure_clock_rate()) clock_rates_.push_back(*rate);
    next_timing_ = now + std::chrono::milliseconds(10) + (now - start_) / 50;
  }
  if (now >= next_release_) {
    release_pages(recording.modules);
    next_release_ = now + std::chrono::milliseconds(250);
  }

  // The program is held for a part of its time. That is more at first, when all of its code is
  // new, and less once there are plenty of traces.
  const double elapsed = Seconds(now - std::exchange(latest_, now)).count();
  const double duty = age < 0.4 ? 0.25 : age < 10 ? 0.13 : 0.04;
  constexpr double most_credit = 0.02;
  // A program whose data is in L3 loses much of it in each pause, which is not worth it for the
  // same few loops again.
  const double interest = std::max(1 / (1 + familiar_windows_ / 2), 0.15);
  pause_credit_ = std::min(pause_credit_ + interest * duty * elapsed, most_credit);
  work_credit_ =
      std::min(work_credit_ + (leaves_a_cpu_free(samples) ? 5 : 1.5) * duty * elapsed, most_credit);
  const Sample& sample = samples.back();
  constexpr int most_failures = 3;
  const bool has_credit = pause_credit_ > 0 && work_credit_ > 0;
  if (!Replayer::is_available() || failures_[sample.process] == most_failures ||
      !(has_credit || (may_overdraw_ && l3_lifetime_.is_due()))) {
    return;
  }
  may_overdraw_ = has_credit;
  const Clock::time_point begun = Clock::now();
  try {
    take_window(sample, spaces, recording);
    failures_.erase(sample.process);
  } catch (const Error&) {
    // One failure may only mean that the process has ended.
    processes_.remove_if([&](const Process& one) { return one.id == sample.process; });
    if (++failures_[sample.process] == most_failures && !std::exchange(was_refused_, true)) {
      recording.warnings.push_back({DiagnosticKind::tracing_refused});
    }
  }
  work_credit_ -= Seconds(Clock::now() - begun).count();
}

Observations Observer::finish() {
  processes_.clear();
  Observations seen = reader_.observations();
  seen.progress = progress_.results();
  if (!clock_rates_.empty()) seen.cycles_per_second = median(clock_rates_);
  return seen;
}

}  // namespace takt::profile
