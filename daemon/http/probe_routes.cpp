// The routes that look at the machine on a client's behalf, and store nothing.
#include "daemon/http/input.hpp"
#include "daemon/http/routes.hpp"
#include "probes/diagnose/resolve.hpp"
#include "probes/triage/triage.hpp"

#include <nlohmann/json.hpp>

namespace cudiag::route {
namespace {

/// The daemon's own, with the client's changes.
ContextRequest contextFrom(Input& input, ContextRequest context) {
    context.kind = input.context().value_or(context.kind);
    context.runShell = context.runShell && context.kind == ContextKind::Shell;
    for (const auto& [name, value] : input.env())
        context.overrides[name] = value;
    return context;
}

} // namespace

Reply postResolve(Monitor& monitor, const HttpRequest& request) {
    const MonitorSettings& settings = monitor.settings();
    Input input(request);
    input.expectFields({"files", "context", "env", "symbols", "gpu_code"});
    const ResolveRequest wanted{.files = input.paths("files"),
                                .user = settings.request.user,
                                .context = contextFrom(input, settings.request.context),
                                .bindSymbols = input.boolean("symbols"),
                                .gpuCode = input.boolean("gpu_code")};
    if (wanted.files.empty())
        input.refuse("files must list at least one path");
    if (input.error())
        return *input.error();
    auto system = openSystem(settings.machine);
    const auto files = system ? resolveFiles(*system, wanted) : system.error();
    return files ? jsonResponse(*files) : problem(422, files.error().message);
}

} // namespace cudiag::route
