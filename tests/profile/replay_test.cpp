#include "profile/replay.h"

#include <array>
#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <spawn.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helpers/program.h"
#include "profile/x86/thread.h"

namespace takt::profile {
namespace {

// Has calls of every kind, a jump table, thread-local and static data, floating point, string
// instructions and libc's vector code, all of which steer its branches.
constexpr std::string_view busy_source = R"(
#include <stdlib.h>
#include <string.h>
static __thread unsigned state = 1;
static char text[20000], copy[300];
static unsigned numbers[64];
static int order(const void* a, const void* b) { return *(int*)a - *(int*)b; }
int main(void) {
  for (double x = 0.3;;) {
    x = 3.99 * x * (1 - x);
    state = state * 1664525 + (unsigned)(x * 1000);
    switch (state >> 29) {
      case 0: qsort(numbers, 8, sizeof *numbers, order); break;
      case 1: memset(text + state % 19000, state >> 8, state % 300); break;
      case 2: state += strlen(text + state % 19000); break;
      case 3: numbers[state % 8] = state >> 12; break;
      case 4: memcpy(copy, text + state % 19000, sizeof copy); break;
      case 5: state ^= copy[state % 300] + numbers[3]; break;
      default: x = x < 0.5 ? x + 0.01 : x;
    }
  }
})";

class RunningProgram {
 public:
  RunningProgram(std::string_view source, const std::string& flag) {
    const std::string path = folder_.path("program");
    const std::vector<std::string> command{"cc", "-O2", flag, folder_.write("a.c", source),
                                           "-o", path};
    EXPECT_EQ(run_process(command).err, "");
    std::array arguments{const_cast<char*>(path.c_str()), static_cast<char*>(nullptr)};
    posix_spawn(&id, path.c_str(), nullptr, nullptr, arguments.data(), environ);
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  RunningProgram(const RunningProgram&) = delete;
  ~RunningProgram() {
    kill(id, SIGKILL);
    waitpid(id, nullptr, 0);
  }

  pid_t id = 0;

 private:
  test::TempFolder folder_;
};

std::vector<std::uint64_t> addresses_run(const Trace& trace) {
  std::vector<std::uint64_t> addresses;
  trace.for_each([&](const ReplayedBlock& block, std::span<const std::uint64_t>) {
    for (const Instruction& instruction : block.instructions)
      addresses.push_back(instruction.address);
  });
  return addresses;
}

std::vector<std::uint64_t> addresses_stepped(pid_t thread, std::size_t count) {
  std::vector<std::uint64_t> addresses;
  while (addresses.size() < count) {
    // A repeated string instruction stops at each repeat.
    const std::uint64_t address = read_registers(thread).value().rip;
    if (addresses.empty() || addresses.back() != address) addresses.push_back(address);
    ptrace(PTRACE_SINGLESTEP, thread, nullptr, nullptr);
    waitpid(thread, nullptr, __WALL);
  }
  return addresses;
}

TEST(Replay, ForetellsWhatTheThreadDoes) {
  if (!Replayer::is_available()) GTEST_SKIP();
  for (const char* flag : {"-pie", "-no-pie"}) {
    const RunningProgram program(busy_source, flag);
    Replayer replayer(program.id);
    for (int compared = 0; compared < 2;) {
      const PausedThread thread(program.id);
      ASSERT_NE(thread.outcome(), PausedThread::Outcome::refused);
      if (thread.outcome() == PausedThread::Outcome::idle) continue;
      const Trace trace = replayer.replay(thread, BorrowedCpu(thread.cpu()), {.entries = 1500});
      if (trace.end == Trace::End::system_call) continue;  // It is still starting.
      const std::vector<std::uint64_t> foretold = addresses_run(trace);
      EXPECT_GT(foretold.size(), 1500);
      EXPECT_EQ(foretold, addresses_stepped(program.id, foretold.size()));
      ++compared;
    }
  }
}

TEST(Replay, LogsAddressesAndChangesNothing) {
  if (!Replayer::is_available()) GTEST_SKIP();
  const RunningProgram program(R"(
    volatile long cells[1 << 16];
    int main(void) { for (unsigned short i = 0;; i += 24) cells[i] += cells[i] >> 3 ^ 1; })",
                               "-pie");
  Replayer replayer(program.id);
  const auto moves = [](const Trace& trace) {
    std::vector<std::int64_t> steps;
    std::optional<std::uint64_t> last;
    trace.for_each([&](const ReplayedBlock&, std::span<const std::uint64_t> addresses) {
      if (addresses.empty()) return;
      if (last) steps.push_back(static_cast<std::int64_t>(addresses.back() - *last));
      last = addresses.back();
    });
    return steps;
  };
  while (true) {
    const PausedThread thread(program.id);
    if (thread.outcome() == PausedThread::Outcome::idle) continue;
    const Trace trace =
        replayer.replay(thread, BorrowedCpu(thread.cpu()), {.entries = 1 << 20, .pages = 20});
    if (trace.end != Trace::End::limit) continue;
    const std::vector<std::int64_t> steps = moves(trace);
    EXPECT_THAT(steps, testing::Each(testing::AnyOf(24 * 8, (24 - 65536) * 8)));
    EXPECT_THAT(steps.size(), testing::AllOf(testing::Gt(18 * 21), testing::Lt(21 * 21)));
    EXPECT_EQ(moves(replayer.replay(thread, BorrowedCpu(thread.cpu()),
                                    {.entries = 1 << 20, .pages = 20})),
              steps);
    break;
  }
}

TEST(Replay, LeavesASleepingThreadAlone) {
  const RunningProgram program("#include <unistd.h>\nint main(void) { pause(); }", "-pie");
  while (PausedThread(program.id).outcome() == PausedThread::Outcome::paused) continue;
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  EXPECT_EQ(waitpid(program.id, nullptr, WNOHANG), 0);
}

}  // namespace
}  // namespace takt::profile
