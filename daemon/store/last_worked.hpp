#pragma once

#include "daemon/store/store.hpp"

// When each target, and the machine itself, last had no error.
namespace cudiag {

/// For each of them that fails in this report and once worked: {key: {run, created_at}}.
Json lastGoodRuns(Database& database, const Json& report);

/// Makes this run the last good one of each that works in it.
void noteGoodRun(Database& database, const Json& report, RunId id);

/// Writes what lastGoodRuns gave into the report's targets and errors.
void sayWhenLastWorked(Json& report, const Json& lastGood);

} // namespace cudiag
