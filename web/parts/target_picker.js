import { h } from "../lib/dom.js";
import { addressWith } from "../lib/route.js";
import { assignments, contextWords, isAbout, joined } from "../lib/words.js";
import { path } from "./common.js";

/**
 * What tells a target from the others in an address.
 * @param {Pick<JudgedTarget, "path" | "context" | "env">} target
 */
export function targetQuery(target) {
  return { target: target.path, context: target.context, env: assignments(target.env) };
}

/**
 * The target that the address names, else the one that the verdict is about, else the one in the worst state.
 * @param {Diagnosis} report
 * @param {URLSearchParams} query
 * @returns {JudgedTarget | undefined}
 */
export function chosenTarget({ facts: { targets = [] }, findings: [worst] }, query) {
  const named = targets.filter((target) => target.path === query.get("target"));
  const pool = named.length > 0 ? named : targets;
  return (
    named.find(
      (target) => target.context === query.get("context") && assignments(target.env) === (query.get("env") || ""),
    ) ||
    pool.find((target) => worst && target.status === worst.severity && isAbout(worst, target)) ||
    pool.find((target) => target.status === "error") ||
    pool.find((target) => target.status === "warning") ||
    pool[0]
  );
}

/** @param {JudgedTarget} target */
export function targetLabel(target) {
  return joined([target.path, contextWords(target.context).title, assignments(target.env)]);
}

/**
 * @param {JudgedTarget[]} targets
 * @param {JudgedTarget} chosen
 */
export function targetPicker(targets, chosen) {
  if (targets.length === 1) return h("p", "quiet", path(chosen.path), ` ${contextWords(chosen.context).place}`);
  const select = h(
    "select",
    { "aria-label": "Target", "data-key": "target" },
    targets.map((target) =>
      h("option", { selected: target === chosen }, targetLabel(target), target.status === "error" && " (fails)"),
    ),
  );
  select.addEventListener("change", () => (location.hash = addressWith(targetQuery(targets[select.selectedIndex]))));
  return select;
}
