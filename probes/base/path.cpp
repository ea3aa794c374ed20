#include "probes/base/path.hpp"

#include "probes/base/text.hpp"

namespace cudiag {
namespace {

std::string_view withoutTrailingSlashes(std::string_view path) {
    while (path.size() > 1 && path.back() == '/')
        path.remove_suffix(1);
    return path;
}

} // namespace

bool isAbsolute(std::string_view path) {
    return path.starts_with('/');
}

std::string joinPath(std::string_view folder, std::string_view name) {
    if (isAbsolute(name) || folder.empty())
        return std::string(name);
    return folder.ends_with('/') ? cat(folder, name) : cat(folder, '/', name);
}

std::string parentOf(std::string_view path) {
    path = withoutTrailingSlashes(path);
    const auto slash = path.rfind('/');
    if (slash == std::string_view::npos)
        return ".";
    return std::string(withoutTrailingSlashes(path.substr(0, slash + 1)));
}

std::string leafOf(std::string_view path) {
    path = withoutTrailingSlashes(path);
    return std::string(path.substr(path.rfind('/') + 1));
}

bool isUnder(std::string_view path, std::string_view folder) {
    folder = withoutTrailingSlashes(folder);
    return !folder.empty() && path.starts_with(folder) &&
           (path.size() == folder.size() || folder == "/" || path[folder.size()] == '/');
}

std::string normalPath(std::string_view path) {
    Strings kept;
    for (auto& part : words(path, "/")) {
        if (part == ".." && !kept.empty() && kept.back() != "..")
            kept.pop_back();
        else if (part != "." && (part != ".." || !isAbsolute(path)))
            kept.push_back(std::move(part));
    }
    if (isAbsolute(path))
        return "/" + join(kept, "/");
    return kept.empty() ? "." : join(kept, "/");
}

} // namespace cudiag
