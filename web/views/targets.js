import { get, latestOnly, request } from "../lib/api.js";
import { announce, byId, fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { addressOf } from "../lib/route.js";
import { assignments, contextWords, groupsOf, isAbout, joined } from "../lib/words.js";
import {
  actionButton,
  badge,
  emptyState,
  errorNotice,
  field,
  loading,
  pageHead,
  path,
  perform,
  section,
  tag,
} from "../parts/common.js";
import { targetQuery } from "../parts/target_picker.js";

/**
 * One program with one set of variables, in all the contexts in which it is watched.
 * @typedef {{path: string, env: Variables, watched: WatchedTarget[], judged: JudgedTarget[]}} Row
 */

const statusWords = { ok: "Works", warning: "Warning", error: "Fails" };

/** @param {{path: string, env?: Variables}} target */
function keyOf(target) {
  return `${target.path}\n${assignments(target.env)}`;
}

/**
 * @param {WatchedTarget[]} watched
 * @param {JudgedTarget[]} judged
 * @returns {Row[]}
 */
function rowsOf(watched, judged) {
  return groupsOf(watched, keyOf).map((group) => ({
    path: group[0].path,
    env: group[0].env,
    watched: group,
    // A bare name is judged under the path at which it was found.
    judged: judged.filter(
      (target) =>
        keyOf(target) === keyOf(group[0]) ||
        (!group[0].path.includes("/") && keyOf(target).endsWith(`/${keyOf(group[0])}`)),
    ),
  }));
}

/** @param {JudgedTarget} target */
function contentsOf(target) {
  const frameworks = (target.frameworks || []).map((each) =>
    joined([each.title, each.version, each.cuda && `(CUDA ${each.cuda})`], " "),
  );
  const kind = target.python
    ? joined(["Python", target.python.version], " ")
    : target.kind && target.kind.replace(/^./, (first) => first.toUpperCase());
  return joined([kind, ...frameworks]);
}

/**
 * @param {JudgedTarget} target
 * @param {Finding[]} findings
 */
function causeOf(target, findings) {
  const counts = findings.filter((finding) => !finding.ignored && finding.severity === target.status);
  const own = counts.find((finding) => isAbout(finding, target)) || counts.find((finding) => !finding.target);
  return own && (findings.find((finding) => finding.id === own.caused_by) || own);
}

/**
 * In a context in which a target is not watched, only its loading is known.
 * @param {Row} row
 * @param {string} context
 * @returns {[Tone, string]}
 */
function loadingIn({ judged }, context) {
  const loads = judged.map((target) => (target.loads_in || {})[context]).find((each) => typeof each === "boolean");
  if (loads === undefined) return ["absent", "Not traced"];
  if (!loads) return ["error", "Does not load"];
  // A fault that is not one of loading, such as a missing GPU, must not look like a difference between contexts.
  const failsAnyway = judged.some((target) => target.status === "error" && (target.loads_in || {})[target.context]);
  return failsAnyway ? ["unknown", "Loads, may still fail"] : ["ok", "Loads"];
}

/** @param {string} typed Such as "A=1 B=two words". */
function variablesIn(typed) {
  /** @type {Variables} */
  const variables = {};
  for (const setting of typed
    .trim()
    .split(/\s+(?=\w+=)/)
    .filter(Boolean)) {
    const parts = /^(\w+)=(["']?)(.*)\2$/.exec(setting);
    if (!parts) throw new Error("Write each variable as NAME=VALUE.");
    variables[parts[1]] = parts[3];
  }
  return variables;
}

/** @param {(path: string, context: string, env: Variables) => Promise<WatchedTarget>} add */
function addForm(add) {
  const plain = { type: "text", class: "mono", autocapitalize: "off", autocomplete: "off", spellcheck: "false" };
  const program = h("input", Object.assign({ required: true, placeholder: "/home/you/venv/bin/python" }, plain));
  const variables = h("input", Object.assign({ placeholder: "CUDA_VISIBLE_DEVICES=0" }, plain));
  const context = h(
    "select",
    "",
    ["shell", "gui"].map((name) => h("option", { value: name }, contextWords(name).title)),
  );
  const button = h("button", "button primary", icon("plus"), "Add");
  const trouble = h("div", "trouble");

  async function submit() {
    const typed = variablesIn(variables.value);
    const added = await add(program.value.trim(), context.value, typed);
    program.value = variables.value = "";
    const dropped = Object.keys(typed).filter((name) => !(name in added.env));
    if (dropped.length > 0)
      fill(
        trouble,
        h("p", "quiet", `Added without ${dropped.join(", ")}: cudiag keeps only variables that bear on CUDA.`),
      );
  }

  return h(
    "form",
    {
      class: "card padded",
      submit: (event) => {
        event.preventDefault();
        perform(button, trouble, submit);
      },
    },
    h(
      "div",
      "add-target",
      field("Program, script, notebook or environment", program),
      field("Started from", context),
      field("Variables (optional)", variables),
      button,
    ),
    trouble,
  );
}

/** @returns {View} */
export function targetsView() {
  const grid = h("div", "", loading("Fetching the targets…"));
  const trouble = h("div", "trouble");
  /** @type {Diagnosis} */
  let report;

  const show = latestOnly(
    (/** @type {{targets: WatchedTarget[]}} */ reply) =>
      fill(grid, table(rowsOf(reply.targets, report.facts.targets || []))),
    (error) => fill(grid, errorNotice(error)),
  );

  /** @type {Parameters<typeof addForm>[0]} */
  async function add(program, context, env) {
    const added = await (await request("POST", "/targets", { path: program, context, env })).json();
    announce(`Added ${program}`);
    await show(get("/targets"));
    return added;
  }

  /** @param {WatchedTarget[]} list */
  async function remove(list) {
    for (const target of list) await request("DELETE", `/targets/${target.id}`);
    announce(`Removed ${list[0].path}`);
    await show(get("/targets"));
    byId("main").focus();
  }

  /**
   * @param {Row} row
   * @param {string} context
   */
  function cell(row, context) {
    const judged = row.judged.find((target) => target.context === context);
    if (judged) {
      const cause = judged.status !== "ok" && causeOf(judged, report.findings);
      const link = {
        href: addressOf("overview", targetQuery(judged)),
        class: "cell-link",
        "data-key": `cell ${keyOf(row)} ${context}`,
      };
      return [
        h("a", link, badge(judged.status, statusWords[judged.status])),
        cause && h("p", "quiet small", cause.message),
      ];
    }
    if (row.watched.some((target) => target.context === context)) return badge("unknown", "Checking…");
    const [tone, words] = loadingIn(row, context);
    const watch = actionButton(
      { class: "link small" },
      trouble,
      () => add(row.path, context, row.env),
      tone === "error" ? "Find out why" : "Watch here too",
    );
    return [badge(tone, words), h("p", "", watch)];
  }

  /**
   * @param {Row} row
   * @param {string[]} contexts
   */
  function tableRow(row, contexts) {
    const removable = row.watched.filter((target) => target.source !== "found");
    const button = actionButton(
      {
        class: "button bare",
        title: "Stop watching",
        "aria-label": `Stop watching ${row.path}`,
        "data-key": `remove ${keyOf(row)}`,
      },
      trouble,
      () => remove(removable),
      icon("remove"),
    );
    const about = h(
      "p",
      "quiet small",
      row.judged.length > 0 && contentsOf(row.judged[0]),
      " ",
      removable.length === 0 && tag("Found on this machine"),
    );
    return h(
      "tr",
      "",
      h(
        "th",
        { scope: "row" },
        path(row.path),
        about,
        assignments(row.env) && h("p", "quiet", path(assignments(row.env))),
      ),
      contexts.map((context) => h("td", { "data-label": contextWords(context).title }, cell(row, context))),
      h("td", "row-action", removable.length > 0 && button),
    );
  }

  /** @param {Row[]} rows */
  function table(rows) {
    if (rows.length === 0)
      return h(
        "div",
        "card",
        emptyState(
          "targets",
          "No targets yet",
          "Add the program or Python environment that you really run, and cudiag follows it down to the GPU.",
        ),
      );
    const contexts = ["shell", "gui"];
    if (rows.some((row) => row.watched.some((target) => target.context === "current"))) contexts.push("current");
    const heads = contexts
      .map(contextWords)
      .map((words) => h("th", { scope: "col" }, words.title, h("p", "quiet small", words.hint)));
    return h(
      "div",
      "card",
      h(
        "table",
        "grid",
        h(
          "thead",
          "",
          h(
            "tr",
            "",
            h("th", { scope: "col" }, "Target"),
            heads,
            h("th", "row-action", h("span", "unseen", "Actions")),
          ),
        ),
        h(
          "tbody",
          "",
          rows.map((row) => tableRow(row, contexts)),
        ),
      ),
    );
  }

  return {
    element: h(
      "div",
      "",
      pageHead(
        "Targets",
        "The same program can work in a terminal and fail from the desktop, which has other variables.",
      ),
      grid,
      trouble,
      section("Add a target", addForm(add)),
    ),
    draw(latest) {
      report = latest;
      show(get("/targets"));
    },
  };
}
