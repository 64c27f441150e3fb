#pragma once

#include <cstddef>
#include <future>

namespace takt {

// Has another thread ask the kernel for the pages of fresh memory that this one is about to fill,
// which takes about as long as filling them. The contents stay as they are. The result waits for
// that thread when it is destroyed, and is empty if there are too few pages to repay one.
[[nodiscard]] std::future<void> prefault(void* memory, std::size_t bytes);

}  // namespace takt
