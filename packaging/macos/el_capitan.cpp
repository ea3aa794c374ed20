// The libc++ that zig links in calls two functions that macOS 10.11 lacks, without asking whether they are there.
// With these definitions the program imports neither.
#include <cerrno>
#include <cstdint>
#include <ctime>
#include <mach/mach_time.h>
#include <sys/stat.h>
#include <sys/time.h>

#pragma clang diagnostic ignored "-Wunguarded-availability"

/// Every clock but the real-time one is the time since boot, which is all that std::chrono::steady_clock needs.
extern "C" int clock_gettime(clockid_t clock, timespec* time) {
    if (clock == CLOCK_REALTIME) {
        timeval now{};
        const int status = gettimeofday(&now, nullptr);
        *time = {now.tv_sec, now.tv_usec * 1000L};
        return status;
    }
    constexpr std::uint64_t perSecond = 1000000000;
    mach_timebase_info_data_t tick{};
    mach_timebase_info(&tick);
    const auto elapsed = static_cast<std::uint64_t>(__uint128_t{mach_absolute_time()} * tick.numer / tick.denom);
    *time = {static_cast<time_t>(elapsed / perSecond), static_cast<long>(elapsed % perSecond)};
    return 0;
}

/// Only std::filesystem::last_write_time calls this, to set a file's time, and cudiag never does.
extern "C" int utimensat(int /*folder*/, const char* /*path*/, const timespec /*times*/[2], int /*flags*/) {
    errno = ENOSYS;
    return -1;
}
