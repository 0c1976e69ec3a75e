// Runs one check. The page then ends the worker, which frees its memory and leaves nothing of a trap behind.

import start, { check } from "bauml-library";

import { run } from "./host.js";

/**
 * Why the library trapped, for the user.
 * @param {unknown} error
 */
function explain(error) {
  if (/call stack|recursion|out of bounds/i.test(String(error))) {
    return "The model is nested too deeply for the browser's stack. The bauml command has no such limit.";
  }
  if (run.panic) return `This is a bug in bauml. Please report it, with the model: ${run.panic}`;
  // When an allocation fails, Rust traps without a panic.
  return `The browser may have run out of memory. The bauml command can use more. (${error})`;
}

/** @param {MessageEvent<import("./checker.js").Request & { module: WebAssembly.Module, stopUrl: string }>} event */
onmessage = async ({ data: { module, stopUrl, files, target, only, effort } }) => {
  run.stopUrl = stopUrl;
  try {
    await start({ module_or_path: module });
    const { html, json, read } = check([...files.keys()], [...files.values()], target, only, effort);
    postMessage({ report: { html, json, read } });
  } catch (error) {
    postMessage({ error: explain(error) });
  }
};
