#include "daemon/watch/pace.hpp"

#include <algorithm>
#include <utility>

namespace cudiag {

using namespace std::chrono_literals;

bool Pace::polled(Clock::time_point start, Clock::time_point end, const Strings& changed) {
    // The lesser of the last two, so that one hiccup does not slow the watch.
    cost_ = std::min(end - start, std::exchange(lastCost_, end - start));
    const Strings earlier = std::exchange(lastChanged_, changed);
    if (changed.empty()) {
        patience_ = leastPatience;
        return firstChange_.has_value();
    }
    firstChange_ = firstChange_.value_or(end);
    // A file that never rests must not hold back the changes that have settled.
    if (changed.size() < earlier.size() &&
        std::includes(earlier.begin(), earlier.end(), changed.begin(), changed.end()))
        return true;
    if (end - *firstChange_ < patience_)
        return false;
    // A long install is diagnosed ever more rarely while it lasts.
    patience_ = std::min<Clock::duration>(patience_ * 4, 60s);
    return true;
}

// About a thousandth of the time goes to polling, while that keeps a change within seconds. On a slow disk, a fiftieth.
Pace::Clock::duration Pace::pause() const {
    const auto brisk = firstChange_ ? Clock::duration(1s) : std::clamp<Clock::duration>(cost_ * 800, 1s, 2500ms);
    return std::clamp<Clock::duration>(cost_ * 50, brisk, 60s);
}

} // namespace cudiag
