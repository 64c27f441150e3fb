#pragma once

#include <cstdlib>
#include <functional>
#include <utility>

#include <llvm/Support/ErrorHandling.h>

#include "support/contained.h"
#include "support/limits.h"

namespace takt::mc {

// For the assembler or the preprocessor, on a text of that size.
inline Budget text_budget(std::size_t size) {
  return {limits::assembler_memory_bytes + limits::assembler_memory_bytes_per_byte * size,
          std::chrono::microseconds(limits::assembler_microseconds +
                                    limits::assembler_nanoseconds_per_byte * size / 1000)};
}

// In a child: LLVM's fatal errors end it, and run none of the host's exit handlers.
inline void contain_llvm() {
  static bool is_contained = false;
  if (std::exchange(is_contained, true)) return;
  llvm::install_bad_alloc_error_handler(
      [](void*, const char*, bool) { ContainedChild::run_out_of_memory(); });
  llvm::install_fatal_error_handler([](void*, const char*, bool) { std::abort(); });
}

inline ContainedResult run_llvm_contained(const Budget& budget,
                                          const std::function<void(ContainedChild&)>& work,
                                          const std::function<void()>& meanwhile = {}) {
  const auto contained = [&](ContainedChild& child) {
    contain_llvm();
    work(child);
  };
  return run_contained(budget, contained, meanwhile);
}

}  // namespace takt::mc
