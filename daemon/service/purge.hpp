#pragma once

#include "probes/base/result.hpp"

#include <chrono>

namespace cudiag {

/// Deletes cudiag's own files from a state folder, and the folder if that empties it. Gives the number of files.
/// A daemon that holds the folder gets `patience` to exit; if it stays, nothing is deleted.
Result<int> purgeStateFolder(const std::string& folder, std::chrono::milliseconds patience);

} // namespace cudiag
