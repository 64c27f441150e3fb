#include "profile/recorder.h"

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>

#include "isa/diagnostic_kind.h"
#include "mc/cpu_catalog.h"
#include "profile/clock_sampler.h"
#include "profile/generated_code.h"
#include "profile/pause_sampler.h"
#include "profile/processes.h"
#include "profile/unwinding.h"
#include "support/error.h"
#include "support/interrupt.h"

namespace takt::profile {
namespace {

constexpr auto recorder_tick = std::chrono::milliseconds(4);

int kernel_setting(const char* name) {
  int value = 0;
  std::ifstream(fmt::format("/proc/sys/kernel/{}", name)) >> value;
  return value;
}

Diagnostic sampling_refusal(int error) {
  constexpr int usual_paranoia = 2;
  const int paranoia = kernel_setting("perf_event_paranoid");
  if (error == ENOMEM) return {DiagnosticKind::no_sample_buffer};
  if (error == EACCES && paranoia > usual_paranoia) {
    return {DiagnosticKind::paranoid_kernel, {static_cast<std::uint64_t>(paranoia)}};
  }
  return {DiagnosticKind::sampling_refused, {std::string(std::strerror(error))}};
}

class Recorder {
 public:
  explicit Recorder(Watcher* watcher) : watcher_(watcher) {}

  Recording run(std::span<const std::string> command) && {
    Child child(command);
    recording_.command = child.id();
    defer_interrupts();
    leave_quit_key_to_command();
    start(child.id(), true);
    child.release();
    const auto has_ended = [&] {
      const std::optional<ChildEnd> end = reap(child.id());
      if (!end) return false;
      recording_.wait_status = end->status;
      recording_.kernel_seconds = end->kernel_seconds;
      source_->end_after(end->user_seconds);
      return true;
    };
    follow(has_ended);
    // Ctrl-C has reached the command too, and its last words should come before the report.
    constexpr int patience = 100;
    for (int tick = 0; tick < patience && !recording_.wait_status && !has_ended(); ++tick) {
      std::this_thread::sleep_for(recorder_tick);
    }
    return finish();
  }

  Recording attach(pid_t process, std::optional<double> seconds) && {
    if (kill(process, 0) != 0) {
      fail("cannot profile process {}: {}", process,
           errno == ESRCH ? "there is none" : "it belongs to another user");
    }
    defer_interrupts();
    start(process, false);
    const std::uint64_t begin = monotonic_nanoseconds();
    follow([&] {
      const double elapsed = static_cast<double>(monotonic_nanoseconds() - begin) * 1e-9;
      return !is_alive(process) || (seconds && elapsed >= *seconds) || tracing_refused_;
    });
    return finish();
  }

 private:
  // Ctrl-\ is for the command, which may live on. A handler, unlike SIG_IGN, ends at an exec.
  static void leave_quit_key_to_command() {
    if (std::signal(SIGQUIT, [](int) {}) == SIG_IGN) std::signal(SIGQUIT, SIG_IGN);
  }

  void start(pid_t process, bool from_exec) {
    int error = 0;
    source_ = sample_by_clock(process, from_exec, error);
    if (!source_) {
      if (error != ESRCH) recording_.warnings.push_back(sampling_refusal(error));
      source_ = sample_by_pausing(process, tracing_refused_);
    }
    if (watcher_ != nullptr) watcher_->start(process);
  }

  template <typename Test>
  void follow(Test is_over) {
    for (bool last = false; !last;) {
      std::this_thread::sleep_for(recorder_tick);
      last = is_over() || interrupted();
      const std::vector<Sample> samples = count(source_->take());
      if (watcher_ != nullptr && !last) watcher_->see(samples, spaces_, recording_);
    }
  }

  std::vector<Sample> count(std::vector<Event> events) {
    std::vector<Sample> samples;
    for (Event& event : events) {
      apply(event, spaces_);
      auto* const sampled = std::get_if<Event::Sampled>(&event.what);
      if (sampled == nullptr) continue;
      Sample sample{event.process, sampled->thread, event.nanoseconds, sampled->address,
                    spaces_.place_of(event.process, sampled->address)};
      if (sample.place) {
        sample.callers = callers_of(*sampled, event.process, spaces_, recording_.modules,
                                    &sample.callers_registers);
        recording_.samples.add(*sample.place, sample.callers);
        keep_if_generated(event.process, *sample.place);
        for (const Place caller : sample.callers) keep_if_generated(event.process, caller);
      } else {
        recording_.samples.add_unplaced();
      }
      sample.registers = std::move(sampled->registers);
      if (!sample.registers.empty()) sample.registers.pop_back();  // The program counter.
      samples.push_back(std::move(sample));
    }
    if (const std::uint64_t total = recording_.samples.total(); total > 0) {
      recording_.seconds_per_sample = source_->user_seconds() / static_cast<double>(total);
    }
    return samples;
  }

  void keep_if_generated(pid_t process, Place place) {
    if (recording_.modules[place.module].kind() == Module::Kind::generated) {
      generated_.copy_around(process, place);
    }
  }

  Recording finish() {
    recording_.overhead = source_->overhead();
    source_.reset();
    generated_.finish(spaces_, mc::host_isa(), recording_);
    if (tracing_refused_ && recording_.samples.total() == 0) {
      recording_.warnings.push_back(
          {DiagnosticKind::pausing_refused,
           {static_cast<std::uint64_t>(kernel_setting("yama/ptrace_scope"))}});
    }
    return std::move(recording_);
  }

  Watcher* watcher_;
  Recording recording_;
  AddressSpaces spaces_{recording_.modules, true};
  GeneratedCode generated_;
  bool tracing_refused_ = false;
  std::unique_ptr<EventSource> source_;
};

}  // namespace

Recording record(const Target& target, Watcher* watcher) {
  return target.command.empty() ? Recorder(watcher).attach(target.process, target.seconds)
                                : Recorder(watcher).run(target.command);
}

}  // namespace takt::profile
