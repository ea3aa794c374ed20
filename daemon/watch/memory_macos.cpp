#include "daemon/watch/memory.hpp"

#include <malloc/malloc.h>

namespace cudiag::native {

// Apple's allocator has no arena for each thread, so there is nothing to set.
void preferSmallHeap() {}

void trimHeap() {
    malloc_zone_pressure_relief(nullptr, 0);
}

} // namespace cudiag::native
