#pragma once

#include "daemon/render/style.hpp"
#include "probes/base/json.hpp"

namespace cudiag {

/// Each cause with its evidence and fixes, and what follows from it folded beneath.
std::string findingsAsText(const Json& findings, const Style& style);

/// The verdict, the findings and the stack.
std::string reportAsText(const Json& report, const Style& style);

} // namespace cudiag
