#include "probes/triage/log_targets.hpp"

#include "probes/base/path.hpp"

namespace cudiag::triaging {
namespace {

/// From PREFIX/lib/python3.12, which holds site-packages.
std::string interpreterFor(System& system, const Context& context, const std::string& folder) {
    const std::string prefix = parentOf(parentOf(folder));
    const std::string name = leafOf(folder);
    if (!system.isDirectory(folder))
        return "";
    if (isUnder(folder, "/Library/Python"))
        return system.isFile("/usr/bin/python") ? "/usr/bin/python" : "";
    if (!name.starts_with("python"))
        return "";
    const Strings names = system.exists(prefix + "/pyvenv.cfg") || system.exists(prefix + "/conda-meta")
                              ? Strings{"python", name}
                              : Strings{name, "python3", "python"};
    for (const auto& candidate : names)
        if (const std::string path = cat(prefix, "/bin/", candidate); system.isFile(path))
            return path;
    // The user's own packages, and Debian's in /usr/local, belong to an interpreter elsewhere.
    return prefix.ends_with("/.local") || prefix == "/usr/local"
               ? system.which(name, context.value("PATH")).value_or("")
               : "";
}

} // namespace

std::string targetOfLog(System& system, const Host& host, const Context& context, const ParsedLog& log) {
    const auto located = [&](const std::string& path) {
        return normalPath(path.starts_with("~/") ? host.user.home + path.substr(1)
                                                 : joinPath(context.workingFolder, path));
    };
    // In a traceback the last frame is the one that failed.
    const Strings folders = log.named("packages");
    for (auto folder = folders.rbegin(); folder != folders.rend(); ++folder)
        if (std::string interpreter = interpreterFor(system, context, located(*folder)); !interpreter.empty())
            return interpreter;
    for (const std::string_view kind : {"program", "file"}) {
        for (const auto& name : log.named(kind)) {
            std::string path =
                contains(name, "/") ? located(name) : system.which(name, context.value("PATH")).value_or("");
            if (!path.empty() && system.isFile(path))
                return path;
        }
    }
    return "";
}

} // namespace cudiag::triaging
