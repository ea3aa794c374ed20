#include "daemon/store/last_worked.hpp"

#include <nlohmann/json.hpp>

namespace cudiag {
namespace {

const std::string machineKey;

std::string keyOf(const Json& target) {
    return dumpJson(Json::array({valueAt(target, "path"), valueAt(target, "context"), valueAt(target, "env")}));
}

bool isCountedError(const Json& finding) {
    return stringAt(finding, "severity") == "error" && valueAt(finding, "ignored") != true;
}

/// Whether each works, by key.
std::map<std::string, bool> verdicts(const Json& report) {
    std::map<std::string, bool> works{{machineKey, true}};
    for (const auto& finding : valueAt(report, "findings"))
        if (isCountedError(finding) && valueAt(finding, "target").is_null())
            works[machineKey] = false;
    for (const auto& target : valueAt(valueAt(report, "facts"), "targets"))
        works[keyOf(target)] = stringAt(target, "status") != "error";
    return works;
}

std::optional<std::string> keyOfSubject(const Json& report, const Json& finding) {
    if (valueAt(finding, "target").is_null())
        return machineKey;
    for (const auto& target : valueAt(valueAt(report, "facts"), "targets"))
        if (valueAt(target, "path") == valueAt(finding, "target") && stringAt(target, "status") == "error" &&
            valueAt(target, "context") == valueAt(finding, "context") &&
            valueAt(target, "env") == finding.value("env", Json::object()))
            return keyOf(target);
    return std::nullopt;
}

} // namespace

Json lastGoodRuns(Database& database, const Json& report) {
    Json lastGood = Json::object();
    for (const auto& [key, works] : verdicts(report)) {
        if (works)
            continue;
        Rows run =
            database.query("SELECT id, created_at FROM last_good JOIN runs ON id = run_id WHERE target = ?", key);
        if (run.next())
            lastGood[key] = {{"run", run.integer(0)}, {"created_at", run.text(1)}};
    }
    return lastGood;
}

void noteGoodRun(Database& database, const Json& report, RunId id) {
    const std::string time = stringAt(report, "created_at");
    for (const auto& [key, works] : verdicts(report)) {
        if (works)
            database.change("INSERT OR REPLACE INTO last_good VALUES (?, ?, ?)", key, id, time);
        else
            database.change("UPDATE last_good SET judged_at = ? WHERE target = ?", time, key);
    }
}

void sayWhenLastWorked(Json& report, const Json& lastGood) {
    if (lastGood.empty())
        return;
    for (auto& target : report["facts"]["targets"])
        if (const Json& run = valueAt(lastGood, keyOf(target)); !run.is_null())
            target["last_worked"] = run;
    for (auto& finding : report["findings"]) {
        const auto key = isCountedError(finding) ? keyOfSubject(report, finding) : std::nullopt;
        if (!key || !lastGood.contains(*key))
            continue;
        const Json& run = lastGood[*key];
        const std::string id = dumpJson(valueAt(run, "run"));
        const std::string text = cat("this last worked at ", stringAt(run, "created_at"), ", in run ", id,
                                     "; to see what changed since: cudiag diff ", id);
        finding["last_worked"] = run;
        finding["evidence"].push_back({{"text", text}, {"path", nullptr}, {"line", nullptr}});
    }
}

} // namespace cudiag
