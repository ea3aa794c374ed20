#pragma once

#include "daemon/render/style.hpp"
#include "probes/base/json.hpp"

namespace cudiag {

/// For a bug tracker: the verdict, the causes, and the versions that a maintainer asks for. Always redacted.
std::string reportAsMarkdown(const Json& report, const Style& style);

} // namespace cudiag
