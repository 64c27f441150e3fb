#pragma once

#include <csignal>
#include <optional>

#include <sched.h>
#include <sys/types.h>

#include "support/hex.h"

namespace takt::profile {

// A register set of a thread that is in a ptrace stop, by its number in <elf.h>. Empty if the
// thread is gone.
Bytes read_register_set(pid_t thread, int set);
void write_register_set(pid_t thread, int set, ByteView contents);

// Holds a thread of another process still while it lives.
//
// Nothing is changed in the thread, and no signal of its own is consumed. So if takt is killed
// meanwhile, the kernel lets it go on as if nothing had happened.
class PausedThread {
 public:
  enum class Outcome : std::uint8_t {
    paused,
    idle,     // It is asleep, stopped or gone, or a signal came first.
    refused,  // By Yama or a seccomp filter, or because a debugger has it.
  };

  explicit PausedThread(pid_t thread);
  PausedThread(const PausedThread&) = delete;
  PausedThread& operator=(const PausedThread&) = delete;
  ~PausedThread();

  Outcome outcome() const { return outcome_; }
  pid_t id() const { return thread_; }
  int cpu() const { return cpu_; }  // On which it ran.

 private:
  pid_t thread_;
  Outcome outcome_ = Outcome::idle;
  int cpu_ = 0;
  bool attached_ = false;
  int pending_signal_ = 0;
  sigset_t own_mask_{};
};

// Keeps this thread on a CPU while it lives, and then leaves that CPU to the thread that had it.
class BorrowedCpu {
 public:
  explicit BorrowedCpu(int cpu);
  BorrowedCpu(const BorrowedCpu&) = delete;
  ~BorrowedCpu();

  // Keeps another process there too, from now on.
  void share_with(pid_t process) const { sched_setaffinity(process, sizeof borrowed_, &borrowed_); }

 private:
  cpu_set_t allowed_;
  cpu_set_t own_{};
  cpu_set_t borrowed_{};
};

}  // namespace takt::profile
