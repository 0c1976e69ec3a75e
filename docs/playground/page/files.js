// The user's files. They are kept as bytes, so that the library decodes them just as the command does.

/** @typedef {Map<string, Uint8Array<ArrayBuffer>>} Files By path. */

/** The library refuses a larger file, for which it needs just one byte more. */
export const MOST_BYTES = 64 << 20;

/** In a dropped folder, only these are read. The library decides which of them are models. */
const MODEL_NAME = /\.(bauml|use|ocl|lola|tpn|xml|pnmlx?|bpmn2?|bpel|xmi|uml)$/i;
const DECLARED_ENCODING = /^(<\?xml[^>]*?\sencoding\s*=\s*["'])([^"']*)/;

/**
 * The text for the editor, in the encoding that a byte order mark or XML declaration gives.
 * @param {Uint8Array} bytes
 */
export function decode(bytes) {
  const marked = { "255,254": "utf-16le", "254,255": "utf-16be", "239,187": "utf-8" }[bytes.subarray(0, 2).join()];
  const declared = DECLARED_ENCODING.exec(new TextDecoder().decode(bytes.subarray(0, 1024)))?.[2];
  try {
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    return new TextDecoder(marked ?? declared?.replace(/^utf-16.*/i, "utf-8")).decode(bytes);
  } catch {
    return new TextDecoder().decode(bytes);
  }
}

/**
 * The bytes of an edited text: UTF-8, and declared as such.
 * @param {string} text
 */
export function encode(text) {
  return new TextEncoder().encode(text.replace(DECLARED_ENCODING, "$1UTF-8"));
}

/**
 * @param {File} file
 * @param {string} path
 * @returns {Promise<Files>}
 */
async function readFile(file, path) {
  return new Map([[path, new Uint8Array(await file.slice(0, MOST_BYTES + 1).arrayBuffer())]]);
}

/** @param {Promise<Files>[]} parts */
async function together(parts) {
  return new Map((await Promise.all(parts)).flatMap((part) => [...part]));
}

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<Files>}
 */
async function readEntry(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject));
    return readFile(file, entry.fullPath.slice(1));
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const entries = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) break;
    entries.push(...batch);
  }
  const wanted = entries.filter(({ name, isFile }) => !name.startsWith(".") && (!isFile || MODEL_NAME.test(name)));
  return together(wanted.map(readEntry));
}

/** @param {FileList} list */
export function readChosen(list) {
  return together([...list].map((file) => readFile(file, file.name)));
}

/**
 * The dropped files, and the models under the dropped folders.
 * @param {DataTransfer} transfer
 */
export function readDropped(transfer) {
  const read = (/** @type {DataTransferItem} */ item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    if (entry?.isDirectory) return [readEntry(entry)];
    return file ? [readFile(file, file.name)] : [];
  };
  return together([...transfer.items].flatMap(read));
}

/**
 * Where a dropped file belongs among those that are open: at the path by which one of them imports it, or beside
 * the diagram that it constrains. `undefined` if it has nothing to do with them.
 * @param {string} name
 * @param {Files} open
 */
export function placeAmong(name, open) {
  for (const [path, bytes] of open) {
    if (/\.ocl$/i.test(name) && /\.(uml|xmi|use)$/i.test(path)) return resolve(path, name);
    if (!/\.(bauml|use|ocl)$/i.test(path)) continue;
    for (const [, imported] of decode(bytes).matchAll(/^\s*import\b[^"'\n]*["']([^"'\n]+)/gm)) {
      if (`/${imported}`.endsWith(`/${name}`)) return resolve(path, imported);
    }
  }
  return undefined;
}

/**
 * Files that are chosen one by one come without their folders. This moves each to where another imports it from.
 * @param {Files} files
 * @returns {Files}
 */
export function arranged(files) {
  if ([...files.keys()].some((path) => path.includes("/"))) return files;
  return new Map([...files].map(([name, bytes]) => [placeAmong(name, files) ?? name, bytes]));
}

/**
 * The path that `relative` means in the file `from`.
 * @param {string} from
 * @param {string} relative
 */
function resolve(from, relative) {
  const parts = relative.startsWith("/") ? [""] : from.split("/").slice(0, -1);
  for (const part of relative.split("/")) {
    if (part === ".." && parts.length > 0 && parts.at(-1) !== "..") parts.pop();
    else if (part !== "." && part !== "") parts.push(part);
  }
  return parts.join("/");
}
