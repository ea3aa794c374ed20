import { announce, fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";

/**
 * Safari 11 has no clipboard API, so this copies a selection. If that is refused, the selection stays for the reader.
 * @param {HTMLElement} source
 */
export function copyFrom(source) {
  const selection = /** @type {Selection} */ (window.getSelection());
  selection.selectAllChildren(source);
  const copied = document.execCommand("copy");
  if (copied) selection.removeAllRanges();
  return copied;
}

/**
 * Text to be pasted elsewhere, with a button that copies it.
 * @param {string} text
 * @param {string} key
 * @param {string} [what] For a screen reader.
 */
export function copyable(text, key, what = "the command") {
  const source = h("pre", "", text);
  const button = h("button", { type: "button", class: "button small", "data-key": key, click: copy });
  const rest = () => fill(button, icon("copy"), "Copy", h("span", "unseen", ` ${what}`));
  function copy() {
    const copied = copyFrom(source);
    fill(button, copied ? [icon("tick"), "Copied"] : "Selected");
    announce(copied ? "Copied" : "Selected. Copy it with the keyboard.");
    setTimeout(rest, 2000);
  }
  rest();
  return h("div", "copyable", source, button);
}
