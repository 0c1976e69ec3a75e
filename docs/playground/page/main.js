// The playground: the open files, the ways to bring others in, and when to check them.

/* global EXAMPLES */

import { Editor } from "./editor.js";
import { element, notify, offer } from "./elements.js";
import { arranged, encode, placeAmong, readChosen, readDropped } from "./files.js";
import { pack, unpack } from "./link.js";
import * as results from "./results.js";

/** @typedef {import("./files.js").Files} Files */

const FIRST_EXAMPLE = "bicing.bauml";
/** The target that stands for all the open files, as for `bauml check .` */
const ALL = ".";
const LINK_PREFIX = "#model=";
const STORAGE_KEY = "bauml-playground";
/** Milliseconds from the last key to the check. */
const PAUSE = 600;
/** Of files with more bytes, neither a link nor the tab's storage is made. */
const MOST_PACKED_BYTES = 8 << 20;
/** Chromium opens no longer link. */
const LONGEST_LINK = 2_000_000;
/** Chat and mail programs may cut a longer one. */
const LONG_LINK = 8_000;

const examples = element("examples", HTMLSelectElement);
const target = element("target", HTMLSelectElement);
const only = element("only", HTMLInputElement);
const effort = element("effort", HTMLInputElement);
const chooser = element("chooser", HTMLInputElement);
const saveFile = element("save-file", HTMLAnchorElement);

/** @type {Files} */
let files = new Map();
let shownPath = "";
/** The paths of the files whose text the user may have nowhere else. */
let edited = new Set();
/** @type {import("./summary.js").Mark[]} */
let marks = [];
let timer = 0;

const editor = new Editor(element("editor", HTMLElement), (bytes) => {
  files.set(shownPath, bytes);
  edited.add(shownPath);
  offer(saveFile, new Blob([bytes]));
  changed(PAUSE);
});

function work() {
  return { files: new Map(files), target: target.value, only: only.value, effort: effort.valueAsNumber };
}

function isTooLargeToPack() {
  return [...files.values()].reduce((sum, bytes) => sum + bytes.length, 0) > MOST_PACKED_BYTES;
}

function check() {
  clearTimeout(timer);
  showMarks([]);
  if (!(effort.valueAsNumber > 0)) return results.refuse("The effort must be a number above 0.");
  const globs = only.value.split(",").map((glob) => glob.trim()).filter(Boolean);
  void results.check({ ...work(), only: globs }, showMarks);
}

/** Keeps the work through a reload, in this tab only. */
async function remember() {
  try {
    if (isTooLargeToPack()) throw new Error("too large");
    const packed = await pack({ ...work(), effort: effort.valueAsNumber > 0 ? effort.valueAsNumber : 1 });
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ packed, edited: [...edited] }));
    onbeforeunload = null;
  } catch {
    // The storage is full or switched off, so a reload would lose the edits.
    onbeforeunload = (event) => void (edited.size > 0 && event.preventDefault());
  }
}

/** @param {number} delay */
function changed(delay) {
  notify("");
  // The address no longer stands for what is shown.
  history.replaceState(null, "", location.pathname + location.search);
  results.outdate();
  clearTimeout(timer);
  timer = window.setTimeout(() => {
    check();
    void remember();
  }, delay);
}

/** @param {typeof marks} found */
function showMarks(found) {
  marks = found;
  editor.mark(marks.filter((mark) => mark.file === shownPath));
}

/** @param {string} path */
function showFile(path) {
  const bytes = files.get(path) ?? new Uint8Array();
  shownPath = path;
  editor.show(bytes);
  showMarks(marks);
  offer(saveFile, new Blob([bytes]));
  saveFile.download = path.replace(/.*\//, "");
  element("tabs", HTMLElement).replaceChildren(...[...files.keys()].map(tab));
}

/** @param {string} path */
function tab(path) {
  const button = (/** @type {Partial<HTMLButtonElement>} */ parts) => Object.assign(document.createElement("button"), parts);
  const item = document.createElement("li");
  item.append(button({ textContent: path, ariaCurrent: String(path === shownPath), onclick: () => showFile(path) }));
  if (files.size > 1) item.append(button({ textContent: "×", ariaLabel: `Close ${path}`, onclick: () => close(path) }));
  return item;
}

/**
 * Shows the files that are now open, and checks them.
 * @param {string} wanted The target, if there is still such a file.
 * @param {string} [shown]
 */
function refresh(wanted, shown = wanted) {
  const paths = [...files.keys()];
  const all = paths.length > 1 ? [new Option("all files", ALL)] : [];
  target.replaceChildren(...all, ...paths.map((path) => new Option(path, path, false, path === wanted)));
  target.hidden = paths.length < 2;
  marks = [];
  showFile(files.has(shown) ? shown : paths[0]);
  changed(0);
}

/** @param {Iterable<string>} paths */
function mayDiscard(paths) {
  const lost = [...paths].filter((path) => edited.has(path));
  if (lost.length > 0 && !confirm(`Discard your changes to ${lost.join(", ")}?`)) return false;
  lost.forEach((path) => edited.delete(path));
  return true;
}

/** @param {string} path */
function close(path) {
  if (!mayDiscard([path])) return;
  files.delete(path);
  refresh(target.value, shownPath);
}

/** @param {{ files: Files } & Partial<import("./link.js").Work>} next */
function open(next) {
  if (!mayDiscard(files.keys())) return false;
  files = next.files;
  only.value = next.only ?? "";
  effort.valueAsNumber = next.effort ?? 1;
  refresh(next.target ?? ALL);
  return true;
}

/** @param {string} path */
function openExample(path) {
  open({ files: new Map(EXAMPLES[path].map(([name, text]) => [name, encode(text)])), target: path });
}

/**
 * Opens files in place of those that are open, unless they are parts of those.
 * @param {Promise<Files>} reading
 * @param {boolean} isAdded Whether they are to join the open files in any case.
 */
async function receive(reading, isAdded) {
  const received = await reading.catch((error) => notify(`The files could not be read: ${error.message}`));
  if (!received) return;
  if (received.size === 0) return notify("There is no model in what you dropped.");
  const placeOf = (/** @type {string} */ name) => placeAmong(name, files) ?? (files.has(name) ? name : undefined);
  const places = [...received.keys()].map(placeOf);
  if (!isAdded && places.includes(undefined)) return void open({ files: arranged(received) });
  const placed = new Map([...received].map(([name, bytes], at) => [places[at] ?? name, bytes]));
  if (!mayDiscard(placed.keys())) return;
  files = new Map([...files, ...placed]);
  // Only a `.bauml` model says what it consists of. Beside any other, a new file would go unchecked.
  const isWhole = target.value.endsWith(".bauml") && !places.includes(undefined);
  refresh(isWhole ? target.value : ALL, shownPath);
}

async function share() {
  if (!(effort.valueAsNumber > 0)) return notify("The effort must be a number above 0.");
  const fragment = isTooLargeToPack() ? undefined : LINK_PREFIX + (await pack(work()));
  if (!fragment || fragment.length > LONGEST_LINK) return notify("These files are too large for a link.");
  history.replaceState(null, "", fragment);
  const isCopied = await navigator.clipboard?.writeText(location.href).then(() => true, () => false);
  const length = fragment.length > LONG_LINK ? ` It has ${location.href.length} characters, which some programs cut short.` : "";
  notify(`${isCopied ? "The link is copied." : "Copy the link from the address bar."} It holds the whole model.${length}`);
}

async function openLink() {
  const { hash } = location;
  if (!hash.startsWith(LINK_PREFIX)) return;
  // After a reload, the link that was shared stands for the work that is open.
  if (!isTooLargeToPack() && hash === LINK_PREFIX + (await pack(work()))) return;
  const linked = await unpack(hash.slice(LINK_PREFIX.length)).catch(() => undefined);
  if (linked) {
    if (open(linked)) history.replaceState(null, "", hash);
    return;
  }
  // A report on any other model could be taken for that of the link.
  clearTimeout(timer);
  results.refuse("The link is damaged or cut short, so its model cannot be opened.");
}

async function restore() {
  const stored = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "");
  open(await unpack(stored.packed));
  edited = new Set(stored.edited);
}

async function start() {
  const { hash } = location;
  await restore().catch(() => openExample(FIRST_EXAMPLE));
  if (!hash) return;
  history.replaceState(null, "", hash);
  await openLink();
}

examples.append(...Object.keys(EXAMPLES).map((path) => new Option(path)));
examples.onchange = () => {
  openExample(examples.value);
  examples.selectedIndex = 0;
};
for (const [id, isAdded] of Object.entries({ open: false, add: true })) {
  element(id, HTMLButtonElement).onclick = () => {
    chooser.value = "";
    chooser.onchange = () => chooser.files?.length && receive(readChosen(chooser.files), isAdded);
    chooser.click();
  };
}
element("new", HTMLButtonElement).onclick = () => open({ files: new Map([["model.bauml", encode("")]]) });
element("share", HTMLButtonElement).onclick = share;
element("check", HTMLButtonElement).onclick = check;
target.onchange = () => changed(0);
only.oninput = effort.oninput = () => changed(PAUSE);
onhashchange = openLink;
addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && check());

// The veil covers the editor and the report's frame, each of which would take the drop for itself.
const veil = element("veil", HTMLElement);
const hasFiles = (/** @type {DragEvent} */ event) => event.dataTransfer?.types.includes("Files");
addEventListener("dragenter", (event) => hasFiles(event) && (veil.hidden = false));
addEventListener("message", (event) => event.data === "dragenter" && (veil.hidden = false));
addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
veil.ondragleave = veil.onclick = () => (veil.hidden = true);
addEventListener(
  "drop",
  (event) => {
    if (!event.dataTransfer || !hasFiles(event)) return;
    event.preventDefault();
    event.stopPropagation();
    veil.hidden = true;
    void receive(readDropped(event.dataTransfer), false);
  },
  { capture: true },
);

void start();
