#include "profile/tracee.h"

#include <cerrno>
#include <fstream>
#include <sstream>
#include <string>

#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "profile/x86/thread.h"
#include "support/host_cores.h"

namespace takt::profile {
namespace {

struct TaskStatus {
  char state = 0;
  pid_t parent = 0;
  int cpu = 0;
};

TaskStatus status_of(pid_t thread) {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{0}/task/{0}/stat", thread)), line, '\0');
  // The program's name, in brackets before these, can hold anything.
  const std::size_t end = line.rfind(") ");
  if (end == std::string::npos) return {};
  std::istringstream fields(line.substr(end + 2));
  TaskStatus status;
  fields >> status.state >> status.parent;
  constexpr int parent_field = 4, cpu_field = 39;  // As proc(5) counts them.
  for (int field = parent_field + 1; field < cpu_field; ++field) fields >> line;
  fields >> status.cpu;
  return status;
}

}  // namespace

Bytes read_register_set(pid_t thread, int set) {
  constexpr std::size_t largest_set = 16384;
  Bytes contents(largest_set);
  iovec buffer{contents.data(), contents.size()};
  contents.resize(ptrace(PTRACE_GETREGSET, thread, set, &buffer) == 0 ? buffer.iov_len : 0);
  return contents;
}

void write_register_set(pid_t thread, int set, ByteView contents) {
  iovec buffer{const_cast<std::uint8_t*>(contents.data()), contents.size()};
  ptrace(PTRACE_SETREGSET, thread, set, &buffer);
}

PausedThread::PausedThread(pid_t thread) : thread_(thread) {
  // Ctrl-Z must not stop takt while it holds the thread.
  sigset_t stops{};
  for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU}) sigaddset(&stops, signal);
  pthread_sigmask(SIG_BLOCK, &stops, &own_mask_);

  // A pause wakes a thread that sleeps in a system call, and some calls would then end early.
  const TaskStatus status = status_of(thread);
  if (status.state != 'R') return;
  cpu_ = status.cpu;
  if (ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0) {
    if (errno != ESRCH && status_of(thread).state == 'R') outcome_ = Outcome::refused;
    return;
  }
  attached_ = true;
  ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
  // With WNOWAIT the kernel keeps a signal that came first, and the status of a thread that ended.
  siginfo_t event{};
  while (waitid(P_PID, thread, &event, WSTOPPED | WEXITED | WNOWAIT | __WALL) != 0) {
    if (errno != EINTR) return;
  }
  if (event.si_code != CLD_TRAPPED) return;
  if (event.si_status >> 8 == 0) pending_signal_ = event.si_status;
  if (event.si_status != (PTRACE_EVENT_STOP << 8 | SIGTRAP)) return;
  if (!resume_interrupted_call(thread)) outcome_ = Outcome::paused;
}

PausedThread::~PausedThread() {
  if (attached_ && ptrace(PTRACE_DETACH, thread_, nullptr, pending_signal_) != 0) {
    // It has ended, and its parent hears of that only once its tracer has. Of takt's own child,
    // the status is left for whoever started it.
    const bool own_child =
        status_of(thread_).parent == getpid() && syscall(SYS_tgkill, thread_, thread_, 0) == 0;
    siginfo_t event{};
    if (!own_child) waitid(P_PID, thread_, &event, WEXITED | __WALL);
  }
  pthread_sigmask(SIG_SETMASK, &own_mask_, nullptr);
}

BorrowedCpu::BorrowedCpu(int cpu) : allowed_(allowed_cpus()) {
  CPU_SET(sched_getcpu(), &own_);
  CPU_SET(CPU_ISSET(cpu, &allowed_) ? cpu : sched_getcpu(), &borrowed_);
  share_with(0);
}

BorrowedCpu::~BorrowedCpu() {
  for (const cpu_set_t& cpus : {own_, allowed_}) sched_setaffinity(0, sizeof cpus, &cpus);
}

}  // namespace takt::profile
