#include "probes/base/embedded.hpp"

namespace cudiag {

std::optional<std::string_view> findEmbedded(std::span<const EmbeddedFile> files, std::string_view path) {
    for (const auto& file : files)
        if (file.path == path)
            return file.content;
    return std::nullopt;
}

std::string_view programVersion() {
    return CUDIAG_VERSION;
}

} // namespace cudiag
