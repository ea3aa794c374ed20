import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { addressOf } from "../lib/route.js";
import { groupsOf } from "../lib/words.js";
import { mark, path } from "./common.js";

/** From the hardware up. Each rests on the one before. */
const chain = [
  ["gpu", "GPU"],
  ["kernel-driver", "Kernel driver"],
  ["libcuda", "libcuda"],
  ["runtime", "Runtime"],
  ["libraries", "Libraries"],
  ["framework", "Framework"],
];

/** @type {Tone[]} */
const worstFirst = ["error", "warning", "unknown", "ok", "absent"];

/** @param {StackRow[]} rows */
function worstOf(rows) {
  return worstFirst.find((tone) => rows.some((row) => row.status === tone)) || "absent";
}

/** @param {string} detail */
function detailOf(detail) {
  return h("p", "quiet small", detail.startsWith("/") ? path(detail) : detail);
}

/**
 * @param {StackRow[]} rows Alike but for their details, as eight GPUs of one model are.
 * @param {string} title
 * @param {boolean} isAmongOthers
 */
function reading(rows, title, isAmongOthers) {
  const { label, value, detail, status } = rows[0];
  const isNamed = !title.toLowerCase().includes(label.toLowerCase().replace(/ \d+$|^cuda /, ""));
  return h(
    "div",
    "reading",
    h(
      "p",
      "reading-value",
      isAmongOthers && (status === "error" || status === "warning") && mark(status),
      rows.length > 1 && `${rows.length} × `,
      isNamed && `${label} `,
      value || (status === "unknown" ? "unknown" : "none"),
    ),
    detail && detailOf(detail),
  );
}

/**
 * @param {string} title
 * @param {StackRow[]} rows
 * @param {boolean} isBreak
 */
function layer(title, rows, isBreak) {
  const tone = worstOf(rows);
  const alike = groupsOf(rows, (row) => [row.label.replace(/ \d+$/, ""), row.value, row.status].join("\n"));
  return h(
    "li",
    `layer tone-${tone}${isBreak ? " is-break" : ""}`,
    h("div", "layer-rail", mark(tone), isBreak && h("span", "layer-break", "Breaks here")),
    h(
      "div",
      "layer-body",
      h("h3", "layer-title", title),
      alike.map((group) => reading(group, title, alike.length > 1)),
    ),
  );
}

function invitation() {
  const link = h("a", { href: addressOf("targets") }, "Add a target");
  return h(
    "li",
    "layer tone-absent",
    h("div", "layer-rail", h("span", "mark tone-absent", icon("plus"))),
    h(
      "div",
      "layer-body",
      h("h3", "layer-title", "Your program"),
      h("p", "reading-value", link),
      detailOf("to see its runtime and libraries"),
    ),
  );
}

/**
 * The machine's layers and one target's, as a chain whose first broken joint is marked.
 * @param {StackRow[]} stack
 * @param {string | undefined} target
 */
export function stackPicture(stack, target) {
  const rows = groupsOf(
    stack.filter((row) => !row.target || row.target === target),
    (row) => JSON.stringify(row),
  );
  const distinct = rows.reduce((list, group) => list.concat(group[0].target ? [group[0]] : group), []);
  const layers = chain
    .map(([name, title]) => ({ title, rows: distinct.filter((row) => row.layer === name) }))
    .filter((each) => each.rows.length > 0);
  const broken = layers.find((each) => worstOf(each.rows) === "error");
  const around = distinct.filter((row) => !chain.some(([name]) => name === row.layer));
  return h(
    "div",
    "card stack",
    h(
      "ol",
      "layers",
      layers.map((each) => layer(each.title, each.rows, each === broken)),
      !target && invitation(),
    ),
    around.length > 0 &&
      h(
        "dl",
        "around",
        around.map((row) =>
          h(
            "div",
            { title: row.detail },
            h("dt", "", row.label),
            h("dd", "", (row.status === "error" || row.status === "warning") && mark(row.status), row.value || "none"),
          ),
        ),
      ),
  );
}
