#pragma once

#include "probes/base/result.hpp"

#include <string_view>

// The daemon's log. Each message is made printable, so it stays on one line.
namespace cudiag {

/// To that file, rotated, or to stderr for an empty path. Call it before any thread starts; until then nothing is
/// logged.
Status startLog(const std::string& path);

void logInfo(std::string_view message);
void logWarning(std::string_view message);

} // namespace cudiag
