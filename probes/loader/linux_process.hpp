#pragma once

#include "probes/loader/launch_chain.hpp"
#include "probes/loader/linux_system.hpp"

namespace cudiag {

/// The program of the arrival is a sound ELF file.
std::unique_ptr<Process> startOnLinux(Binaries& binaries, LinuxSystem& system, Launch launch, Arrival arrival);

} // namespace cudiag
