// Files and options as one string, for the fragment of a link. Browsers do not send a fragment to any server.
//
// The string is JSON, compressed with gzip, whose checksum shows up a link that was cut short, and written in
// base64url. In the JSON, each byte of a file is one character.

import { MOST_BYTES } from "./files.js";

/** @typedef {{ files: import("./files.js").Files, target: string, only: string, effort: number }} Work */

const VERSION = 1;

/** @param {Uint8Array} bytes */
function toCharacters(bytes) {
  return Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
}

/** @param {string} characters */
function toBytes(characters) {
  return Uint8Array.from(characters, (character) => character.charCodeAt(0));
}

/** @param {Work} work */
export async function pack({ files, ...options }) {
  const contents = [...files].map(([path, bytes]) => [path, toCharacters(bytes)]);
  const json = new Blob([JSON.stringify({ version: VERSION, files: contents, ...options })]);
  const packed = await new Response(json.stream().pipeThrough(new CompressionStream("gzip"))).arrayBuffer();
  return btoa(toCharacters(new Uint8Array(packed))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/**
 * Throws for anything that `pack` did not make.
 * @param {string} text
 * @returns {Promise<Work>}
 */
export async function unpack(text) {
  let size = 0;
  const limit = new TransformStream({
    transform(chunk, next) {
      size += chunk.length;
      if (size > MOST_BYTES) throw new Error("too large");
      next.enqueue(chunk);
    },
  });
  const packed = new Blob([toBytes(atob(text.replaceAll("-", "+").replaceAll("_", "/")))]);
  const json = packed.stream().pipeThrough(new DecompressionStream("gzip")).pipeThrough(limit);
  const { version, files, target, only, effort } = await new Response(json).json();
  if (version !== VERSION || files.length === 0 || !(effort > 0)) throw new Error("not a model");
  const entries = files.map((/** @type {unknown[]} */ [path, content]) => [String(path), toBytes(String(content))]);
  return { files: new Map(entries), target: String(target), only: String(only), effort: Number(effort) };
}
