#include "daemon/cli/command.hpp"

// Each command is defined in its own file, NAME_command.cpp.
namespace cudiag {

Command shellStepCommand();
Command completionCommand();
Command manualCommand();
Command workerCommand();

std::vector<Command> allCommands() {
    return {
        shellStepCommand(),
        completionCommand(),
        manualCommand(),
        workerCommand(),
    };
}

} // namespace cudiag
