import js from "@eslint/js";
import globals from "globals";

const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML", "srcdoc", "write"];

export default [
  { ignores: ["build*/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-unused-vars": ["error", { argsIgnorePattern: "^_", caughtErrorsIgnorePattern: "^_" }],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  {
    // Safari 11 parses ECMAScript 2017 and nothing later. scripts/safari_lint.js covers its browser features and CSS.
    files: ["web/**"],
    languageOptions: { ecmaVersion: 2017, globals: globals.browser },
    rules: {
      "no-eval": "error",
      "no-restricted-properties": [
        "error",
        ...markupSinks.map((property) => ({ property, message: "Text from the machine stays text: use h()." })),
        { property: "style", message: "The content security policy forbids style attributes: use a class." },
      ],
    },
  },
  {
    // These run in Node, and hand functions to a page.
    ignores: ["web/**"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
