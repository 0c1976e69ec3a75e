// Runs the library in a worker, so that the page stays responsive and a check can be stopped.

/**
 * @typedef {{ files: import("./files.js").Files, target: string, only: string[], effort: number }} Request
 * @typedef {{ planned: number, settled: number, failed: number }} Progress
 * @typedef {{ html: string, json: string, read: string[] }} Report
 */

/** How many milliseconds a stopped check has to write its report. */
const GRACE = 5000;

/** @param {string} name */
async function download(name) {
  const response = await fetch(name);
  if (!response.ok) throw new Error(`${name}: status ${response.status}`);
  return response;
}

async function loadLibrary() {
  try {
    const [bytes, script] = await Promise.all([
      download("bauml.wasm").then((response) => response.arrayBuffer()),
      download("worker.js").then((response) => response.text()),
    ]);
    // A worker made from a blob needs no network, and is bound by the page's content security policy.
    const workerUrl = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
    return { module: await WebAssembly.compile(bytes), workerUrl };
  } catch (cause) {
    library = undefined;
    const advice = location.protocol === "file:" ? "Open this page through a web server" : "Press Check to try again";
    throw new Error(`The checker could not be loaded (${cause}). ${advice}.`, { cause });
  }
}

/** @type {ReturnType<typeof loadLibrary> | undefined} */
let library;

/**
 * Starts a check. Its `result` is the report, or `undefined` if it was ended without one.
 * @param {Request} request
 * @param {(progress: Progress) => void} onProgress
 */
export function startCheck(request, onProgress) {
  const stopUrl = URL.createObjectURL(new Blob());
  const ending = new AbortController();
  /** @type {Worker | undefined} */
  let worker;

  /** @type {Promise<Report | undefined>} */
  const result = new Promise((resolve, reject) => {
    ending.signal.onabort = () => resolve(undefined);
    library ??= loadLibrary();
    library
      .then(({ module, workerUrl }) => {
        if (ending.signal.aborted) return;
        worker = new Worker(workerUrl);
        worker.onerror = (event) => reject(new Error(`The checker could not be run: ${event.message}`));
        worker.onmessage = ({ data }) => {
          if (data.progress) onProgress(data.progress);
          else if (data.report) resolve(data.report);
          else reject(new Error(data.error));
        };
        onProgress({ planned: 0, settled: 0, failed: 0 });
        worker.postMessage({ ...request, module, stopUrl });
      })
      .catch(reject);
  });

  return {
    result: result.finally(() => {
      worker?.terminate();
      URL.revokeObjectURL(stopUrl);
    }),
    /** Ends it at once, with no report. */
    abandon: () => ending.abort(),
    /** As Ctrl-C does to the command: the checks that are still open become unknown. */
    stop() {
      URL.revokeObjectURL(stopUrl);
      setTimeout(() => ending.abort(), worker ? GRACE : 0);
    },
  };
}
