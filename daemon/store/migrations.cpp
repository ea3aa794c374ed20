#include "daemon/store/database.hpp"
#include "probes/base/embedded.hpp"
#include "probes/base/path.hpp"
#include "probes/base/text.hpp"

#include <map>

namespace cudiag {
namespace {

constexpr std::int64_t applicationId = 0x43554447; // "CUDG"

std::map<std::int64_t, std::string_view> migrations() {
    std::map<std::int64_t, std::string_view> numbered;
    for (const auto& file : daemonFiles())
        if (file.path.starts_with("schema/") && file.path.ends_with(".sql"))
            numbered.emplace(toInteger(before(leafOf(file.path), "_")).value(), file.content);
    return numbered;
}

std::int64_t checkedVersion(Database& database, std::int64_t newest) {
    const std::int64_t version = database.integer("PRAGMA user_version").value_or(0);
    const bool isEmpty = database.integer("SELECT count(*) FROM sqlite_master") == 0;
    if (version > newest)
        database.fail({Failure::Other,
                       cat(database.path(), " is from a newer version of cudiag (schema ", version, "; this one knows ",
                           newest, "). Upgrade cudiag, or choose another folder with --state-dir")});
    if (!isEmpty && database.integer("PRAGMA application_id") != applicationId)
        database.fail({Failure::Other, cat(database.path(), " is the database of another program. Move it aside, or ",
                                           "choose another folder with --state-dir")});
    return version;
}

} // namespace

Status migrate(Database& database) {
    const auto steps = migrations();
    const std::int64_t newest = steps.rbegin()->first;
    std::int64_t version = 0;
    if (auto seen = database.read([&] { version = checkedVersion(database, newest); }); !seen || version == newest)
        return seen;
    return database.write([&] {
        // Another process may have done it since.
        for (auto step = steps.upper_bound(checkedVersion(database, newest)); step != steps.end(); ++step)
            database.script(std::string(step->second));
        database.script(cat("PRAGMA application_id = ", applicationId, "; PRAGMA user_version = ", newest));
    });
}

} // namespace cudiag
