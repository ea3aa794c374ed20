#include "probes/worker/worker.hpp"

#include "probes/worker/jobs.hpp"

#include <unistd.h>

namespace cudiag::worker {

void runJob(std::string_view job, const std::string& library) {
    openChannel();
    if (job == nvrtcJob) {
        reportNvrtc(library);
        send(RecordKind::Finished);
    } else {
        reportDriver(job == smokeJob);
        send(RecordKind::Finished);
        // Last, so that a fault in NVML, which CUDA does not need, costs nothing else.
        reportManagement();
        send(RecordKind::Finished);
    }
    _exit(0);
}

} // namespace cudiag::worker
