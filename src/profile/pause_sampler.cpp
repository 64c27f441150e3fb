#include "profile/pause_sampler.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>
#include <utility>

#include <elf.h>
#include <fmt/core.h>
#include <unistd.h>

#include "profile/host_registers.h"
#include "profile/processes.h"
#include "profile/tracee.h"

namespace takt::profile {
namespace {

// The clock ticks that a thread has spent in user mode, which are field 14 of its status.
std::uint64_t user_ticks_of(pid_t thread) {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{0}/task/{0}/stat", thread)), line, '\0');
  std::istringstream fields(line.substr(std::min(line.rfind(')'), line.size())));
  std::string skipped;
  for (int field = 2; field < 14; ++field) fields >> skipped;
  std::uint64_t ticks = 0;
  fields >> ticks;
  return ticks;
}

class PauseSampler final : public EventSource {
 public:
  PauseSampler(pid_t root, bool& refused) : root_(root), refused_(refused) {}

  std::vector<Event> take() override {
    std::vector<Event> events;
    std::map<pid_t, std::uint64_t> ticks;
    std::vector<pid_t> family = family_of(root_);
    for (const pid_t process : family) {
      bool is_mapped = false;
      for (const pid_t thread : threads_of(process)) {
        const std::uint64_t now = ticks[thread] = user_ticks_of(thread);
        const auto before = ticks_.find(thread);
        // One that waits for a CPU, or works in the kernel, counts as running too.
        if (before == ticks_.end() || now <= before->second) continue;
        total_ticks_ += now - before->second;
        std::optional<Event::Sampled> sample = pause(thread);
        if (!sample) continue;
        if (!std::exchange(is_mapped, true)) add_mappings(process, events);
        events.push_back({monotonic_nanoseconds(), process, std::move(*sample)});
      }
    }
    for (const pid_t process : family_) {
      if (std::ranges::count(family, process) == 0) events.push_back({0, process, Event::Ended{}});
    }
    ticks_ = std::move(ticks);
    family_ = std::move(family);
    return events;
  }

  double user_seconds() const override {
    // The ticks lack what a thread did before the first look at it and after the last, which is
    // much if takt was held up. The kernel's total lacks the children that nobody waited for.
    return std::max(static_cast<double>(total_ticks_) / static_cast<double>(sysconf(_SC_CLK_TCK)),
                    final_seconds_);
  }
  void end_after(double user_seconds) override { final_seconds_ = user_seconds; }

 private:
  std::optional<Event::Sampled> pause(pid_t thread) {
    const PausedThread paused(thread);
    refused_ = refused_ || paused.outcome() == PausedThread::Outcome::refused;
    return paused.outcome() == PausedThread::Outcome::paused ? read_paused(thread) : std::nullopt;
  }

  pid_t root_;
  bool& refused_;
  std::vector<pid_t> family_;
  std::map<pid_t, std::uint64_t> ticks_;
  std::uint64_t total_ticks_ = 0;
  double final_seconds_ = 0;
};

}  // namespace

std::optional<Event::Sampled> read_paused(pid_t thread) {
  const Bytes set = read_register_set(thread, NT_PRSTATUS);
  Event::Sampled sample{.thread = thread};
  std::uint64_t top = 0;
  for (const HostRegister& one : host_registers) {
    std::uint64_t& value = sample.registers.emplace_back();
    if (set.size() < (one.traced + 1) * sizeof value) return std::nullopt;
    std::memcpy(&value, &set[one.traced * sizeof value], sizeof value);
    if (one.dwarf == dwarf_stack_pointer) top = value;
  }
  if (sample.registers.empty()) return std::nullopt;
  sample.address = sample.registers.back();
  sample.stack.resize(sampled_stack_bytes);
  sample.stack.resize(read_memory(thread, top, sample.stack));
  return sample;
}

std::unique_ptr<EventSource> sample_by_pausing(pid_t process, bool& refused) {
  return std::make_unique<PauseSampler>(process, refused);
}

}  // namespace takt::profile
