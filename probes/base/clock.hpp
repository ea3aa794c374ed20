#pragma once

#include <chrono>
#include <string>

namespace cudiag {

/// UTC to the second, as in RFC 3339: "2026-01-31T09:30:00Z".
std::string timestamp(std::chrono::system_clock::time_point time = std::chrono::system_clock::now());

} // namespace cudiag
