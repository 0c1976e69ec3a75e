// Finding one's way in the HTML report: the keyboard, links, Back, the filter, and small or dark screens.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { BICYCLES, CLAIM, SHIPPING, STAFF, check, open, press, scratch, shown, step } from "./report.js";

const SOUND = "workflow Sound { start -> pay -> stop }";

function folderOf(name, files) {
  return path.dirname(Object.entries(files).map(([file, text]) => scratch(`${name}/${file}`, text))[0]);
}

function mixedFolder() {
  return folderOf("mixed", {
    "sound.bauml": SOUND,
    "torn.bauml": "class {",
    "é #1.bauml": "workflow Twice { fork f merge m start -> f -> a -> m -> c -> stop f -> b -> m }",
  });
}

test("the keys step through a witness as soon as the page is open", async (t) => {
  const { page } = await open(t, BICYCLES);
  assert.equal(await shown(page, "td").filter({ hasText: "bicycle1" }).count(), 0);
  await press(page, "ArrowRight");
  assert.match(await shown(page, "tr.added").first().innerText(), /Available/);
  await press(page, "ArrowRight");
  assert.match(await step(page), /^2\. PickUpBicycle\(b = bicycle1, u = user1/);
  assert.equal(await shown(page, "td.new").first().innerText(), "InUse");
  assert.match(await shown(page, ".node.changed").textContent(), /InUse/);
  assert.match(await shown(page, ".node.added").textContent(), /BicycleRental/);
  assert.match(await shown(page, ".flaw").innerText(), /What went wrong: .*Blacklisted/);
  await press(page, "ArrowLeft");
  assert.match(await step(page), /RegisterNewBicycle/);
  assert.equal(await shown(page, ".flaw").count(), 0);
  await page.getByRole("button", { name: "Back" }).click();
  assert.match(await step(page), /At the start/);
});

test("the keys go on working wherever one clicks, and go from finding to finding", async (t) => {
  const { page } = await open(t, [CLAIM]);
  const [first, second] = [check(page, "completes:Claim"), check(page, "proper:Claim")];
  for (const [before, place] of [first.locator("pre"), first.locator(".canvas"), page.locator("h1")].entries()) {
    await place.click();
    await press(page, "ArrowRight");
    assert.match(await step(first), new RegExp(`^${before + 1}\\. `));
  }
  await press(page, "n", "n", "End");
  assert.ok(await second.locator(".flaw").isVisible());
  assert.match(await step(first), /^3\. /);
  await press(page, "Home");
  assert.equal(await step(second), "At the start");
  await press(page, "Enter");
  assert.equal(await shown(second, ".stage").count(), 0);
  await press(page, "p", "/", "ArrowRight", "n");
  assert.equal(await page.getByRole("searchbox").inputValue(), "n");
  await press(page, "Escape");
  assert.match(await step(first), /^3\. /);
});

test("a folder's header counts files as files, and says which could not be read", async (t) => {
  const { page, json } = await open(t, [mixedFolder()]);
  assert.ok(json.summary.failed > 1);
  assert.deepEqual(await page.locator("header .files > *").allInnerTexts(), ["3 files", "1 not checked", "1 failed", "1 passed"]);
  assert.match(await page.locator("header .checks").innerText(), new RegExp(`checks: ${json.summary.failed} failed`));

  const unread = await open(t, [folderOf("unread", { "sound.bauml": SOUND, "torn.bauml": "class {" })]);
  assert.deepEqual(await unread.page.locator("header .badge.fail").allInnerTexts(), ["1 not checked"]);
});

test("a link leads to a check and its step, and Back returns to the contents", async (t) => {
  const { page, url } = await open(t, [mixedFolder()]);
  const failure = check(page, "safe:Twice");
  await page.locator("#contents").getByRole("link", { name: "safe:Twice" }).click();
  await press(page, "ArrowRight", "ArrowRight");
  const [address, title] = [page.url(), await step(failure)];
  assert.match(title, /^2\. /);

  await page.goBack();
  assert.deepEqual([page.url(), await shown(failure, ".stage").count(), await page.evaluate(() => scrollY)], [url, 0, 0]);
  await page.locator("summary", { hasText: "sound.bauml" }).click();
  await page.goBack();
  assert.deepEqual([page.url(), await page.locator(".file.pass[open]").count()], [url, 0]);

  await page.goto("about:blank");
  await page.goto(address);
  assert.equal(await step(failure), title);
});

test("the filter finds checks by their words and their status", async (t) => {
  const { page } = await open(t, [mixedFolder()]);
  const ids = () => shown(page, ".check > summary > code").allInnerTexts();
  const atFirst = await ids();
  await page.getByRole("searchbox").fill("SAFE:");
  assert.deepEqual(await ids(), ["safe:Twice", "safe:Sound"]);
  await page.getByRole("combobox").selectOption("pass");
  assert.deepEqual(await ids(), ["safe:Sound"]);
  assert.equal(await shown(page, "#contents a").count(), 1);
  assert.match(await page.locator("output").innerText(), /^1 of \d+ checks$/);
  await page.getByRole("searchbox").press("Escape");
  assert.deepEqual([await ids(), await shown(page, ".file").count()], [atFirst, 3]);
});

test("it works in a frame that has no history and no storage", async (t) => {
  const { page, file } = await open(t, [CLAIM]);
  await page.goto("about:blank");
  await page.setContent('<iframe sandbox="allow-scripts" width="1000" height="600"></iframe>');
  await page.locator("iframe").evaluate((frame, html) => { frame.srcdoc = html; }, fs.readFileSync(file, "utf8"));
  const frame = page.frameLocator("iframe");
  await frame.locator("#contents").getByRole("link", { name: "safe:Claim" }).click();
  await press(page, "ArrowRight");
  assert.match(await step(check(frame, "safe:Claim")), /^1\. /);
});

test("at 400 pixels nothing makes the page scroll sideways", async (t) => {
  const long = scratch(`${"long".repeat(30)}.bauml`, `workflow ${"Long".repeat(30)} { start -> ${"a".repeat(120)} -> stop }`);
  for (const args of [BICYCLES, [SHIPPING, STAFF, CLAIM, long]]) {
    const { page } = await open(t, args, { viewport: { width: 400, height: 800 } });
    await press(page, "ArrowRight", "ArrowRight");
    await page.evaluate(() => document.querySelectorAll("details").forEach((details) => { details.open = true; }));
    await page.locator(".check:not(.built)").first().waitFor({ state: "detached" });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 400);
  }
});

test("the theme follows the system, diagrams too, and a button switches it", async (t) => {
  const { page } = await open(t, [SHIPPING], { colorScheme: "dark" });
  const isLight = async (selector, property) => {
    const colour = await page.locator(selector).first().evaluate((one, name) => getComputedStyle(one)[name], property);
    return colour.match(/\d+/g).slice(0, 3).every((channel) => channel > 160);
  };
  const colours = () => Promise.all([isLight("body", "backgroundColor"), isLight("figure .shape", "fill"), isLight("figure text", "fill")]);
  assert.deepEqual(await colours(), [false, false, true]);
  await page.getByRole("button", { name: "theme" }).click();
  assert.deepEqual(await colours(), [true, true, false]);
});

test("a workflow check that passes says what that means, and marks its action", async (t) => {
  const { page, url } = await open(t, [SHIPPING]);
  await page.goto(`${url}#runs:Shop.Send by truck`);
  const pass = check(page, "runs:Shop.Send by truck");
  await pass.locator(".subject").waitFor();
  assert.match(await pass.innerText(), /What this means: At least one run.*How it was shown/s);
  assert.match(await pass.locator("svg").textContent(), /Inside Ship/);
});

test("every witness opens, even if checks share it", async (t) => {
  const { page, json } = await open(t, [BICYCLES[0], "--only", "live:*"]);
  await page.evaluate(() => document.querySelectorAll("details").forEach((details) => { details.open = true; }));
  await page.locator(".check:not(.built)").first().waitFor({ state: "detached" });
  assert.equal(await shown(page, ".stepper").count(), json.summary.passed);
  assert.ok(await page.locator("[data-same-as]").count() > 0);
});

test("names stay text", async (t) => {
  const { page } = await open(t, ["tests/outside/odd-names.bauml"]);
  await page.locator("#contents").getByRole("link", { name: "query:<i>moved</i>" }).click();
  await press(page, "End");
  const failure = check(page, "query:<i>moved</i>");
  assert.equal(await shown(failure, "td.new").innerText(), "注文 & <b>");
  assert.equal(await shown(failure, "th").first().innerText(), "<script>window.broken = 2</script>");
  assert.equal(await page.evaluate(() => window.broken), undefined);
  assert.deepEqual([await page.locator("script").count(), await page.locator("img, i").count()], [1, 0]);
});
