import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { scriptFaults, styleFaults } from "../../scripts/safari_lint.js";

test("the Safari lint finds newer browser features, and only those", (t) => {
  const folder = mkdtempSync(`${tmpdir()}/cudiag-lint-`);
  t.after(() => rmSync(folder, { recursive: true }));
  const code = `document.body.replaceChildren(); document.body.append(); new ResizeObserver(() => {});
    navigator.clipboard; structuredClone(1); fetch("");`;
  writeFileSync(`${folder}/sample.js`, code);
  const faults = scriptFaults([`${folder}/sample.js`], { allowJs: true, types: [] });
  const names = faults.map((fault) => fault.split(" ").pop());
  assert.deepEqual(names, ["replaceChildren", "ResizeObserver", "clipboard", "structuredClone"]);
});

test("the Safari lint finds newer CSS, and only that", () => {
  const sheet = `a:hover { display: flex; inset: 0; position: sticky; width: clamp(1px, 2dvh, 3px); } a:has(b) { top: 0 }`;
  assert.deepEqual(styleFaults(sheet), ["inset", "sticky", "clamp", "dvh", "has"]);
});
