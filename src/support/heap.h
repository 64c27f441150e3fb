#pragma once

#include <utility>

namespace takt {

// Makes the heap keep large blocks that are freed, so that the next needs no new pages. That takes
// some more memory. Not for a library to call.
void reuse_large_blocks();

// Makes the one T of a command, and never destroys it: a library has millions of blocks to free.
template <typename T, typename... Arguments>
T& make_until_exit(Arguments&&... arguments) {
  static T* volatile kept = nullptr;  // So that a leak checker finds it.
  kept = new T(std::forward<Arguments>(arguments)...);
  return *kept;
}

}  // namespace takt
