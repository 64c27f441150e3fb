#include "profile/processes.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>

#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "profile/mappings.h"
#include "support/error.h"
#include "support/process.h"
#include "support/text.h"

namespace takt::profile {
namespace {

// The number that was written, or 0 once the other end is closed.
int await_number(const Descriptor& pipe) {
  int number = 0;
  while (read(pipe.get(), &number, sizeof number) < 0 && errno == EINTR) continue;
  return number;
}

}  // namespace

Child::Child(std::span<const std::string> command, std::span<const int> streams)
    : name_(command.front()) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  Pipe gate;
  Pipe failure;
  // Where SIGCHLD is ignored, the child's status would be lost.
  const auto inherited = std::signal(SIGCHLD, SIG_DFL);
  id_ = fork();
  if (id_ < 0) fail("cannot start {}: {}", name_, std::strerror(errno));
  if (id_ == 0) {
    std::signal(SIGCHLD, inherited);
    close(gate.in.get());
    for (int number = 0; number < std::ssize(streams); ++number) dup2(streams[number], number);
    await_number(gate.out);
    execvp(arguments[0], arguments.data());
    const int error = errno;
    _exit(write(failure.in.get(), &error, sizeof error) < 0 ? 126 : 127);
  }
  gate_ = std::move(gate.in);
  failure_ = std::move(failure.out);
}

void Child::release() {
  gate_ = Descriptor();
  if (const int error = await_number(failure_); error != 0) {
    waitpid(id_, nullptr, 0);
    fail("cannot run {}: {}", name_, std::strerror(error));
  }
}

std::optional<ChildEnd> reap(pid_t child) {
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, WNOHANG, &usage) != child || WIFSTOPPED(status)) return std::nullopt;
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) * 1e-6;
  };
  return ChildEnd{status, seconds(usage.ru_utime), seconds(usage.ru_stime)};
}

// A thread that has ended has no memory, though it is listed until its parent has waited for it.
bool is_alive(pid_t process) {
  const auto has_memory = [&](pid_t thread) {
    std::uint64_t pages = 0;
    std::ifstream(fmt::format("/proc/{}/task/{}/statm", process, thread)) >> pages;
    return pages > 0;
  };
  return has_memory(process) || std::ranges::any_of(threads_of(process), has_memory);
}

std::vector<pid_t> threads_of(pid_t process) {
  std::vector<pid_t> threads;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/task", process), gone), end;
       entry != end; entry.increment(gone)) {
    const auto number = parse_integer(entry->path().filename().string());
    if (number) threads.push_back(static_cast<pid_t>(*number));
  }
  return threads;
}

std::vector<pid_t> family_of(pid_t process) {
  std::vector<pid_t> family{process};
  for (std::size_t next = 0; next < family.size(); ++next) {
    for (const pid_t thread : threads_of(family[next])) {
      std::ifstream children(fmt::format("/proc/{}/task/{}/children", family[next], thread));
      for (pid_t child = 0; children >> child;) {
        if (child != getpid()) family.push_back(child);
      }
    }
  }
  return family;
}

void add_mappings(pid_t process, std::vector<Event>& events) {
  for (const Mapping& mapping : mappings_of(process)) {
    if (!mapping.executable) continue;
    events.push_back(
        {0, process, CodeMapping{mapping.begin, mapping.end, mapping.file_offset, mapping.path}});
  }
}

std::size_t read_memory(pid_t process, std::uint64_t address, std::span<std::uint8_t> bytes) {
  const iovec here{bytes.data(), bytes.size()};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address of the other process.
  const iovec there{reinterpret_cast<void*>(address), bytes.size()};
  return std::max<ssize_t>(process_vm_readv(process, &here, 1, &there, 1, 0), 0);
}

}  // namespace takt::profile
