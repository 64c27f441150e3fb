#pragma once

namespace takt {

// Makes the main thread's heap grow in huge pages, once it has grown by a few megabytes, and keep
// what is freed. That spares page faults, at the price of some memory. Not for a library to call.
void prefer_huge_heap();

}  // namespace takt
