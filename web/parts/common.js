import { messageOf } from "../lib/api.js";
import { fill, h, svg } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { toneWords } from "../lib/words.js";

/** @import { Attributes } from "../lib/dom.js" */
/** @import { IconName } from "../lib/icons.js" */

/**
 * A status as a shape, with its name for a screen reader.
 * @param {Tone} tone
 * @param {string} [label]
 */
export function mark(tone, label = toneWords[tone]) {
  return h("span", `mark tone-${tone}`, icon(tone, label));
}

/**
 * @param {Tone} tone
 * @param {Child} text
 */
export function badge(tone, text) {
  return h("span", `badge tone-${tone}`, icon(tone), text);
}

/** @param {Child} text */
export function tag(text) {
  return h("span", "tag", text);
}

/**
 * A path, which may break after any slash.
 * @param {string} text
 */
export function path(text) {
  const pieces = text.match(/\/*[^/]+\/?|\/+/g) || [];
  return h(
    "code",
    "path",
    pieces.map((piece, index) => [index > 0 && h("wbr"), piece]),
  );
}

/**
 * @param {string} title
 * @param {Child} lead
 * @param {...Child} actions
 */
export function pageHead(title, lead, ...actions) {
  const words = h("div", "head-words", h("h1", "", title), h("p", "quiet", lead));
  return h("div", "page-head", words, actions.length > 0 && h("div", "head-actions", actions));
}

/**
 * @param {Child} title
 * @param {...Child} content
 */
export function section(title, ...content) {
  return h("section", "section", h("h2", "", title), content);
}

/**
 * @param {string} key Keeps it unfolded through a live update.
 * @param {Child} summary
 * @param {...Child} content
 */
export function fold(key, summary, ...content) {
  return h("details", { class: "fold", "data-key": key }, h("summary", "", icon("chevron"), summary), content);
}

/**
 * @param {IconName} picture
 * @param {string} title
 * @param {Child} text
 * @param {Child} [action]
 */
export function emptyState(picture, title, text, action) {
  return h(
    "div",
    "empty",
    h("div", "empty-picture", icon(picture)),
    h("p", "empty-title", title),
    h("p", "quiet", text),
    action,
  );
}

/**
 * @param {Tone} tone
 * @param {...Child} content
 */
export function notice(tone, ...content) {
  return h(
    "div",
    { class: `notice tone-${tone}`, role: tone === "error" && "alert" },
    icon(tone),
    h("div", "", content),
  );
}

/** @param {unknown} error */
export function errorNotice(error) {
  return notice("error", messageOf(error));
}

/** @param {string} what */
export function loading(what) {
  const bones = [1, 2, 3].map(() => h("div", "bone"));
  return h("div", { class: "card loading", role: "status" }, h("p", "quiet", what), bones);
}

/**
 * A bar that is filled to `share`. Its number must be written beside it.
 * @param {number} share
 * @param {Tone} tone
 */
export function bar(share, tone) {
  const filled = svg("rect", { width: `${Math.min(Math.max(share, 0), 1) * 100}%`, height: "100%" });
  return svg("svg", { class: `bar tone-${tone}`, "aria-hidden": "true" }, filled);
}

/**
 * Labels and values, less those whose value is not known.
 * @param {string} className
 * @param {[string, Child][]} pairs
 */
export function factList(className, pairs) {
  const known = pairs.filter(([, value]) => value || value === 0);
  return h(
    "dl",
    className,
    known.map(([label, value]) => h("div", "", h("dt", "", label), h("dd", "", value))),
  );
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [className]
 */
export function field(label, control, className = "") {
  return h("label", `field ${className}`, h("span", "field-label", label), control);
}

/**
 * Does what a button asks, once at a time, and puts a failure in `trouble`. The button is not disabled, which would
 * take the keyboard's focus from it.
 * @param {HTMLElement} button
 * @param {HTMLElement} trouble
 * @param {() => Promise<unknown>} action
 */
export async function perform(button, trouble, action) {
  if (button.hasAttribute("aria-disabled")) return;
  button.setAttribute("aria-disabled", "true");
  fill(trouble);
  await action().catch((error) => fill(trouble, errorNotice(error)));
  button.removeAttribute("aria-disabled");
}

/**
 * @param {Attributes} attributes
 * @param {HTMLElement} trouble
 * @param {() => Promise<unknown>} action
 * @param {...Child} label
 */
export function actionButton(attributes, trouble, action, ...label) {
  const button = h("button", Object.assign({ type: "button" }, attributes), label);
  button.addEventListener("click", () => perform(button, trouble, action));
  return button;
}
