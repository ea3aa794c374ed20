#pragma once

#include "probes/loader/process.hpp"

namespace cudiag {

/// Which of Apple's libraries dyld finds in its shared cache, with or without a file on disk.
class SharedCache {
public:
    SharedCache(System& system, const Platform& platform) : system_(system), platform_(platform) {}

    /// `isNamed` says that a file asked for this very path, which was there when that file was linked.
    bool holds(const std::string& path, const std::string& architecture, bool isNamed);

private:
    /// Empty where no cache can be read.
    const Strings& listFor(const std::string& architecture);

    System& system_;
    const Platform& platform_;
    std::map<std::string, Strings> lists_;
};

} // namespace cudiag
