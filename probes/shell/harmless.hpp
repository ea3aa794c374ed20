#pragma once

#include "probes/base/text.hpp"

// What usual start-up files run that has no bearing on CUDA. The lists are in harmless.txt.
namespace cudiag::shell {

/// A script that need not be read.
bool isHarmlessScript(std::string_view path);

/// A command whose output need not be known.
bool isHarmlessCommand(const Strings& words);

} // namespace cudiag::shell
