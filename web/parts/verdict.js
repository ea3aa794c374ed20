import { h } from "../lib/dom.js";
import { mark } from "./common.js";

/**
 * @param {Diagnosis} report
 * @param {"h1" | "h2"} level
 * @param {Child} lead
 */
export function verdict(report, level, lead) {
  return h(
    "div",
    `verdict tone-${report.status}`,
    mark(report.status),
    h("div", "", h(level, "", report.summary), h("p", "quiet", lead)),
  );
}
