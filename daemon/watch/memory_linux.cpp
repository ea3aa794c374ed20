#include "daemon/watch/memory.hpp"

#include <malloc.h>

namespace cudiag::native {

// malloc_trim cannot shrink the top of a thread's own arena, so all threads share the main one.
void preferSmallHeap() {
#ifdef __GLIBC__
    mallopt(M_ARENA_MAX, 1);
#endif
}

void trimHeap() {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

} // namespace cudiag::native
