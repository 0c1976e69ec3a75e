// Serves the built playground, and uses it as a visitor does.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs/promises";
import http from "node:http";
import os from "node:os";
import path from "node:path";

import { ROOT, bauml } from "../support.js";

/** As on GitHub Pages, the site is not at the root of its host. */
const FOLDER = "/bauml/";
const LONGEST_CHECK = 180_000;
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".wasm": "application/wasm" };

/** @typedef {Record<string, string | Buffer>} Contents By path. */

export async function serve() {
  const server = http.createServer(async (request, response) => {
    const name = request.url?.slice(FOLDER.length) || "index.html";
    const content = await fs.readFile(path.join(ROOT, "target/playground", path.basename(name))).catch(() => null);
    response.writeHead(content ? 200 : 404, { "content-type": TYPES[path.extname(name)] ?? "text/plain" }).end(content);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, url: `http://127.0.0.1:${server.address().port}${FOLDER}` };
}

/**
 * A folder with these files, which is removed after the test.
 * @param {import("node:test").TestContext} test
 * @param {Contents} contents
 */
export async function folderWith(test, contents) {
  const folder = await fs.mkdtemp(path.join(os.tmpdir(), "playground-"));
  test.after(() => fs.rm(folder, { recursive: true }));
  for (const [name, content] of Object.entries(contents)) {
    await fs.mkdir(path.dirname(path.join(folder, name)), { recursive: true });
    await fs.writeFile(path.join(folder, name), content);
  }
  return folder;
}

/**
 * The JSON report of the command line.
 * @param {string} cwd
 * @param {string[]} args
 */
export function commandReport(cwd, ...args) {
  return JSON.parse(bauml(["check", ...args, "--format", "json"], { cwd, codes: [0, 1, 2, 3] }));
}

export class Visitor {
  /** @param {import("playwright-core").Page} page */
  constructor(page) {
    this.page = page;
    this.status = page.locator("#status");
    this.editor = page.getByRole("textbox", { name: "The model's text" });
    this.report = page.frameLocator("#report iframe").locator("body");
  }

  /**
   * Opens the page in a new profile. In the end, it must have raised no error, and asked only for its own files.
   * @param {import("node:test").TestContext} test
   * @param {import("playwright-core").Browser} browser
   * @param {string} url
   */
  static async arrive(test, browser, url) {
    const context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"] });
    const own = ["", "main.js", "page.css", "worker.js", "bauml.wasm"].map((name) => `GET ${new URL(name || ".", url)}`);
    const noise = [];
    context.on("weberror", (error) => noise.push(error.error()));
    context.on("request", (request) => {
      const asked = `${request.method()} ${request.url()}`;
      if (!own.includes(asked) && !asked.startsWith("GET blob:")) noise.push(asked);
    });
    test.after(async () => {
      await context.close();
      assert.deepEqual(noise, []);
    });
    const visitor = new Visitor(await context.newPage());
    await visitor.page.goto(url);
    await visitor.page.locator("#tabs button").first().waitFor();
    return visitor;
  }

  /** @param {string} name */
  press(name) {
    return this.page.getByRole("button", { name, exact: true }).click();
  }

  /**
   * Drags files or folders from the disk, and drops them on the report's half of the page.
   * @param {string} folder
   * @param {string[]} names
   */
  async drop(folder, ...names) {
    const session = await this.page.context().newCDPSession(this.page);
    const data = { items: [], files: names.map((name) => path.join(folder, name)), dragOperationsMask: 1 };
    const drag = (type) => session.send("Input.dispatchDragEvent", { type, x: 900, y: 500, data });
    const tab = await this.page.locator("#tabs li").first().elementHandle();
    await drag("dragEnter");
    await drag("dragOver");
    await this.page.locator("#veil").waitFor();
    // The browser aims the drag at the frame below until it has painted the veil.
    await this.page.screenshot();
    await drag("dragEnter");
    await drag("dragOver");
    await drag("drop");
    await this.page.waitForFunction((old) => !old.isConnected, tab);
  }

  /** Waits for the check to end, and gives what the page says of it. */
  async verdict() {
    await this.page.locator("#status:not([data-tone=busy])").waitFor({ timeout: LONGEST_CHECK });
    await (await (await this.page.$("#report iframe"))?.contentFrame())?.waitForURL(/^blob:/);
    return this.status.textContent();
  }

  /** @param {string} name The link's text. */
  async save(name) {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.page.getByRole("link", { name }).click()]);
    return fs.readFile(await download.path());
  }

  async json() {
    await this.verdict();
    assert.ok(await this.page.locator("#save-json").isVisible(), await this.status.textContent());
    return JSON.parse((await this.save("Save JSON")).toString());
  }
}
