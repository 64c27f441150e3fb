#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include <sys/types.h>

#include "profile/address_spaces.h"
#include "support/hex.h"

namespace takt::profile {

// The top of a sampled thread's stack, from which its callers are found.
inline constexpr std::size_t sampled_stack_bytes = std::size_t{16} * 1024;

struct Event {
  struct Sampled {
    pid_t thread = 0;
    std::uint64_t address = 0;
    std::vector<std::uint64_t> registers;  // As host_registers, or none.
    Bytes stack;
  };
  struct Started {  // A thread. It starts a process too, unless `parent` is its own process.
    pid_t parent = 0;
  };
  struct Ended {};     // A thread.
  struct Replaced {};  // By exec.

  std::uint64_t nanoseconds = 0;
  pid_t process = 0;
  std::variant<CodeMapping, Sampled, Started, Ended, Replaced> what;
};

// One way of finding where programs are.
class EventSource {
 public:
  virtual ~EventSource() = default;

  // Those since the last call, in the order of time.
  virtual std::vector<Event> take() = 0;
  // The CPU time that all the samples so far stand for.
  virtual double user_seconds() const = 0;
  // The kernel's own total, which is known once a command has ended.
  virtual void end_after(double /*user_seconds*/) {}
  // The part of the time that sampling itself takes. This may take a few milliseconds to find.
  virtual double overhead() const { return 0; }
};

// Keeps `spaces` up to date. Samples change nothing.
void apply(const Event& event, AddressSpaces& spaces);

std::uint64_t monotonic_nanoseconds();

}  // namespace takt::profile
