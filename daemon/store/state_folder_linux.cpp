#include "daemon/store/state_folder.hpp"
#include "probes/base/path.hpp"
#include "probes/base/text.hpp"

#include <cstdlib>
#include <sys/utsname.h>

namespace cudiag::native {

std::string stateHome(const std::string& home) {
    const char* chosen = std::getenv("XDG_STATE_HOME");
    return chosen != nullptr && isAbsolute(chosen) ? chosen : joinPath(home, ".local/state");
}

std::string hostName() {
    utsname names{};
    uname(&names);
    return std::string(before(names.nodename, "."));
}

} // namespace cudiag::native
