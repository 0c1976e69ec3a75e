// The report's side of the page: it runs one check at a time, and shows its progress and its result.

import { startCheck } from "./checker.js";
import { element, offer } from "./elements.js";
import { headline, marksOf } from "./summary.js";

/** The page does not see a file that is dragged straight onto the frame, unless the frame tells it. */
const RELAY_DRAGS = `<script>
  addEventListener("dragenter", (event) => event.dataTransfer.types.includes("Files") && parent.postMessage("dragenter", "*"));
</script>`;

const status = element("status", HTMLElement);
const stop = element("stop", HTMLButtonElement);
const frame = element("report", HTMLElement);
const saveHtml = element("save-html", HTMLAnchorElement);
const saveJson = element("save-json", HTMLAnchorElement);

/** @type {ReturnType<typeof startCheck> | undefined} */
let running;

/**
 * @param {"busy" | "error" | "fail" | "unknown" | "pass"} tone
 * @param {string} text
 */
function say(tone, text) {
  status.dataset.tone = tone;
  status.ariaBusy = String(tone === "busy");
  status.textContent = text;
}

/** @param {import("./checker.js").Report} [report] Without it, the last report is taken away. */
function show(report) {
  offer(saveHtml, report && new Blob([report.html], { type: "text/html" }));
  offer(saveJson, report && new Blob([report.json], { type: "application/json" }));
  frame.classList.remove("outdated");
  URL.revokeObjectURL(frame.querySelector("iframe")?.src ?? "");
  if (!report) return frame.replaceChildren();
  // A new frame adds nothing to the browser's history. Its sandbox keeps it from the page and the user's files.
  const src = URL.createObjectURL(new Blob([report.html, RELAY_DRAGS], { type: "text/html" }));
  const page = Object.assign(document.createElement("iframe"), { title: "Report", src });
  page.sandbox.add("allow-scripts", "allow-modals");
  frame.replaceChildren(page);
}

/** Ends the running check, and greys out the report, since the model or the options have changed. */
export function outdate() {
  running?.abandon();
  running = undefined;
  frame.classList.add("outdated");
  saveHtml.hidden = saveJson.hidden = stop.disabled = true;
  say("busy", "Not checked yet");
}

/**
 * Says why there is no report.
 * @param {string} reason
 */
export function refuse(reason) {
  outdate();
  show();
  say("error", `No verdict. ${reason}`);
}

/**
 * @param {import("./checker.js").Request} request
 * @param {(marks: import("./summary.js").Mark[]) => void} onMarks
 */
export async function check(request, onMarks) {
  outdate();
  say("busy", "Loading the checker…");
  let isStopped = false;
  const run = startCheck(request, ({ planned, settled, failed }) => {
    if (running !== run || isStopped) return;
    say("busy", `Checking…${planned > 0 ? ` ${settled} of ${planned} done` : ""}${failed > 0 ? `, ${failed} failed` : ""}`);
  });
  running = run;
  stop.disabled = false;
  stop.onclick = () => {
    isStopped = stop.disabled = true;
    say("busy", "Stopping…");
    run.stop();
  };
  try {
    const report = await run.result;
    if (running !== run) return;
    if (!report) return refuse("The check was stopped before it had a report.");
    const parsed = JSON.parse(report.json);
    const unread = [...request.files.keys()].filter((path) => !report.read.includes(path));
    const { tone, text } = headline(parsed, unread);
    stop.disabled = true;
    show(report);
    say(tone, isStopped ? `Stopped. ${text}` : text);
    onMarks(marksOf(parsed));
  } catch (error) {
    if (running === run) refuse(error instanceof Error ? error.message : String(error));
  }
}
