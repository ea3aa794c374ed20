import { get, latestOnly } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { addressOf } from "../lib/route.js";
import { counted, groupsOf, joined, moment } from "../lib/words.js";
import { emptyState, errorNotice, fold, loading, mark, notice, section } from "../parts/common.js";
import { copyable } from "../parts/copy.js";
import { causesOf, findingCards } from "../parts/findings.js";
import { stackPicture } from "../parts/stack.js";
import { chosenTarget, targetPicker } from "../parts/target_picker.js";
import { verdict } from "../parts/verdict.js";

/** @param {Diagnosis} report */
function tally(report) {
  const causes = causesOf(report.findings);
  const counts = ["error", "warning", "note"].map((severity) => {
    const count = causes.filter((finding) => finding.severity === severity).length;
    return count > 0 && counted(count, severity);
  });
  const passed = report.checks.filter((check) => check.status === "passed").length;
  return joined([...counts, `${counted(passed, "check")} passed`]);
}

/** @param {Diagnosis} report */
function checksFold({ checks }) {
  /** @type {(status: string, tone: Tone, title: string) => Child} */
  const part = (status, tone, title) => {
    const these = checks.filter((check) => check.status === status);
    const lines = groupsOf(these, (check) => check.reason || "").map((group) =>
      h(
        "li",
        "line",
        mark(tone, title),
        h(
          "div",
          "",
          group[0].reason,
          h(
            "p",
            "codes",
            group.map((check) => [h("code", "", check.code), " "]),
          ),
        ),
      ),
    );
    return (
      these.length > 0 &&
      fold(`checks ${status}`, `${counted(these.length, "check")} ${title}`, h("ul", "lines", lines))
    );
  };
  return h(
    "div",
    "card folds",
    part("unknown", "unknown", "could not be made"),
    part("passed", "ok", "passed"),
    part("skipped", "absent", "did not apply"),
  );
}

/**
 * @param {Diagnosis} report
 * @param {URLSearchParams} query
 */
function overviewOf(report, query) {
  const targets = report.facts.targets || [];
  const target = chosenTarget(report, query);
  const settings = joined(
    (report.facts.build ? report.facts.build.settings : []).map((setting) => setting.command),
    "\n",
  );
  return [
    verdict(report, "h1", tally(report)),
    h(
      "section",
      "section",
      h("div", "section-head", h("h2", "", "The stack"), target && targetPicker(targets, target)),
      stackPicture(report, target),
    ),
    section(
      "Findings",
      causesOf(report.findings).length === 0 &&
        h(
          "div",
          "card",
          emptyState("ok", "Nothing to fix", "cudiag keeps watching, and this page changes when the machine does."),
        ),
      findingCards(report.findings),
    ),
    settings && section("Build with", copyable(settings, "build", "the settings")),
    report.checks.length > 0 && section("What was checked", checksFold(report)),
  ];
}

/** @returns {View} */
export function overviewView() {
  const element = h("div");
  const latest = () => h("a", { href: addressOf("overview") }, "Show the latest");
  const show = latestOnly(
    (/** @type {Child} */ content) => fill(element, content),
    (error) => fill(element, h("h1", "unseen", "Overview"), errorNotice(error), h("p", "section", latest())),
  );

  /**
   * @param {string} run
   * @param {URLSearchParams} query
   */
  async function earlier(run, query) {
    /** @type {Diagnosis} */
    const report = await get(`/runs/${encodeURIComponent(run)}`);
    return [
      notice("note", `This is run ${run}, of ${moment(report.created_at)}. `, latest()),
      overviewOf(report, query),
    ];
  }

  return {
    element,
    draw(report, query) {
      const run = query.get("run");
      if (run && !element.firstChild) fill(element, loading("Fetching that run…"));
      show(run ? earlier(run, query) : Promise.resolve(overviewOf(report, query)));
    },
  };
}
