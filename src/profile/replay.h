#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "isa/instruction.h"
#include "profile/tracee.h"

namespace takt::profile {

// Instructions that ran one after another, at their addresses in the process. Only the last can be
// a branch. Blocks overlap where code was entered in the middle of one.
struct ReplayedBlock {
  std::uint32_t number = 0;  // They count from 0.
  std::uint32_t access_count = 0;
  std::vector<Instruction> instructions;
};

// What a thread was about to do. Valid until its Replayer is next used.
struct Trace {
  enum class End : std::uint8_t {
    limit,
    system_call,  // Or another instruction that only the program itself may run.
    fault,        // As on the kernel's clock page, or memory that another thread has freed.
  };

  // Calls visit(block, addresses) in the order of execution, with an address for each access of
  // the block. That of a thread-local variable is its offset; that of a gather, its base.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (std::size_t at = 0; at < log.size();) {
      const ReplayedBlock& block = blocks->at(log[at]);
      visit(block, log.subspan(at + 1, block.access_count));
      at += 1 + block.access_count;
    }
  }

  End end = End::limit;
  std::span<const std::uint64_t> log;
  const std::deque<ReplayedBlock>* blocks = nullptr;
  // The blocks of earlier traces are gone, because the program's code has changed.
  bool renumbered = false;
};

struct TraceLimits {
  std::size_t entries = 100'000;  // Blocks and accesses. About one for every two instructions.
  std::size_t pages = 1024;       // Of data, at some microseconds each.
  std::size_t new_blocks = 4096;  // Likewise.
};

// Finds what a paused thread will do next, by running its code ahead in another process on copies
// of its pages. The program itself is only read. A step of ptrace would take 10,000 times as long,
// and would leave a trap in the program if takt were killed.
//
// Use it on the thread that pauses.
class Replayer {
 public:
  // Whether this host's code can be replayed.
  static bool is_available();

  // This and replay() throw if the kernel refuses, or the process is gone.
  explicit Replayer(pid_t process);
  ~Replayer();

  Trace replay(const PausedThread& thread, const BorrowedCpu& cpu, const TraceLimits& limits);

 private:
  class State;
  pid_t process_;
  std::unique_ptr<State> state_;
};

}  // namespace takt::profile
