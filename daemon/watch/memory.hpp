#pragma once

// A diagnosis needs far more memory than the idle daemon, and allocators hold on to what is freed.
namespace cudiag::native {

/// Call it before any thread starts.
void preferSmallHeap();

/// Hands freed memory back to the system.
void trimHeap();

} // namespace cudiag::native
