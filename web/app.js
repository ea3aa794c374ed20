import { adoptToken } from "./lib/api.js";
import { announce, byId, fill, h } from "./lib/dom.js";
import { addressOf, currentRoute, viewNamed } from "./lib/route.js";
import { connect, poll, session } from "./lib/session.js";
import { copyable, emptyState, errorNotice, loading } from "./parts/common.js";
import { buildFrame } from "./parts/frame.js";
import "./views/overview.js";

/** @type {{name: import("./lib/icons.js").IconName, title: string}[]} */
const views = [
  { name: "overview", title: "Overview" },
  { name: "targets", title: "Targets" },
  { name: "libraries", title: "Libraries" },
  { name: "devices", title: "Devices" },
  { name: "versions", title: "Versions" },
  { name: "history", title: "History" },
  { name: "triage", title: "Triage" },
];

/** What stands in for a view that cannot be shown. */
const placeholders = {
  waiting: () => loading("Looking at this machine for the first time…"),
  // This wait is usually too short for anything drawn in it to be more than a flicker.
  opening: () => h("p", "quiet late", "Loading…"),
  incomplete: () =>
    emptyState(
      "unplugged",
      "This view did not arrive",
      "The daemon was not answering when the page asked for it.",
      h("button", { class: "button", click: () => location.reload() }, "Reload"),
    ),
  locked: () =>
    emptyState(
      "lock",
      "This dashboard is locked",
      "The daemon cannot tell that you are its owner. On its machine, this command gives you an address that unlocks it.",
      copyable("cudiag open", "open"),
    ),
  lost: () =>
    emptyState(
      "unplugged",
      "The daemon is not answering",
      "Start it, and this page reconnects by itself.",
      copyable("cudiag serve", "serve"),
    ),
  failed: () =>
    emptyState("warning", "There is no report yet", "The first diagnosis could not be made, for the reason above."),
  unknown: () =>
    emptyState(
      "search",
      "There is no such page",
      "The address may be mistyped.",
      h("a", { class: "button", href: addressOf("overview") }, "Go to the overview"),
    ),
};

const main = byId("main");
const drawFrame = buildFrame(views);
/** @type {{name: string, view?: View, report?: Diagnosis}} */
let shown = { name: "" };

/** @param {keyof typeof placeholders} name */
function showPlaceholder(name) {
  if (shown.name !== name || shown.view) fill(main, h("h1", "unseen", "cudiag"), placeholders[name]());
  shown = { name };
}

/** @param {boolean} hasMoved Whether the address has changed. */
function draw(hasMoved) {
  const { name, query } = currentRoute();
  const { link, report } = session;

  drawFrame(session, name);
  if (link === "locked") return showPlaceholder("locked");
  if (!views.some((each) => each.name === name)) return showPlaceholder("unknown");
  const build = viewNamed(name, redraw);
  if (link === "connecting") return showPlaceholder("opening");
  if (!report)
    return showPlaceholder(
      link === "lost" ? "lost" : session.problems.length > 0 && session.step === null ? "failed" : "waiting",
    );
  if (typeof build !== "function") return showPlaceholder(build === "failed" ? "incomplete" : "opening");
  if (shown.name === name && report === shown.report && !hasMoved) return;

  if (shown.report && shown.report.summary !== report.summary) announce(report.summary);
  const view = (shown.name === name && shown.view) || build();
  if (view !== shown.view) {
    fill(main, view.element);
    window.scrollTo(0, 0);
  }
  shown = { name, view, report };
  try {
    view.draw(report, query);
  } catch (error) {
    shown = { name };
    fill(main, h("h1", "", "This view could not be drawn"), errorNotice(error));
    throw error;
  }
}

function redraw() {
  draw(false);
}

adoptToken();
window.addEventListener("hashchange", () => {
  adoptToken();
  draw(true);
  if (session.link !== "live") poll();
});
draw(true);
connect(redraw);
// The other views follow soon, so that they can still be read if the daemon stops.
setTimeout(() => views.forEach(({ name }) => viewNamed(name, redraw)), 2000);
