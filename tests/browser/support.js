// What the browser tests share: the `bauml` command, and headless Chromium.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import path from "node:path";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/**
 * Runs the binary that `BAUML` names, and gives its output if the exit code is one of `codes`.
 * @param {string[]} args
 * @param {{ codes?: number[], cwd?: string }} [options]
 * @returns {string}
 */
export function bauml(args, { codes = [0], cwd = ROOT } = {}) {
  const binary = path.resolve(ROOT, process.env.BAUML ?? "target/debug/bauml");
  const done = spawnSync(binary, args, { cwd, encoding: "utf8", maxBuffer: Infinity });
  assert.ifError(done.error);
  assert.ok(codes.includes(done.status ?? -1), `exit code ${done.status}\n${done.stdout}${done.stderr}`);
  return done.stdout;
}

/**
 * Starts the browser that `CHROMIUM` names, or else the `chromium` on the path.
 * @param {string[]} [args] Further options for it.
 * @returns {Promise<import("playwright-core").Browser>}
 */
export function launch(args = []) {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args });
}
