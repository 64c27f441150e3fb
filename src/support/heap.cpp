#include "support/heap.h"

#include <cstdint>
#include <cstdlib>

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/limits.h"

namespace takt {

void prefer_huge_heap() {
  constexpr int mebibyte = limits::mebibyte;
  constexpr std::uintptr_t huge_page = 2 * limits::mebibyte;
  mallopt(M_MMAP_THRESHOLD, 32 * mebibyte);
  mallopt(M_TRIM_THRESHOLD, 256 * mebibyte);
  // Advice holds only for addresses that the heap has already, so it takes many at once.
  char* const old_end = static_cast<char*>(sbrk(0));
  mallopt(M_TOP_PAD, 128 * mebibyte);
  void* volatile probe = std::malloc(huge_page);
  std::free(probe);
  mallopt(M_TOP_PAD, mebibyte);
  char* const start =
      old_end + 2 * huge_page - reinterpret_cast<std::uintptr_t>(old_end) % huge_page;
  if (char* const end = static_cast<char*>(sbrk(0)); end > start) {
    madvise(start, end - start, MADV_HUGEPAGE);
  }
}

}  // namespace takt
