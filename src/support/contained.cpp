#include "support/contained.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <new>
#include <optional>
#include <utility>

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/error.h"
#include "support/host_cores.h"
#include "support/limits.h"
#include "support/text.h"

namespace takt {

// Heads a shared mapping, whose rest holds a request and then the output. Unlike a pipe, a
// mapping cannot be held open by a child that another thread forks, nor be closed by the host.
struct ContainedChild::Shared {
  enum class Turn : std::uint32_t { parent, child, over };

  std::size_t capacity = 0;
  std::size_t size = 0;
  volatile std::uint32_t progress = 0;
  bool finished = false;
  std::atomic<Turn> turn = Turn::parent;  // Of a server.

  char* output() { return reinterpret_cast<char*>(this + 1); }
};

namespace {

using Shared = ContainedChild::Shared;
using Turn = Shared::Turn;
using SteadyClock = std::chrono::steady_clock;

constexpr int out_of_memory_status = 3;
constexpr std::array deadly_signals{SIGSEGV, SIGBUS,  SIGFPE,  SIGILL, SIGTRAP,
                                    SIGABRT, SIGPROF, SIGALRM, SIGINT, SIGTERM};

// A server keeps a copy of each page that its parent has changed since the fork, so it ends early.
constexpr std::chrono::seconds server_idle_time{1};
constexpr std::chrono::seconds server_lifetime{10};
constexpr std::size_t server_growth_bytes = 32 * limits::mebibyte;

struct Unmap {
  void operator()(Shared* shared) const { munmap(shared, size); }
  std::size_t size = 0;
};
using SharedMapping = std::unique_ptr<Shared, Unmap>;

SharedMapping map_shared(const Budget& budget) {
  const std::size_t capacity = budget.memory_bytes / 4;
  const std::size_t size = sizeof(Shared) + capacity;
  void* const mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) fail("cannot reserve memory: {}", std::strerror(errno));
  return {new (mapping) Shared{.capacity = capacity}, {size}};
}

// The limit is relative, since the host program or a sanitizer may have reserved terabytes.
void limit_address_space(std::size_t extra_bytes) {
  std::array<char, 32> pages{};
  const int statm = open("/proc/self/statm", O_RDONLY);
  if (statm < 0 || read(statm, pages.data(), pages.size() - 1) <= 0) return;
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  const rlim_t in_use = std::strtoull(pages.data(), nullptr, 10) * getpagesize();
  limit.rlim_cur = std::min(limit.rlim_cur, in_use + extra_bytes);
  setrlimit(RLIMIT_AS, &limit);
}

// CPU time is the limit, so that a busy machine refuses nothing. The alarm only ends a deadlock.
void limit_time(std::chrono::microseconds cpu_time) {
  const itimerval timer{.it_value = {.tv_sec = cpu_time.count() / 1'000'000,
                                     .tv_usec = cpu_time.count() % 1'000'000}};
  setitimer(ITIMER_PROF, &timer, nullptr);
  alarm(100 * (timer.it_value.tv_sec + 1));
}

// As closefrom(0), which glibc has only since 2.34.
void close_all_files() {
  constexpr long close_range_call = 436;  // On every ISA, since Linux 5.9.
  if (syscall(close_range_call, 0U, ~0U, 0) == 0) return;
  DIR* const folder = opendir("/proc/self/fd");
  if (folder == nullptr) return;
  while (const dirent* const entry = readdir(folder)) {
    const std::optional<std::int64_t> number = parse_integer(entry->d_name);
    if (number && *number != dirfd(folder)) close(static_cast<int>(*number));
  }
  closedir(folder);
}

void confine_child(const Budget& budget) {
  for (const int number : deadly_signals) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::set_new_handler(ContainedChild::run_out_of_memory);
  limit_address_space(budget.memory_bytes);
  limit_time(budget.cpu_time);
  prctl(PR_SET_DUMPABLE, 0);
  close_all_files();
}

ContainedResult::Outcome cause_of_end(int status) {
  using Outcome = ContainedResult::Outcome;
  if (WIFEXITED(status)) {
    return WEXITSTATUS(status) == out_of_memory_status ? Outcome::out_of_memory : Outcome::crashed;
  }
  switch (WTERMSIG(status)) {
    case SIGPROF:
    case SIGALRM: return Outcome::out_of_time;
    case SIGKILL: return Outcome::out_of_memory;
    case SIGFPE: return Outcome::arithmetic_fault;
    default: return Outcome::crashed;
  }
}

ContainedResult result_of(Shared& shared, int status) {
  if (!shared.finished) return {.outcome = cause_of_end(status), .progress = shared.progress};
  return {.outcome = ContainedResult::Outcome::finished,
          .progress = shared.progress,
          .output = std::string(shared.output(), std::min(shared.size, shared.capacity))};
}

// `live` must not return, and an exception must not carry the child back into its parent's code.
pid_t start_child(const Budget& budget, const std::function<void()>& live) {
  const pid_t child = fork();
  if (child < 0) fail("cannot start a child process: {}", std::strerror(errno));
  if (child != 0) return child;
  try {
    confine_child(budget);
    live();
  } catch (...) {
    _exit(EXIT_FAILURE);
  }
  _exit(EXIT_SUCCESS);
}

// The kernel often queues a new child behind its parent, though another CPU is idle.
void move_off_this_cpu(pid_t child) {
  const cpu_set_t allowed = allowed_cpus();
  cpu_set_t others = allowed;
  CPU_CLR(sched_getcpu(), &others);
  if (sched_setaffinity(child, sizeof others, &others) == 0) {
    sched_setaffinity(child, sizeof allowed, &allowed);
  }
}

// In a program that ignores SIGCHLD this still waits, but gives no status.
int reap(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

void wake(Shared& shared) { syscall(SYS_futex, &shared.turn, FUTEX_WAKE, 1, nullptr); }

// Gives false if it is still that turn after `patience`, or after a signal.
bool wait_out(Turn turn, Shared& shared, std::chrono::nanoseconds patience) {
  // Waking a core that has gone to sleep takes as long as a small request.
  const auto bedtime = SteadyClock::now() + std::chrono::microseconds(100);
  while (shared.turn == turn && SteadyClock::now() < bedtime) sched_yield();
  const timespec timeout{patience.count() / std::nano::den, patience.count() % std::nano::den};
  // A wake-up may be that of the turn before.
  while (shared.turn == turn) {
    if (syscall(SYS_futex, &shared.turn, FUTEX_WAIT, turn, &timeout) != 0) break;
  }
  return shared.turn != turn;
}

std::size_t peak_memory_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

void answer(Shared& shared, std::string_view request, const ContainedServer::Work& work) {
  std::jmp_buf next_request;
  ContainedChild child(shared, &next_request);
  if (setjmp(next_request) == 0) work(request, child);
}

void serve(const Budget& budget, Shared& shared, const ContainedServer::Work& work) {
  // The host's handlers must not run here, when a signal goes to its whole group.
  sigset_t harmless;
  sigfillset(&harmless);
  for (const int number : deadly_signals) sigdelset(&harmless, number);
  sigprocmask(SIG_SETMASK, &harmless, nullptr);
  const auto end_of_life = SteadyClock::now() + server_lifetime;
  const std::size_t most_memory = peak_memory_bytes() + server_growth_bytes;

  for (std::string request; shared.turn == Turn::child;) {
    request.assign(shared.output(), std::exchange(shared.size, 0));
    limit_time(budget.cpu_time);
    answer(shared, request, work);
    shared.finished = true;
    const bool is_worn = SteadyClock::now() > end_of_life || peak_memory_bytes() > most_memory;
    shared.turn = is_worn ? Turn::over : Turn::parent;
    wake(shared);
    Turn unasked = Turn::parent;
    if (!wait_out(unasked, shared, server_idle_time)) {
      shared.turn.compare_exchange_strong(unasked, Turn::over);
    }
  }
}

}  // namespace

void ContainedChild::set_progress(std::uint32_t progress) { shared_.progress = progress; }

void ContainedChild::write(std::string_view bytes) {
  if (bytes.size() > shared_.capacity - shared_.size) run_out_of_memory();
  std::ranges::copy(bytes, shared_.output() + shared_.size);
  shared_.size += bytes.size();
}

void ContainedChild::finish() {
  if (next_request_ != nullptr) std::longjmp(*next_request_, 1);
  shared_.finished = true;
  _exit(EXIT_SUCCESS);
}

void ContainedChild::run_out_of_memory() { _exit(out_of_memory_status); }

ContainedResult run_contained(const Budget& budget,
                              const std::function<void(ContainedChild&)>& work,
                              const std::function<void()>& meanwhile) {
  const SharedMapping shared = map_shared(budget);
  const pid_t worker = start_child(budget, [&] {
    ContainedChild child(*shared);
    work(child);
    child.finish();
  });
  if (meanwhile) {
    move_off_this_cpu(worker);
    meanwhile();
  }
  return result_of(*shared, reap(worker));
}

class ContainedServer::Process {
 public:
  explicit Process(const ContainedServer& server)
      : server_(server), shared_(map_shared(server.budget_)) {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    if (child_ == 0 || parent_ != getpid()) return;
    shared_->turn = Turn::over;
    wake(*shared_);
    reap(child_);
  }

  // Gives nothing if the child has retired, or is that of the process from which this one forked.
  std::optional<ContainedResult> ask(std::string_view request) {
    if (parent_ != getpid()) return std::nullopt;
    Shared& shared = *shared_;
    shared.size = request.copy(shared.output(), shared.capacity);
    shared.progress = 0;
    shared.finished = false;
    Turn mine = Turn::parent;
    if (!shared.turn.compare_exchange_strong(mine, Turn::child)) return std::nullopt;
    if (child_ == 0) {
      child_ = start_child(server_.budget_, [&] { serve(server_.budget_, shared, server_.work_); });
    }
    wake(shared);
    int status = 0;
    while (child_ != 0 && !wait_out(Turn::child, shared, std::chrono::milliseconds(5))) {
      if (waitpid(child_, &status, WNOHANG) != 0) child_ = 0;
    }
    if (child_ == 0) shared.turn = Turn::over;
    return result_of(shared, status);
  }

 private:
  const ContainedServer& server_;
  SharedMapping shared_;
  pid_t parent_ = getpid();
  pid_t child_ = 0;
};

ContainedServer::ContainedServer(const Budget& budget, Work work)
    : budget_(budget), work_(std::move(work)) {}

ContainedServer::~ContainedServer() = default;

ContainedResult ContainedServer::run(std::string_view request) {
  using enum ContainedResult::Outcome;
  // An old child may have died of an earlier request or of a signal, so a new one has its own try.
  std::optional<ContainedResult> result = process_ ? process_->ask(request) : std::nullopt;
  if (!result || (result->outcome != finished && result->outcome != out_of_time)) {
    process_ = std::make_unique<Process>(*this);
    result = process_->ask(request);
  }
  return std::move(result).value_or(ContainedResult());
}

}  // namespace takt
