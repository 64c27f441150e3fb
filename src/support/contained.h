#pragma once

#include <chrono>
#include <csetjmp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace takt {

struct Budget {
  std::size_t memory_bytes = 0;  // Beyond what the process has already.
  std::chrono::microseconds cpu_time{};
};

struct ContainedResult {
  enum class Outcome { finished, out_of_time, out_of_memory, arithmetic_fault, crashed };

  Outcome outcome = Outcome::crashed;
  std::uint32_t progress = 0;  // The last that the child set, however it ended.
  std::string output;          // Of a child that finished.
};

// The child's side of run_contained() and of a ContainedServer.
class ContainedChild {
 public:
  struct Shared;
  explicit ContainedChild(Shared& shared, std::jmp_buf* next_request = nullptr)
      : shared_(shared), next_request_(next_request) {}

  void set_progress(std::uint32_t progress);
  void write(std::string_view bytes);
  // Ends the work at once, from any depth of calls, and runs no destructor.
  [[noreturn]] void finish();
  [[noreturn]] static void run_out_of_memory();

 private:
  Shared& shared_;
  std::jmp_buf* next_request_;
};

// Runs `work`, which may crash, hang or print, in a forked child with no open file. Safe in a
// threaded program, provided that `work` takes no lock but the allocator's. This process
// does `meanwhile`, which must not throw, before it waits.
ContainedResult run_contained(const Budget& budget,
                              const std::function<void(ContainedChild&)>& work,
                              const std::function<void()>& meanwhile = {});

// As run_contained(), but one child serves many requests, since a fork costs more than a small
// piece of work. The child sees this process's memory as it was at some earlier request. It is
// replaced after a crash, when it has grown, and after this process forks; unused, it soon ends.
// For one thread at a time.
class ContainedServer {
 public:
  using Work = std::function<void(std::string_view request, ContainedChild&)>;

  // The budget is for each request. A request takes at most a quarter of its memory.
  ContainedServer(const Budget& budget, Work work);
  ~ContainedServer();

  ContainedResult run(std::string_view request);

 private:
  class Process;

  Budget budget_;
  Work work_;
  std::unique_ptr<Process> process_;
};

}  // namespace takt
