import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  {
    ignores: [
      "clients/js/dist",
      "clients/js/src/schema.ts",
      "cli/demo/imgpress.min.js",
      "**/.next",
      "**/next-env.d.ts",
    ],
  },
  js.configs.recommended,
  ...typescript.configs.recommended.map((config) => ({ ...config, files: ["**/*.{ts,tsx}"] })),
  {
    files: ["**/*.{ts,tsx}"],
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
  {
    files: ["scripts/*.js"],
    languageOptions: { globals: globals.node },
  },
  {
    files: ["cli/demo/**/*.js", "clients/js/src/element/*.ts", "clients/console/**/*.{ts,tsx}"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-properties": [
        "error",
        ...markupSinks.map((property) => ({ property, message: "Use textContent, so that users' text stays text." })),
      ],
    },
  },
  {
    // CloudFront runs these as scripts, calls `handler` itself, and knows little syntax that is newer than this.
    files: ["edge/*.js"],
    languageOptions: { ecmaVersion: 2015, sourceType: "script" },
    rules: { "no-unused-vars": ["error", { varsIgnorePattern: "^handler$" }] },
  },
  {
    // Tests hand functions to the browser to run.
    files: ["tests/**/*.js"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
