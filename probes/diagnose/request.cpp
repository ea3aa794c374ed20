#include "probes/diagnose/request.hpp"

namespace cudiag {

Result<System> openSystem(const MachineChoice& choice) {
    auto machine = choice.root.empty() ? liveMachine() : machineUnder(choice.root);
    if (!machine)
        return machine.error();
    System system(std::move(*machine));
    if (choice.timeout)
        system.setTimeout(*choice.timeout);
    return system;
}

} // namespace cudiag
