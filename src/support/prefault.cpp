#include "support/prefault.h"

#include <algorithm>
#include <cstdint>

#include <sys/mman.h>
#include <unistd.h>

#include "support/limits.h"

namespace takt {

std::future<void> prefault(void* memory, std::size_t bytes) {
  // The kernel holds a lock that malloc may need for each piece.
  constexpr std::size_t piece = limits::mebibyte / 4;
  constexpr int populate_write = 23;  // Since Linux 5.14. Earlier ones refuse it.
  if (bytes < 4 * piece) return {};
  return std::async(std::launch::async | std::launch::deferred, [=] {
    char* const start =
        static_cast<char*>(memory) - reinterpret_cast<std::uintptr_t>(memory) % getpagesize();
    for (std::size_t done = 0; done < bytes; done += piece) {
      madvise(start + done, std::min(piece, bytes - done), populate_write);
    }
  });
}

}  // namespace takt
