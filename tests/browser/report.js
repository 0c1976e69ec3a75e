// Opens HTML reports for the tests of one file.

import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, before } from "node:test";
import { pathToFileURL } from "node:url";

import { bauml, launch } from "./support.js";

export const BICYCLES = ["examples/bicing.bauml", "--only", "query:blacklistedUserRents"];
export const CLAIM = "examples/workflows/claim.bauml";
export const SHIPPING = "tests/browser/models/shipping.bpmn";
export const STAFF = "tests/browser/models/staff.bauml";

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "bauml-report-"));
let browser;
let reports = 0;

before(async () => {
  browser = await launch();
});
after(async () => {
  await browser?.close();
  fs.rmSync(folder, { recursive: true });
});

/** Writes a file that lasts as long as the tests, and gives its path. */
export function scratch(name, content) {
  const file = path.join(folder, name);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, content);
  return file;
}

/** Opens the report of `bauml check`. When the test ends, the page must have raised no error and fetched nothing. */
export async function open(test, args, options = {}) {
  const file = path.join(folder, `${reports++}.html`);
  const json = JSON.parse(bauml(["check", ...args, "--format", "json", "--html", file], { codes: [0, 1, 2, 3] }));
  const [page, url, noise] = [await browser.newPage(options), pathToFileURL(file).href, []];
  page.on("pageerror", (error) => noise.push(error));
  page.on("console", (message) => noise.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || noise.push(request.url()));
  test.after(async () => {
    await page.close();
    assert.deepEqual(noise, []);
  });
  await page.goto(url);
  return { page, url, json, file };
}

export function check(page, id) {
  return page.locator(`.check:has(> summary > code:text-is(${JSON.stringify(id)}))`);
}

export function shown(part, selector) {
  return part.locator(selector).filter({ visible: true });
}

/** The title of the step that is on the stage. */
export function step(part) {
  return shown(part, ".scene h3").innerText();
}

export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** Whether the first box lies within the second, to a pixel. */
export function isInside(inner, outer) {
  return inner.x >= outer.x - 1 && inner.x + inner.width <= outer.x + outer.width + 1
    && inner.y >= outer.y - 1 && inner.y + inner.height <= outer.y + outer.height + 1;
}
