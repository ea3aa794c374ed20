#pragma once

#include "probes/worker/records.hpp"

// The worker's side of the pipe. Only the worker process calls these.
namespace cudiag::worker {

/// Takes stdout for the records alone, and turns a crash into a record, with no core file or crash dialog.
void openChannel();

void sendRecord(const Record& record);

template <class... Fields>
void send(RecordKind kind, const Fields&... fields) {
    sendRecord({kind, {cat(fields)...}});
}

} // namespace cudiag::worker
