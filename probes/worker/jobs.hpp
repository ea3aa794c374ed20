#pragma once

#include "probes/worker/library.hpp"

namespace cudiag::worker {

void reportDriver(bool smoke);
void reportManagement();
void reportNvrtc(const std::string& path);

/// Runs the vector add on one device and reports the result under `index`.
void reportSmokeTest(Library& driver, int device, int index);

/// "CUDA_ERROR_NO_DEVICE", or nothing where the driver cannot say.
std::string errorNameOf(Library& driver, int code);

} // namespace cudiag::worker
