#include "profile/counting_run.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <future>
#include <unordered_map>
#include <utility>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "profile/mappings.h"
#include "profile/processes.h"
#include "profile/replay.h"
#include "profile/x86/probes.h"
#include "profile/x86/thread.h"
#include "support/descriptor.h"
#include "support/error.h"
#include "support/interrupt.h"

namespace takt::profile {
namespace {

// Far from where the kernel, the sanitizers and the runtimes of Go and Java put anything.
constexpr std::uint64_t counters_address = 0x3a00'0000'0000;
constexpr std::uint64_t probe_page_bytes = 4096;

std::uint64_t whole_pages(std::uint64_t bytes) {
  return (bytes + probe_page_bytes - 1) & -probe_page_bytes;
}

// A row of counters for each running thread, so that none needs a lock. They are in memory that
// every process of the run shares with takt, and that goes when the last of them has.
class CounterRows {
 public:
  explicit CounterRows(std::size_t counters)
      : row_bytes_(whole_pages(8 * counters + 8)),
        id_(shmget(IPC_PRIVATE, row_bytes_ * users_.size(), 0600 | SHM_NORESERVE)) {
    if (id_ < 0) fail("cannot make shared memory for counters: {}", std::strerror(errno));
    memory_ = static_cast<const std::uint64_t*>(shmat(id_, nullptr, SHM_RDONLY));
    shmctl(id_, IPC_RMID, nullptr);
    if (memory_ == MAP_FAILED) fail("cannot map the counters: {}", std::strerror(errno));
  }
  CounterRows(const CounterRows&) = delete;
  ~CounterRows() { shmdt(memory_); }

  std::uint64_t id() const { return static_cast<std::uint64_t>(id_); }
  std::uint64_t address_of(std::size_t row) const { return counters_address + row * row_bytes_; }

  std::size_t take_row() {
    const auto row = static_cast<std::size_t>(std::ranges::min_element(users_) - users_.begin());
    ++users_[row];
    used_ = std::max(used_, row + 1);
    return row;
  }
  void give_back(std::size_t row) { --users_[row]; }

  double total(std::size_t counter) const {
    std::uint64_t sum = 0;
    for (std::size_t row = 0; row < used_; ++row) sum += memory_[row * row_bytes_ / 8 + counter];
    return static_cast<double>(sum);
  }

 private:
  std::array<int, 256> users_{};
  std::size_t row_bytes_;
  int id_;
  const std::uint64_t* memory_ = nullptr;
  std::size_t used_ = 0;
};

struct ProbedModule {
  ModuleIndex module = 0;
  std::string path;
  std::vector<Probe> probes;  // Never none.
  bool was_set = false;
};

// The highest free addresses below a mapping. Above a program is where its heap grows, so one that
// lies too low gets them as far up as a jump reaches.
std::uint64_t room_near(const std::vector<Mapping>& mappings, const Mapping& mapping,
                        std::uint64_t bytes) {
  constexpr std::uint64_t lowest = 0x10000, reach = 0x7000'0000;
  const Mapping* above = &mapping;
  while (above != mappings.data() && above->begin - (above - 1)->end < bytes) --above;
  return above->begin >= lowest + bytes ? above->begin - bytes : mapping.begin + reach;
}

void set_probes(pid_t thread, ProbedModule& module, const std::vector<Mapping>& mappings,
                const Mapping& mapping) {
  const Descriptor memory(open(fmt::format("/proc/{}/mem", thread).c_str(), O_RDWR | O_CLOEXEC));
  const auto place_of = [&](const Probe& probe) {
    return mapping.begin + (probe.file_offset - mapping.file_offset);
  };
  const auto put = [&](const Bytes& bytes, std::uint64_t address) {
    return pwrite(memory.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) ==
           std::ssize(bytes);
  };
  std::vector<Probe*> probes;
  std::uint64_t size = 0;
  for (Probe& probe : module.probes) {
    if (probe.file_offset - mapping.file_offset >= mapping.end - mapping.begin) continue;
    Bytes found(probe.original.size());
    // They are set already, or the file has been replaced.
    if (pread(memory.get(), found.data(), found.size(), static_cast<off_t>(place_of(probe))) < 0 ||
        found != probe.original) {
      return;
    }
    probes.push_back(&probe);
    size += probe.trampoline.size();
  }
  if (probes.empty()) return;
  const std::uint64_t room = room_near(mappings, mapping, whole_pages(size));
  if (inject_call(thread, {SYS_mmap, room, size, PROT_READ | PROT_EXEC,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE}) != room) {
    return;
  }
  Bytes trampolines;
  for (Probe* probe : probes) {
    if (!probe->link(room + trampolines.size() - (place_of(*probe) - probe->address))) return;
    trampolines.insert(trampolines.end(), probe->trampoline.begin(), probe->trampoline.end());
  }
  if (!put(trampolines, room)) return;
  for (const Probe* probe : probes) put(probe->patch, place_of(*probe));
  module.was_set = true;
}

// Follows every thread of a command. The probes need nothing of it once they are set, so the
// command runs on to its end if takt is killed.
class ProbeTracer {
 public:
  ProbeTracer(std::vector<ProbedModule>& modules, CounterRows& rows)
      : modules_(modules), rows_(rows) {}

  int follow(pid_t command) {
    while (true) {
      int status = 0;
      const pid_t id = waitpid(-1, &status, __WALL | __WNOTHREAD);
      if (id < 0 && errno != EINTR) fail("lost the second run: {}", std::strerror(errno));
      if (id < 0) continue;
      if (WIFSTOPPED(status)) {
        resume(id, status);
      } else if (id == command) {
        return status;
      } else if (const auto ended = threads_.extract(id)) {
        rows_.give_back(ended.mapped().row);
      }
    }
  }

 private:
  struct Thread {
    std::size_t row = 0;
    bool has_exec = false;   // It has yet to come back from one.
    bool is_watched = true;  // Its process may yet map a module.
  };

  void resume(pid_t id, int status) {
    const auto [known, is_new] = threads_.try_emplace(id);
    Thread& thread = known->second;
    const int signal = WSTOPSIG(status), event = status >> 16;
    const bool in_system_call = signal == (SIGTRAP | 0x80);
    try {
      if (is_new) {
        thread.row = rows_.take_row();
        point_at_row(id, thread);
        thread.is_watched = !visit_modules(id, false);
      }
      if (event == PTRACE_EVENT_EXEC) thread.has_exec = thread.is_watched = true;
      if (in_system_call) after_call(id, thread);
    } catch (const Error&) {
      thread.is_watched = false;  // It was killed meanwhile.
    }
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
      ptrace(PTRACE_LISTEN, id, nullptr, nullptr);
    } else {
      ptrace(thread.is_watched ? PTRACE_SYSCALL : PTRACE_CONT, id, nullptr,
             in_system_call || event != 0 ? 0 : signal);
    }
  }

  void point_at_row(pid_t id, const Thread& thread) {
    if (std::optional<X86Registers> registers = read_registers(id)) {
      registers->gs_base = rows_.address_of(thread.row);
      write_registers(id, *registers);
    }
  }

  void after_call(pid_t id, Thread& thread) {
    const std::optional<X86Registers> registers = read_registers(id);
    thread.is_watched = registers.has_value();
    if (!registers) return;
    if (std::exchange(thread.has_exec, false)) {
      thread.is_watched =
          inject_call(id, {SYS_shmat, rows_.id(), counters_address}) == counters_address;
      if (!thread.is_watched) return;
      point_at_row(id, thread);
    } else if (registers->system_call != SYS_mmap || (registers->rdx & PROT_EXEC) == 0 ||
               static_cast<std::int64_t>(registers->rax) < 0) {
      return;
    }
    thread.is_watched = !visit_modules(id, true);
  }

  // Whether the process has them all.
  bool visit_modules(pid_t id, bool sets_probes) {
    bool has_all = true;
    for (ProbedModule& module : modules_) {
      const std::vector<Mapping> mappings = mappings_of(id);
      if (std::ranges::count(mappings, counters_address, &Mapping::begin) == 0) return false;
      const std::uint64_t offset = module.probes.front().file_offset;
      const auto mapping = std::ranges::find_if(mappings, [&](const Mapping& one) {
        return one.executable && one.path == module.path &&
               offset - one.file_offset < one.end - one.begin;
      });
      has_all = has_all && mapping != mappings.end();
      if (sets_probes && mapping != mappings.end()) set_probes(id, module, mappings, *mapping);
    }
    return has_all;
  }

  std::vector<ProbedModule>& modules_;
  CounterRows& rows_;
  std::unordered_map<pid_t, Thread> threads_;
};

pid_t start_traced(const std::vector<std::string>& command, off_t input_position) {
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  // It discards too, and grep and others do less work if their output is /dev/null.
  const Descriptor output(open("/dev/zero", O_WRONLY | O_CLOEXEC));
  // Opened anew, so that the position stays where the first run left it.
  const Descriptor input(input_position < 0 ? -1 : open("/proc/self/fd/0", O_RDONLY | O_CLOEXEC));
  lseek(input.get(), input_position, SEEK_SET);
  Child child(command, std::array{(input ? input : nothing).get(), output.get(), output.get()});
  constexpr long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                           PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
  if (ptrace(PTRACE_SEIZE, child.id(), nullptr, options) != 0) {
    const int error = errno;
    kill(child.id(), SIGKILL);
    waitpid(child.id(), nullptr, 0);
    fail("ptrace is refused ({}): see kernel.yama.ptrace_scope", std::strerror(error));
  }
  child.release();
  return child.id();
}

}  // namespace

CountingRun::CountingRun(std::vector<std::string> command)
    : command_(std::move(command)), input_position_(lseek(STDIN_FILENO, 0, SEEK_CUR)) {}

CountingRun::Result CountingRun::run(Modules& modules, const Functions& functions) const {
  if (!Replayer::is_available()) fail("there are counting probes only for x86-64");
  std::vector<ProbedModule> probed;
  std::size_t counters = 0;
  for (const auto& [index, chosen] : functions) {
    Module& module = modules[index];
    if (module.kind() != Module::Kind::file || module.input()->isa() != Isa::x86_64) continue;
    std::vector<Probe> probes = plan_probes(module.input()->images().front(), chosen, counters);
    counters += probes.size();
    if (!probes.empty()) probed.push_back({index, module.path(), std::move(probes)});
  }
  CounterRows rows(counters);

  // A thread of its own waits for no other child of takt's, and its end frees all that it traced.
  std::atomic<pid_t> command = 0;
  std::future<int> status = std::async(std::launch::async, [&] {
    command = start_traced(command_, input_position_);
    return ProbeTracer(probed, rows).follow(command);
  });
  while (status.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    if (interrupted() && command != 0) kill(command.exchange(0), SIGTERM);
  }

  Result result{status.get()};
  std::size_t counter = 0;
  for (const ProbedModule& module : probed) {
    for (const Probe& probe : module.probes) {
      const double total = rows.total(counter++);
      if (module.was_set) result.counts[module.module][probe.block] = total;
    }
  }
  return result;
}

}  // namespace takt::profile
