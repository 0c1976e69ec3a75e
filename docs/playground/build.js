// Builds the playground into target/playground. With `--serve`, it then serves that folder to this machine.

import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import process from "node:process";

import * as esbuild from "esbuild";

const ROOT = path.resolve(import.meta.dirname, "../..");
const PAGE = path.join(import.meta.dirname, "page");
const SITE = path.join(ROOT, "target/playground");
const WORK = path.join(ROOT, "target/wasm");
const TARGET = "wasm32-unknown-unknown";
/** As much as the command gives each of its threads. */
const STACK_BYTES = 32 << 20;
/**
 * With 32 bits, a shift overflows where varisat sizes the hashes in its proof log. That is harmless, since bauml only
 * counts the bytes of the log, and never reads it.
 */
const VARISAT = "profile.release.package.varisat.overflow-checks=false";

/**
 * @param {string} command
 * @param {string[]} args
 */
function cargo(command, ...args) {
  const common = ["--locked", "--package", "bauml-playground", "--target-dir", WORK];
  const { status, error } = spawnSync("cargo", [command, ...common, ...args], { cwd: ROOT, stdio: "inherit" });
  if (error) console.error(`cannot run cargo: ${error.message}`);
  if (status !== 0) process.exit(1);
}

/** By the path of each example, its text and that of the files that it imports. */
function examples() {
  const folder = path.join(ROOT, "examples");
  const paths = fs.readdirSync(folder, { recursive: true, encoding: "utf8" });
  /** @type {(file: string) => [string, string][]} */
  const withImports = (file) => {
    const text = fs.readFileSync(path.join(folder, file), "utf8");
    const imports = [...text.matchAll(/^import "(.+)"/gm)].map(([, name]) => path.posix.join(file, "..", name));
    return [[file, text], ...imports.flatMap(withImports)];
  };
  const models = paths.filter((file) => /\.(bauml|bpmn|bpel|uml|xmi|use|pnml)$/.test(file));
  return Object.fromEntries(models.map((file) => file.replaceAll(path.sep, "/")).sort().map((file) => [file, withImports(file)]));
}

cargo("rustc", "--lib", "--release", "--target", TARGET, "--config", VARISAT, "--", `-Clink-arg=-zstack-size=${STACK_BYTES}`);
const wasm = path.join(WORK, TARGET, "release/bauml_playground.wasm");
// The generator runs once, so optimising it would take longer than it saves.
cargo("run", "--bin", "bindgen", "--features", "bindgen", "--config", "profile.dev.opt-level=0", "--", wasm, WORK);

fs.rmSync(SITE, { recursive: true, force: true });
const bundler = await esbuild.context({
  entryPoints: ["index.html", "page.css", "main.js", "worker.js"].map((file) => path.join(PAGE, file)),
  outdir: SITE,
  bundle: true,
  minify: true,
  loader: { ".html": "copy" },
  alias: { "bauml-library": path.join(WORK, "bauml.js"), "bauml-host": path.join(PAGE, "host.js") },
  define: { EXAMPLES: JSON.stringify(examples()) },
});
await bundler.rebuild();
fs.copyFileSync(path.join(WORK, "bauml_bg.wasm"), path.join(SITE, "bauml.wasm"));

if (process.argv.includes("--serve")) {
  const { port } = await bundler.serve({ servedir: SITE, host: "127.0.0.1" });
  console.log(`The playground is at http://127.0.0.1:${port}/. Ctrl-C ends it.`);
} else {
  await bundler.dispose();
  console.log(`The playground is in ${SITE}.`);
}
