// How soon the dashboard shows data, and how it copes with a tree of 1,000 libraries. Prints a markdown table.
import { Daemon, launchBrowser, python, solver } from "../web/harness.js";

const rounds = 7;
const browser = await launchBrowser();

/**
 * @param {string} what
 * @param {number[]} times
 */
function report(what, times) {
  const sorted = [...times].sort((left, right) => left - right);
  console.log(`| ${what} | ${sorted[sorted.length >> 1].toFixed(0)} ms | ${sorted.at(-1).toFixed(0)} ms |`);
}

/**
 * In a page: from the start of navigation until a frame that holds the selector has been drawn.
 * @param {string} selector
 */
function timeFirstPaint(selector) {
  window.painted = new Promise((resolve) => {
    const look = () =>
      document.querySelector(selector) ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(look);
    requestAnimationFrame(look);
  });
}

/**
 * Each time in a new profile, so with nothing cached.
 * @param {string} url
 * @param {string} selector
 */
async function firstPaints(url, selector) {
  const times = [];
  for (let round = 0; round < rounds; round++) {
    const page = await browser.newPage();
    // Starting the browser's process for this site is no work of the page's.
    await page.goto(new URL("/icon.svg", url).href);
    await page.waitForTimeout(500);
    await page.addInitScript(timeFirstPaint, selector);
    await page.goto(url);
    times.push(await page.evaluate(() => window.painted));
    await page.close();
  }
  return times;
}

/** In a page: the time from each keystroke to its frame, and between frames while the whole tree scrolls. */
async function exerciseTree() {
  const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  const timed = async (action) => {
    const start = performance.now();
    action();
    await frame();
    return performance.now() - start;
  };
  const search = document.querySelector("input[type=search]");
  const keystrokes = [];
  for (const length of [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0]) {
    search.value = "libpart742".slice(0, length);
    keystrokes.push(await timed(() => search.dispatchEvent(new Event("input"))));
  }
  while (document.querySelector(".more button")) await timed(() => document.querySelector(".more button").click());
  const frames = [];
  for (let step = 0; step < 120; step++) frames.push(await timed(() => scrollBy(0, 240)));
  return { keystrokes, frames, rows: document.querySelectorAll(".library").length };
}

const small = await Daemon.on("workstation", python, solver);
const large = await Daemon.on("thousand_libraries", "/opt/app/large");
await Promise.all([small.post("/runs"), large.post("/runs")]);

console.log(`| Dashboard in Chromium ${browser.version()} | Median | Worst |\n|---|---|---|`);
report("For comparison, a page that is one line of text", await firstPaints(`${small.url}/api/v1/health`, "pre"));
report("First paint with data, nothing cached", await firstPaints(small.url, ".verdict"));
report("The same for the large tree", await firstPaints(`${large.url}/#/libraries`, ".library"));

const page = await browser.newPage();
await page.goto(`${large.url}/#/libraries`);
await page.locator(".library").first().waitFor();
const { keystrokes, frames, rows } = await page.evaluate(exerciseTree);
if (rows < 1000) throw new Error(`the tree has only ${rows} libraries`);
report(`From a keystroke to its frame, searching ${rows} libraries`, keystrokes);
report("A frame while scrolling through them all", frames);

await Promise.all([browser.close(), small.stop(), large.stop()]);
