#pragma once

#include "probes/checks/check.hpp"

namespace cudiag {

struct CheckResult {
    std::string_view code;
    CheckStatus status = CheckStatus::Passed;
    std::string reason;
};

struct Judgement {
    std::vector<Finding> findings; ///< Worst first, and a cause before its consequences.
    std::vector<CheckResult> checks;
};

/// Runs every check, and links each consequence to its root cause.
Judgement judge(const Facts& facts, const Strings& ignoredCodes);

} // namespace cudiag
