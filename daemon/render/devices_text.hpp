#pragma once

#include "daemon/render/style.hpp"
#include "probes/base/json.hpp"

namespace cudiag {

/// The JSON of `cudiag devices` in deviceQuery's labels and layout, so that scripts written for that still apply.
std::string devicesAsText(const Json& report, const Style& style);

/// The same, fenced for pasting into an issue.
std::string devicesAsMarkdown(const Json& report);

} // namespace cudiag
