// An address is #/VIEW?QUERY, and a view is views/VIEW.js with styles/VIEW.css.
import { h } from "./dom.js";

/** @type {Map<string, (() => View) | "loading" | "failed">} */
const builders = new Map();

/**
 * @param {string} name
 * @param {() => View} build
 */
export function defineView(name, build) {
  builders.set(name, build);
}

/** @param {HTMLElement} element */
function loaded(element) {
  return new Promise((resolve, reject) => {
    element.addEventListener("load", resolve);
    element.addEventListener("error", reject);
    document.head.appendChild(element);
  });
}

/**
 * Fetches a view when it is first wanted, since each file delays the first paint. Safari 11 has no import().
 * @param {string} name
 * @param {() => void} onSettled
 */
export function viewNamed(name, onSettled) {
  if (!builders.has(name)) {
    builders.set(name, "loading");
    loaded(h("link", { rel: "stylesheet", href: `styles/${name}.css` }))
      .then(() => loaded(h("script", { type: "module", src: `views/${name}.js` })))
      .catch(() => builders.set(name, "failed"))
      .then(onSettled);
  }
  return builders.get(name);
}

export function currentRoute() {
  const [, name, query] = /^#?\/?([^?]*)\??(.*)/.exec(location.hash) || ["", "", ""];
  return { name: name || "overview", query: new URLSearchParams(query) };
}

/**
 * @param {string} view
 * @param {Record<string, Maybe<string | number>>} [query]
 */
export function addressOf(view, query = {}) {
  const pairs = Object.entries(query)
    .filter(([, value]) => value)
    .map(([name, value]) => `${name}=${encodeURIComponent(String(value)).replace(/%2F/g, "/")}`);
  return `#/${view}${pairs.length > 0 ? "?" : ""}${pairs.join("&")}`;
}

/**
 * This view's address, with some of its query changed.
 * @param {Record<string, Maybe<string | number>>} changes
 */
export function addressWith(changes) {
  const { name, query } = currentRoute();
  /** @type {Variables} */
  const kept = {};
  query.forEach((value, key) => (kept[key] = value));
  return addressOf(name, Object.assign(kept, changes));
}
