#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <sys/types.h>

#include "profile/events.h"
#include "support/descriptor.h"

namespace takt::profile {

// The user's command, as a child with takt's own files, environment and signal settings. Nothing
// ties it to takt: if takt ends, at any moment, it runs as it would have.
class Child {
 public:
  // It waits just before exec.
  explicit Child(std::span<const std::string> command, std::span<const int> streams = {});

  pid_t id() const { return id_; }
  // Lets it exec, and throws if that fails.
  void release();

 private:
  std::string name_;
  pid_t id_ = 0;
  Descriptor gate_;
  Descriptor failure_;
};

struct ChildEnd {
  int status = 0;  // As waitpid() gives it.
  double user_seconds = 0;
  double kernel_seconds = 0;
};
// Nothing if it has not ended yet.
std::optional<ChildEnd> reap(pid_t child);

// Whether any of its threads has yet to end.
bool is_alive(pid_t process);
std::vector<pid_t> threads_of(pid_t process);
// The process and all its descendants.
std::vector<pid_t> family_of(pid_t process);
// An event for each piece of code that it has mapped now.
void add_mappings(pid_t process, std::vector<Event>& events);
// Fills `bytes` from another process, as far as it has memory there. Gives their number.
std::size_t read_memory(pid_t process, std::uint64_t address, std::span<std::uint8_t> bytes);

}  // namespace takt::profile
