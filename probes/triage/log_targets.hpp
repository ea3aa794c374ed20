#pragma once

#include "probes/gather/context.hpp"
#include "probes/triage/log.hpp"

namespace cudiag::triaging {

/// What on this machine the log came from: the interpreter of its traceback, else the program or the library that it
/// names. Empty where none of them is here.
std::string targetOfLog(System& system, const Host& host, const Context& context, const ParsedLog& log);

} // namespace cudiag::triaging
