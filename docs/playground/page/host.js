// What the library calls in its worker while it checks.

/** Milliseconds between two reports of progress, and between two looks at whether to stop. */
const INTERVAL = 100;

/** The state of the worker's one run. */
export const run = { stopUrl: "", panic: "", progress: { planned: 0, settled: 0, failed: 0 } };

let lastLook = 0;
let isStopped = false;

/** @param {number} checks */
export function planned(checks) {
  run.progress.planned += checks;
}

/** @param {boolean} hasFailed */
export function settled(hasFailed) {
  run.progress.settled += 1;
  run.progress.failed += Number(hasFailed);
}

/** @param {string} message */
export function panicked(message) {
  run.panic = message;
}

/**
 * A busy worker gets no messages, and shared memory needs headers that a static host does not send. So the page
 * says "stop" by revoking the URL of an empty blob, which the worker reads synchronously.
 */
export function isStopWanted() {
  if (isStopped || performance.now() - lastLook < INTERVAL) return isStopped;
  postMessage({ progress: run.progress });
  try {
    const request = new XMLHttpRequest();
    request.open("GET", run.stopUrl, false);
    request.send();
  } catch {
    isStopped = true;
  }
  lastLook = performance.now();
  return isStopped;
}
