#pragma once

#include "probes/base/result.hpp"

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>

namespace cudiag {

/// Threads that are never joined, since one may be stuck for good on a dead mount. Each has a stack as large as the
/// main thread's, which a diagnosis may need; a Mac's default is 512 KB.
class Threads {
public:
    Status start(std::function<void()> work);

    /// False if one is still running at the deadline. The process must then exit without destroying what it uses.
    bool waitForAll(std::chrono::milliseconds patience);

private:
    static void* enter(void* argument);
    void count(int step);

    std::mutex mutex_;
    std::condition_variable ended_;
    int running_ = 0;
};

} // namespace cudiag
