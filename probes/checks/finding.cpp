#include "probes/checks/finding.hpp"

namespace cudiag {

std::string Finding::id() const {
    std::string variant = isFromLog ? "log" : "";
    for (const auto& [name, value] : env)
        variant += cat('\n', name, '=', value);
    return fingerprint(cat(code, '\n', target, variant, '\n', context, '\n', subject));
}

} // namespace cudiag
