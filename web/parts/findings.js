import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { addressOf } from "../lib/route.js";
import { ago, assignments, contextWords, counted, toneWords } from "../lib/words.js";
import { badge, errorNotice, factList, fold, mark, path, tag } from "./common.js";
import { copyable } from "./copy.js";

/** @param {Origin} item */
function evidenceItem(item) {
  const text = item.text || "";
  const place = item.path && !text.includes(item.path) && path(item.line ? `${item.path}:${item.line}` : item.path);
  return h("li", "", text, place && h("div", "quiet", place));
}

/**
 * @param {Fix} fix
 * @param {number} index
 * @param {string} id
 */
function fixItem(fix, index, id) {
  const verified = fix.verified && badge("ok", "Verified");
  if (verified) verified.title = "cudiag tried this on a copy of the machine’s state, and the fault went away";
  return h(
    "li",
    "",
    h(
      "p",
      "fix-text",
      index > 0 && h("span", "quiet", "Or: "),
      fix.text,
      " ",
      verified,
      " ",
      fix.needs_root && tag("Needs root"),
    ),
    fix.command && copyable(fix.command, `fix ${id} ${index}`),
  );
}

/** @param {Finding} finding */
function whereOf({ target, context, env }) {
  const place = context && ` ${contextWords(context).place}`;
  return target && h("span", "", path(target), place, env && [" with ", path(assignments(env))]);
}

/** @param {Finding} finding */
export function findingLine(finding) {
  const where = whereOf(finding);
  return h(
    "li",
    "line",
    mark(finding.severity),
    h("div", "", finding.message, where && h("div", "quiet small", where)),
  );
}

/** @param {Finding} finding */
function helpFold(finding) {
  const content = h("div");
  const details = fold(`help ${finding.id}`, h("span", "", "About ", h("code", "", finding.code)), content);
  details.addEventListener("toggle", async () => {
    if (!details.open) return;
    try {
      /** @type {{checks: CheckHelp[]}} */
      const { checks } = await get("/checks");
      const help = checks.find((check) => check.code === finding.code);
      if (!help) return fill(content, h("p", "quiet", "There is no help for this code."));
      fill(
        content,
        factList("help", [
          ["What it means", help.meaning],
          ["How it is found", help.detection],
          ["What to do", help.remedy],
        ]),
      );
    } catch (error) {
      fill(content, errorNotice(error));
    }
  });
  return details;
}

/** @param {Finding} finding */
function lastWorkedLink({ last_worked: last }) {
  return (
    last &&
    h(
      "span",
      "",
      `Last worked ${ago(last.created_at)}. `,
      h("a", { href: addressOf("history", { from: last.run }) }, "See what changed", icon("arrow")),
    )
  );
}

/**
 * @param {Finding} cause
 * @param {Finding[]} consequences
 */
function causeCard(cause, consequences) {
  // The link to the history stands in for the line that names the same command for a terminal.
  const evidence = cause.evidence.filter((item) => !cause.last_worked || !/cudiag diff \d+$/.test(item.text || ""));
  const fixes = cause.fixes.map((fix, index) => fixItem(fix, index, cause.id));
  return h(
    "article",
    `card finding tone-${cause.severity}`,
    h(
      "div",
      "finding-head",
      mark(cause.severity),
      h(
        "div",
        "",
        h("h3", "", cause.message),
        h("p", "finding-where", h("span", "toned", toneWords[cause.severity]), whereOf(cause), lastWorkedLink(cause)),
      ),
    ),
    factList("finding-body", [
      ["Evidence", evidence.length > 0 && h("ul", "evidence", evidence.map(evidenceItem))],
      ["Fix", fixes.length > 0 && h("ol", "fixes", fixes)],
    ]),
    h(
      "div",
      "finding-foot",
      consequences.length > 0 &&
        fold(
          `so ${cause.id}`,
          counted(consequences.length, "consequence"),
          h("ul", "lines", consequences.map(findingLine)),
        ),
      helpFold(cause),
    ),
  );
}

/** @param {Finding[]} findings */
export function causesOf(findings) {
  return findings.filter((finding) => !finding.caused_by && !finding.ignored);
}

/**
 * Each cause with its evidence and fixes, and what follows from it folded beneath.
 * @param {Finding[]} findings
 */
export function findingCards(findings) {
  const ignored = findings.filter((finding) => finding.ignored);
  return [
    causesOf(findings).map((cause) =>
      causeCard(
        cause,
        findings.filter((finding) => finding.caused_by === cause.id),
      ),
    ),
    ignored.length > 0 &&
      h(
        "div",
        "card folds",
        fold("ignored", counted(ignored.length, "ignored finding"), h("ul", "lines", ignored.map(findingLine))),
      ),
  ];
}
