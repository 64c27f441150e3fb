#pragma once

namespace takt {

// Makes the heap keep large blocks that are freed, so that the next needs no new pages. That takes
// some more memory. Not for a library to call.
void reuse_large_blocks();

}  // namespace takt
