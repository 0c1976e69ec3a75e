// The diagrams of the HTML report, and the runs that are played on them.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { BICYCLES, CLAIM, SHIPPING, STAFF, check, isInside, open, press, scratch, shown } from "./report.js";
import { ROOT } from "./support.js";

const shipping = fs.readFileSync(path.join(ROOT, SHIPPING), "utf8");

/**
 * Runs in the page. Gives each text of a picture that lies on another text or on another node, or is cut off.
 * A run's picture is tried at each step.
 */
function collisions() {
  document.querySelectorAll(".file, .check.fail").forEach((details) => { details.open = true; });
  const found = new Set();
  // The box of a text has some room above and below its letters.
  const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
  const boxes = (picture, selector) => [...picture.querySelectorAll(selector)]
    .map((part) => ({ part, owner: part.closest(".node, .label"), box: part.getBoundingClientRect() }))
    .filter(({ box }) => box.width > 0);
  let count = 0;
  for (const picture of document.querySelectorAll(".canvas > svg")) {
    picture.style.maxWidth = "none";
    for (const button of [undefined, ...picture.closest(".stepper")?.querySelectorAll("button.step") ?? []]) {
      button?.click();
      const [texts, frame] = [boxes(picture, ":is(.node, .label) text"), picture.getBoundingClientRect()];
      const shapes = boxes(picture, ".node:not(:has(.frame, .open)) :is(.shape, .solid)");
      count += texts.length;
      for (const { part, owner, box } of texts) {
        const other = [...texts, ...shapes].find((one) => one.owner !== owner && overlap(box, one.box));
        const isCut = box.left < frame.left || box.right > frame.right || box.top < frame.top || box.bottom > frame.bottom;
        if (other || isCut) found.add(`${picture.ariaLabel}: "${part.textContent}" on "${other?.owner.textContent ?? "the edge"}"`);
      }
    }
  }
  return { found: [...found], count };
}

test("no labels overlap in the examples", async (t) => {
  // The diagrams do not depend on the verdicts, so little effort will do. Many files would leave some out.
  const examples = fs.readdirSync(path.join(ROOT, "examples"), { recursive: true })
    .filter((name) => /\.(bauml|bpel|bpmn|uml)$/.test(name)).map((name) => path.join("examples", name));
  const batches = [examples.slice(0, 15), examples.slice(15)].map((files) => [...files, "--only", "query:*", "--only", "completes:*", "--effort", "0.001"]);
  const unplaced = scratch("unplaced.bpmn", shipping.replace(/<di:BPMNDiagram>.*<\/di:BPMNDiagram>/s, ""));
  for (const args of [...batches, BICYCLES, [STAFF, SHIPPING, unplaced]]) {
    const { page } = await open(t, args);
    assert.equal(await page.getByText("leaves out the diagrams").count(), 0);
    const { found, count } = await page.evaluate(collisions);
    assert.ok(count > 50);
    assert.deepEqual(found, []);
  }
});

test("BPMN has its own symbols, and its labels are where the file puts them", async (t) => {
  const { page } = await open(t, [SHIPPING]);
  const figure = page.locator("figure").first();
  const named = (symbol) => figure.locator(`.node:has(> ${symbol})`).allTextContents();
  assert.deepEqual(await named(".start-event.message"), ["Order received"]);
  assert.deepEqual(await named(".catch-event.timer"), ["One week"]);
  assert.deepEqual(await named(".end-event.terminate"), ["Lapsed"]);
  assert.deepEqual(await named(".activity.user"), ["Write a quote"]);
  assert.deepEqual(await named(".data-object"), ["Offer"]);
  assert.deepEqual(await named(".data-store"), ["Ledger"]);
  assert.deepEqual(await named(".annotation"), ["Payable within thirty days"]);
  assert.equal(await figure.locator(".gateway.eventbased circle").count(), 2);
  assert.equal(await figure.locator(".start-event .solid").count(), 0);

  // Without their boxes, the first two would stand beneath their shapes.
  for (const [text, x, y] of [["Order received", 118, 157], ["Offer", 288, 65], ["no", 292, 267]]) {
    const box = await page.locator("figure").getByText(text, { exact: true }).evaluate((label) => {
      const { x, y, width, height } = label.getBBox();
      return { x: x + width / 2, y: y + height / 2 };
    });
    assert.ok(Math.hypot(box.x - x, box.y - y) < 2, `${text} is at ${box.x}, ${box.y}`);
  }
});

test("a deadlock in a collapsed subprocess is drawn, and the picture follows the tokens there", async (t) => {
  const withoutItsPlane = shipping.replace(/<di:BPMNDiagram>\s*<di:BPMNPlane bpmnElement="ship">.*<\/di:BPMNDiagram>/s, "");
  for (const model of [SHIPPING, scratch("hidden.bpmn", withoutItsPlane)]) {
    const { page, json } = await open(t, [model], { viewport: { width: 900, height: 600 } });
    const failure = check(page, "completes:Shop");
    for (const { name } of json.files[0].checks[0].trace) {
      await press(page, "ArrowRight");
      const [mark, canvas] = [await shown(failure, ".fired").boundingBox(), await failure.locator(".canvas").boundingBox()];
      assert.ok(isInside(mark, canvas), name);
    }
    const [inset, canvas] = [await failure.locator(".inset").boundingBox(), await failure.locator(".canvas").boundingBox()];
    for (const mark of [shown(failure, ".token"), failure.locator(".culprit.first")]) {
      assert.ok(isInside(await mark.boundingBox(), inset) && isInside(await mark.boundingBox(), canvas));
    }
    assert.match(await shown(failure, ".flaw").innerText(), /it can deadlock, with tokens waiting at Both/);
    assert.match(await failure.locator(".legend").innerText(), /a token.*has tokens inside.*step just taken.*failure/s);
    assert.match(await page.locator("figure", { hasText: "Inside Ship" }).textContent(), /Send by truck/);
  }
});

test("a run goes into the workflow that it calls", async (t) => {
  const text = `workflow Outer { action inner calls Inner  start -> inner -> stop }
    workflow Inner { decision d  join j  start -> d -> a -> j -> stop  d -> b -> j }`;
  const { page } = await open(t, [scratch("calls.bauml", text), "--only", "completes:Outer"]);
  await press(page, "End");
  assert.ok(isInside(await shown(page, ".token").boundingBox(), await page.locator(".inset").boundingBox()));
  assert.ok((await page.locator(".check use").last().boundingBox()).height > 100);
});

test("tokens that share a flow are counted", async (t) => {
  const { page, url } = await open(t, [CLAIM]);
  await page.goto(`${url}#safe:Claim@999`);
  assert.equal(await shown(check(page, "safe:Claim"), ".token").textContent(), "2");
});

test("a large diagram starts whole, and can be zoomed, dragged and fitted", async (t) => {
  const { page } = await open(t, [SHIPPING], { viewport: { width: 900, height: 600 } });
  const figure = page.locator("figure").first();
  const [canvas, picture] = [figure.locator(".canvas"), figure.locator("svg")];
  const isWhole = async () => isInside(await picture.boundingBox(), await canvas.boundingBox());
  const scale = () => picture.evaluate((svg) => Number(svg.getScreenCTM().a.toFixed(2)));
  assert.ok(await isWhole());
  await figure.getByRole("button", { name: "100%" }).click();
  assert.deepEqual([await scale(), await isWhole()], [1, false]);
  await press(page, "+");
  assert.equal(await scale(), 1.3);

  await canvas.hover();
  const [{ x, y, width, height }, before] = [await canvas.boundingBox(), (await picture.boundingBox()).x];
  await page.mouse.down();
  await page.mouse.move(x + width / 2 - 100, y + height / 2);
  await page.mouse.up();
  assert.ok(Math.abs((await picture.boundingBox()).x - before + 100) < 2);
  await figure.getByRole("button", { name: "Fit" }).click();
  assert.ok(await isWhole());
});

test("a link of a class with itself points at the object that has the role", async (t) => {
  const { page } = await open(t, [STAFF, "--only", "query:managed"]);
  const failure = check(page, "query:managed");
  assert.equal(await shown(failure, ".label").textContent(), "subordinates (Manages)");
  const subordinate = (await failure.getByText("With").locator("..").innerText()).match(/employee\d/)[0];
  const [head, box] = [await failure.locator(".edge polygon").boundingBox(), await failure.locator(".node", { hasText: subordinate }).boundingBox()];
  assert.ok(isInside(head, { x: box.x - 12, y: box.y - 12, width: box.width + 24, height: box.height + 24 }));
});

test("dead elements are marked and explained, and the proof is shown", async (t) => {
  const text = "class Live  class Dead { n : Integer  constraint low: n < 0  constraint high: n > 0 }";
  const { page } = await open(t, [scratch("dead.bauml", text)]);
  assert.deepEqual(await page.locator("figure .node.dead .title").allTextContents(), ["Dead"]);
  assert.equal(await page.locator("#Diagrams .legend").innerText(), "never happens");
  assert.match((await check(page, "live:Dead").locator("mark").allInnerTexts()).join(), /low.*high/);
});
