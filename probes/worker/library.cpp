#include "probes/worker/library.hpp"

#include "probes/base/path.hpp"

#include <dlfcn.h>
#include <unistd.h>

namespace cudiag::worker {
namespace {

std::string pathHolding(void* address) {
    Dl_info info{};
    if (address == nullptr || dladdr(address, &info) == 0 || info.dli_fname == nullptr)
        return "";
    TextBuffer folder(PATH_MAX);
    if (isAbsolute(info.dli_fname) || getcwd(folder.data(), folder.size()) == nullptr)
        return info.dli_fname;
    return normalPath(joinPath(folder.text(), info.dli_fname));
}

} // namespace

std::optional<Library> Library::open(const Strings& names, const char* landmark) {
    send(RecordKind::Opening, names.front());
    send(RecordKind::Step, "dlopen");
    Strings refusals;
    for (const auto& name : names) {
        if (void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
            const Library library(handle);
            send(RecordKind::Opened, pathHolding(library.find(landmark)));
            return library;
        }
        const char* refusal = dlerror();
        refusals.emplace_back(refusal == nullptr ? name : refusal);
    }
    send(RecordKind::NotOpened, join(refusals, "\n"));
    return std::nullopt;
}

void* Library::find(const char* name) const {
    return dlsym(handle_, name);
}

} // namespace cudiag::worker
