import { announce, fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { addressOf } from "../lib/route.js";
import { runNow } from "../lib/session.js";
import { distinctBy, joined, leafOf } from "../lib/words.js";
import { actionButton, bar, emptyState, mark, notice, pageHead, path, section } from "../parts/common.js";
import { deviceCard, gpuCard } from "../parts/device_card.js";

/** @type {Record<string, string>} */
const outcomeWords = {
  absent: "The driver’s library did not load",
  stub: "The toolkit’s stub loaded in place of the driver",
  "init-failed": "The driver did not start",
  hung: "The driver hangs",
  crashed: "The driver crashed",
};

/** @param {Maybe<Devices>} asked */
function driverNotice(asked) {
  if (!asked || asked.outcome === "not-run")
    return notice("note", "The driver was not asked, so these facts come from the machine’s own records.");
  if (asked.outcome === "works") return null;
  const why = joined([outcomeWords[asked.outcome], joined([asked.error_name, asked.detail], ", ")], ": ");
  return notice(
    "warning",
    `${why}. `,
    h("a", { href: addressOf("overview") }, "See the cause"),
    asked.library && h("p", "", path(asked.library)),
  );
}

/** @param {Facts} facts */
function gpuCards({ devices: asked, gpus = [] }) {
  const listed = asked ? asked.devices : [];
  const unlisted = gpus.filter(
    (gpu) => !listed.some((device) => (gpu.bus_id ? device.bus_id === gpu.bus_id : device.name === gpu.name)),
  );
  if (listed.length + unlisted.length === 0)
    return h(
      "div",
      "card",
      emptyState("devices", "No NVIDIA GPU was seen", [
        "To judge your programs for a GPU elsewhere, start the daemon with ",
        h("code", "", "--assume-gpu"),
        ".",
      ]),
    );
  return [driverNotice(asked), asked && listed.map((device) => deviceCard(device, asked)), unlisted.map(gpuCard)];
}

/** @param {Coverage} coverage */
function coverageRow({ gpu, capability, share, via }) {
  const tone = share === 0 ? "error" : share < 1 ? "warning" : via === "ptx" ? "note" : "ok";
  // Neither 0% nor 100% unless it is exactly so.
  const percent = share === 1 ? 100 : Math.min(Math.max(Math.round(share * 100), 1), 99);
  const words =
    share === 0
      ? "No code for it"
      : `${percent}% ${via === "ptx" ? "through PTX, compiled on first use" : "ready to run"}`;
  return h(
    "li",
    "coverage",
    h("span", "", gpu, " ", h("span", "quiet", capability)),
    bar(share, tone),
    h("span", "line", mark(tone), words),
  );
}

/** @param {GpuCode} code */
function codeChart(code) {
  const distinct = distinctBy(code.coverage, (each) => `${each.gpu} ${each.capability}`);
  return h(
    "div",
    "gpu-code",
    h(
      "p",
      "codes",
      h("strong", { class: "mono", title: code.file }, leafOf(code.file)),
      " ",
      code.targets.map((target) => [h("code", "", target), " "]),
    ),
    distinct.length > 0
      ? h("ul", "", distinct.map(coverageRow))
      : h("p", "quiet small", "There is no GPU to compare it with."),
  );
}

/** @param {JudgedTarget[]} targets */
function coverageCards(targets) {
  const withCode = distinctBy(
    targets.filter((target) => (target.gpu_code || []).length > 0),
    (target) => target.path,
  );
  if (withCode.length === 0)
    return h(
      "div",
      "card",
      emptyState(
        "versions",
        "No GPU code to compare",
        "None of the targets holds compiled kernels that cudiag could read.",
      ),
    );
  return withCode.map((target) =>
    h("article", "card padded", h("h3", "", path(target.path)), (target.gpu_code || []).map(codeChart)),
  );
}

/** @returns {View} */
export function devicesView() {
  const trouble = h("div", "trouble");
  const smoke = actionButton({ class: "button primary" }, trouble, runSmokeTest, icon("play"), "Run the smoke test");
  const content = h("div");

  async function runSmokeTest() {
    await runNow({ smoke: true });
    announce("The smoke test has ended");
  }

  return {
    element: h(
      "div",
      "",
      pageHead("Devices", "What the driver says of each GPU, and whether your programs have code for it.", smoke),
      trouble,
      content,
    ),
    draw({ facts }) {
      smoke.hidden = !facts.devices || facts.devices.outcome === "not-run" || facts.devices.outcome === "absent";
      fill(
        content,
        h("h2", "unseen", "GPUs"),
        gpuCards(facts),
        section("GPU code against the GPUs", coverageCards(facts.targets || [])),
      );
    },
  };
}
