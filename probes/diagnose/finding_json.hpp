#pragma once

#include "probes/base/json.hpp"
#include "probes/checks/finding.hpp"

namespace cudiag {

/// "error", "warning" or "note".
std::string_view nameOf(Severity severity);

Json findingToJson(const Finding& finding);

/// The text, or null where it is empty.
Json textOrNull(std::string_view text);

} // namespace cudiag
