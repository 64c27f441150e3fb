#include "support/heap.h"

#include <malloc.h>

#include "support/limits.h"

namespace takt {

// Huge pages would spare more faults, but in a virtual machine that hands free memory back to its
// host they make a single run far slower.
void reuse_large_blocks() {
  constexpr int mebibyte = limits::mebibyte;
  mallopt(M_MMAP_THRESHOLD, 32 * mebibyte);
  mallopt(M_TRIM_THRESHOLD, 256 * mebibyte);
  mallopt(M_ARENA_MAX, 1);  // What one thread frees, another can use.
}

}  // namespace takt
