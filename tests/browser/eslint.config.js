// The lint rules for all JavaScript and TypeScript in the repository. Paths start at its root.

import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["**/target/", "**/dist/", "**/out/"]),
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["**/*.ts"], extends: [typescript.configs.strict] },
  { files: ["src/**", "docs/**"], languageOptions: { globals: globals.browser } },
  { files: ["lang/**", "bench/**"], languageOptions: { globals: globals.node } },
  // A test runs in Node, and hands some of its functions to the page.
  { files: ["tests/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
);
