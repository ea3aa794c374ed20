// Fails where the dashboard uses something that Safari 11 lacks, by MDN's compatibility data. TypeScript says which
// interface each property belongs to, so `element.replaceChildren()` is caught as well as `new AbortController()`.
import { readFileSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import ts from "typescript";

const data = createRequire(import.meta.url)("@mdn/browser-compat-data");
const oldestSafari = 11;

// What an older browser passes over, with no harm to the page.
const niceties = new Set(["color-scheme", "focus-visible", "-webkit-details-marker", "outline"]);

/**
 * @param {{__compat?: {support: {safari: object}}} | undefined} feature
 * @param {string} [prefix]
 * @returns {boolean} False for a feature that MDN does not list.
 */
function isTooNew(feature, prefix) {
  const statements = [feature?.__compat?.support.safari ?? []].flat();
  const serves = (each) =>
    each.prefix === prefix &&
    !each.alternative_name &&
    !each.flags &&
    parseFloat(String(each.version_added).replace("≤", "")) <= oldestSafari;
  return statements.length > 0 && !statements.some(serves);
}

/**
 * The entries of MDN's data that may describe this name. It passes if any of them does.
 * @param {ts.TypeChecker} checker
 * @param {ts.Identifier} name
 * @returns {object[]}
 */
function featuresOf(checker, name) {
  const declarations = checker.getSymbolAtLocation(name)?.declarations ?? [];
  if (!declarations.some((each) => each.getSourceFile().fileName.endsWith("lib.dom.d.ts"))) return [];
  if (!ts.isPropertyAccessExpression(name.parent) || name.parent.name !== name)
    return [data.api[name.text], data.api.Window[name.text]].filter(Boolean);

  // MDN files a member of a mixin under the interfaces that have it, so walk up from the object's own type.
  const lineOf = (type) =>
    (type.isUnionOrIntersection() ? type.types : (type.getBaseTypes() ?? [])).flatMap(lineOf).concat(type);
  const owners = lineOf(checker.getTypeAtLocation(name.parent.expression)).map((type) => type.symbol?.name);
  return owners.map((owner) => data.api[owner]?.[name.text]).filter(Boolean);
}

/**
 * @param {string[]} files
 * @param {ts.CompilerOptions} options
 * @returns {string[]}
 */
export function scriptFaults(files, options) {
  const program = ts.createProgram(files, options);
  const checker = program.getTypeChecker();
  const faults = [];
  const visit = (node) => {
    const features = ts.isIdentifier(node) ? featuresOf(checker, node) : [];
    if (features.length > 0 && features.every((feature) => isTooNew(feature))) {
      const source = node.getSourceFile();
      faults.push(`${source.fileName}:${source.getLineAndCharacterOfPosition(node.getStart()).line + 1}: ${node.text}`);
    }
    ts.forEachChild(node, visit);
  };
  files.filter((file) => file.endsWith(".js")).forEach((file) => visit(program.getSourceFile(file)));
  return faults;
}

/**
 * Properties, their keywords, functions, units, selectors and media features.
 * @param {string} sheet
 * @returns {string[]}
 */
export function styleFaults(sheet) {
  const text = sheet.replace(/\/\*[^]*?\*\/|"[^"]*"/g, "");
  const { properties, selectors, types } = data.css;
  const uses = [];
  for (const [, prefix, name, value] of text.matchAll(/[{;]\s*(-webkit-)?([a-z][\w-]*)\s*:([^;{}]*)(?=[;}])/g)) {
    if (niceties.has(name)) continue;
    // Safari 11 has gap only under its old name, and only for grids.
    if (name !== "grid-gap") uses.push([name, properties[name], prefix]);
    for (const [, word, call] of value.matchAll(/(?<![\w#-])([a-z][\w-]*)(\()?/g))
      uses.push([word, call ? (types[word] ?? types.color[word]) : prefix ? undefined : properties[name]?.[word]]);
    for (const [, unit] of value.matchAll(/\d([dsl]v[hw]|cq\w+|r?lh)\b/g))
      uses.push([unit, types.length.viewport_percentage_units_dynamic]);
  }
  for (const [, prelude] of text.matchAll(/([^{};]*)\{/g)) {
    for (const [, name] of prelude.matchAll(/:([a-z-]+)/g)) uses.push([name, selectors[name]]);
    for (const [, name] of prelude.matchAll(/@([a-z-]+)/g)) uses.push([name, data.css["at-rules"][name]]);
    for (const [, name] of prelude.matchAll(/\(([a-z-]+):/g)) uses.push([name, data.css["at-rules"].media[name]]);
  }
  return uses
    .filter(([name, feature, prefix]) => !niceties.has(name) && isTooNew(feature, prefix))
    .map(([name]) => name);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const config = ts.parseJsonConfigFileContent(JSON.parse(readFileSync("tsconfig.json", "utf8")), ts.sys, ".");
  const faults = scriptFaults(config.fileNames, config.options);
  for (const file of readdirSync("web/styles").map((name) => `web/styles/${name}`))
    faults.push(...styleFaults(readFileSync(file, "utf8")).map((name) => `${file}: ${name}`));
  faults.forEach((fault) => console.error(`${fault} is not in Safari ${oldestSafari}`));
  process.exitCode = faults.length > 0 ? 1 : 0;
}
