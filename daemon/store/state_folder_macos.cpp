#include "daemon/store/state_folder.hpp"
#include "probes/base/path.hpp"

#include <ctime>
#include <unistd.h>
#include <uuid/uuid.h>

namespace cudiag::native {

std::string stateHome(const std::string& home) {
    return joinPath(home, "Library/Application Support");
}

// A Mac's host name follows the network that it is on, so its hardware UUID stands in.
std::string hostName() {
    uuid_t id{};
    const timespec patience{5, 0};
    if (gethostuuid(id, &patience) != 0)
        return "";
    uuid_string_t text{};
    uuid_unparse_lower(id, text);
    return text;
}

} // namespace cudiag::native
