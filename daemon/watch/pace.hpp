#pragma once

#include "probes/base/text.hpp"

#include <chrono>
#include <optional>

namespace cudiag {

/// Decides when to poll next, and when changes have settled enough to diagnose. It is told the time.
class Pace {
public:
    using Clock = std::chrono::steady_clock;

    /// Takes the outcome of a poll that began at `start`: the paths that changed, sorted. Returns whether to diagnose
    /// now.
    bool polled(Clock::time_point start, Clock::time_point end, const Strings& changed);

    /// Any diagnosis covers the changes seen before it.
    void diagnosed() { firstChange_.reset(); }

    Clock::duration pause() const;

private:
    static constexpr std::chrono::seconds leastPatience{2};

    Clock::duration cost_{};
    Clock::duration lastCost_{};
    Strings lastChanged_;
    std::optional<Clock::time_point> firstChange_;
    Clock::duration patience_ = leastPatience; ///< How long to wait for quiet.
};

} // namespace cudiag
