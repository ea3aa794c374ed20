#include "probes/triage/triage.hpp"

#include "probes/base/clock.hpp"
#include "probes/base/embedded.hpp"
#include "probes/compat/tables.hpp"
#include "probes/diagnose/diagnose.hpp"
#include "probes/diagnose/finding_json.hpp"
#include "probes/triage/log_targets.hpp"
#include "probes/triage/verdict.hpp"

#include <nlohmann/json.hpp>

namespace cudiag {
namespace {

using namespace triaging;
using Kind = Signature::Kind;

/// A finding of this machine that accounts for a message.
struct Explanation {
    const LogMessage* message = nullptr;
    std::string finding;
    std::string cause;
};

bool mentions(const Json& finding, const std::string& subject) {
    std::string text = cat(stringAt(finding, "subject"), ' ', stringAt(finding, "message"));
    for (const Json& evidence : valueAt(finding, "evidence"))
        text += ' ' + stringAt(evidence, "text");
    return contains(text, subject);
}

/// A fault of the machine explains any message that it can cause; one of a library only those about that library.
bool explains(const Json& finding, const LogMessage& message) {
    const std::string code = stringAt(finding, "code");
    if (!has(message.signature->causes, code) || stringAt(finding, "severity") == "note" ||
        valueAt(finding, "ignored") == true)
        return false;
    const bool isOfOneFile = code.starts_with("library-") || code.starts_with("symbol-") ||
                             code.starts_with("package") || code.starts_with("dyld-") || code.starts_with("context-") ||
                             code.starts_with("cudnn-");
    if (isOfOneFile && message.subject().empty())
        return stringAt(finding, "severity") == "error" || !valueAt(finding, "target").is_null();
    return !isOfOneFile || mentions(finding, message.subject());
}

std::optional<Explanation> explanationIn(const Json& report, const ParsedLog& log) {
    for (const LogMessage& message : log.messages) {
        for (const Json& finding : valueAt(report, "findings")) {
            const std::string id = stringAt(finding, "id");
            if (explains(finding, message))
                return Explanation{&message, id,
                                   valueAt(finding, "caused_by").is_null() ? id : stringAt(finding, "caused_by")};
        }
        // What follows an error of the program itself is its consequence.
        if (message.signature->kind == Kind::Program)
            break;
    }
    return std::nullopt;
}

Json emptyReport() {
    return {{"schema_version", 1},
            {"tool_version", programVersion()},
            {"tables_version", tablesVersion()},
            {"created_at", timestamp()},
            {"status", "ok"},
            {"summary", ""},
            {"findings", Json::array()},
            {"checks", Json::array()},
            {"stack", Json::array()},
            {"facts", Json::object()}};
}

Json recognisedIn(const ParsedLog& log) {
    Json messages = Json::array();
    for (const LogMessage& message : log.messages)
        messages.push_back({{"id", message.signature->id},
                            {"from", message.signature->from},
                            {"kind", nameOf(message.signature->kind)},
                            {"text", message.wording},
                            {"line", message.line},
                            {"meaning", meaningOf(message)},
                            {"library", textOrNull(message.word("library"))},
                            {"symbol", textOrNull(message.word("symbol"))},
                            {"causes", message.signature->causes}});
    return messages;
}

std::string verdictOf(const ParsedLog& log) {
    const LogMessage* lead = leadingMessage(log);
    if (lead == nullptr)
        return log.messages.empty() ? "not-recognised" : "harmless";
    if (lead->signature->kind == Kind::Program)
        return "not-set-up";
    return systemOf(log) == LogSystem::Windows ? "windows" : "unconfirmed";
}

/// Adds what every answer has.
Json completed(Json report, const ParsedLog& log, const std::string& verdict, const std::string& target) {
    for (const Finding& note : harmlessFindings(log))
        report["findings"].push_back(findingToJson(note));
    report["triage"] = {{"verdict", verdict},
                        {"probed", report["facts"].contains("host")},
                        {"system", textOrNull(nameOf(systemOf(log)))},
                        {"target", textOrNull(target)},
                        {"messages", recognisedIn(log)}};
    return report;
}

Json confirmed(Json report, const Explanation& explanation) {
    auto& findings = report["findings"].get_ref<Json::array_t&>();
    const auto rank = [&](const Json& finding) {
        const std::string id = stringAt(finding, "id");
        return id == explanation.cause                               ? 0
               : id == explanation.finding                           ? 1
               : stringAt(finding, "caused_by") == explanation.cause ? 2
                                                                     : 3;
    };
    std::stable_sort(findings.begin(), findings.end(),
                     [&](const Json& left, const Json& right) { return rank(left) < rank(right); });
    Json& cause = findings.front();
    const Evidence said = quoted(*explanation.message);
    cause["evidence"].insert(cause["evidence"].begin(),
                             Json{{"text", said.text}, {"path", nullptr}, {"line", said.line}});
    cause["confirmed"] = true;
    report["summary"] = "This machine shows the cause of the error.";
    return report;
}

Json unconfirmed(Json report, const ParsedLog& log, LogSystem system, const std::string& why) {
    static const std::map<std::string, std::string> summaries{
        {"not-recognised", "The text was not recognised."},
        {"harmless", "The lines that were recognised are harmless."},
        {"not-set-up", "This error comes from the program, not from the set-up."},
        {"windows", "This log comes from Windows."}};
    const std::string verdict = verdictOf(log);
    Json findings = Json::array();
    for (const Finding& finding : unconfirmedFindings(log, system, why)) {
        findings.push_back(findingToJson(finding));
        if (verdict == "unconfirmed")
            findings.back()["confirmed"] = false;
        if (finding.severity == Severity::Warning && report["status"] == "ok")
            report["status"] = "warning";
    }
    findings.insert(findings.end(), report["findings"].begin(), report["findings"].end());
    report["findings"] = std::move(findings);
    report["summary"] =
        summaries.contains(verdict) ? summaries.at(verdict) : why + " These causes are likely, and unconfirmed.";
    return report;
}

Json fromLogAlone(const ParsedLog& log, const std::string& why) {
    return completed(unconfirmed(emptyReport(), log, systemOf(log), why), log, verdictOf(log), "");
}

/// Libraries that the log shows being opened at run time, which no file of the target need name.
Strings openedIn(const ParsedLog& log) {
    Strings names;
    for (const LogMessage& message : log.messages)
        if (const std::string name = message.word("library");
            message.signature->kind == Kind::Fault && name.starts_with("lib") && log.named("program").empty())
            addOnce(names, name);
    return names;
}

Result<std::string> targetFor(System& system, const Host& host, const Request& request, const ParsedLog& log) {
    if (!request.targets.empty() || request.context.kind == ContextKind::Process)
        return std::string();
    ContextRequest wanted = request.context;
    wanted.wantsOrigins = wanted.runShell = false;
    const auto context = gatherContext(system, host, wanted);
    if (!context)
        return context.error();
    return targetOfLog(system, host, *context, log);
}

bool isFromBuild(const ParsedLog& log) {
    return std::any_of(log.messages.begin(), log.messages.end(), [](const LogMessage& message) {
        return has({"nvcc", "Bazel", "build"}, message.signature->from);
    });
}

} // namespace

Json triageWithoutProbe(const ParsedLog& log) {
    return fromLogAlone(log, "No machine was looked at.");
}

Result<Json> triage(System& system, Request request, const ParsedLog& log) {
    const auto host = gatherHost(system, request.user);
    if (!host)
        return host.error();
    const LogMessage* lead = leadingMessage(log);
    const LogSystem here = host->isMac() ? LogSystem::MacOs : LogSystem::Linux;
    const LogSystem there = systemOf(log);
    if (lead == nullptr || lead->signature->causes.empty() || (there != LogSystem::Unknown && there != here))
        return fromLogAlone(log, cat("The log comes from ", there == LogSystem::MacOs ? "a Mac" : "Linux",
                                     ", and so not from this machine."));

    const auto target = targetFor(system, *host, request, log);
    if (!target)
        return target.error();
    if (!target->empty()) {
        request.targets.push_back({*target});
        request.toleratesBadTargets = true;
    }
    request.build = request.build || isFromBuild(log);
    const auto report = diagnose(system, request);
    if (!report)
        return report.error();
    if (const auto explanation = explanationIn(*report->json, log))
        return completed(confirmed(*report->json, *explanation), log, "confirmed", *target);

    if (const Strings opened = openedIn(log); !opened.empty() && !request.targets.empty()) {
        request.targets.front().opens = opened;
        request.knownDevices = report->devices;
        request.devicesKey = report->devicesKey;
        const auto second = diagnose(system, request);
        if (const auto explanation = second ? explanationIn(*second->json, log) : std::nullopt)
            return completed(confirmed(*second->json, *explanation), log, "confirmed", *target);
    }
    const std::string why = request.targets.empty()
                                ? "This machine does not show the fault, and the log names no program that is here."
                                : "This machine does not show the fault now.";
    return completed(unconfirmed(*report->json, log, here, why), log, verdictOf(log), *target);
}

} // namespace cudiag
