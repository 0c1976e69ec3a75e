// The built playground in headless Chromium, against the command line. .ci/checks/playground.sh builds and runs it.

import assert from "node:assert/strict";
import path from "node:path";
import { after, test } from "node:test";

import { ROOT, launch } from "../support.js";
import { Visitor, commandReport, folderWith, serve } from "./driver.js";

const EXAMPLES = path.join(ROOT, "examples");
const [browser, { server, url }] = await Promise.all([launch(), serve()]);
after(() => Promise.all([browser.close(), server.close()]));

/** A choice whose two branches meet at a parallel join, in windows-1252 and with CRLF. */
const DEADLOCK = Buffer.from(
  `<?xml version="1.0" encoding="windows-1252"?>
<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="urn:test">
  <process id="claim">
    <startEvent id="start"/> <exclusiveGateway id="choice"/> <parallelGateway id="join"/> <endEvent id="end"/>
    <task id="check" name="Prüfen"/> <task id="pay" name="Zahlen"/>
    ${["start choice", "choice check", "choice pay", "check join", "pay join", "join end"]
      .map((flow) => flow.replace(/(\w+) (\w+)/, '<sequenceFlow id="$1-$2" sourceRef="$1" targetRef="$2"/>'))
      .join("\n")}
  </process>
</definitions>`.replaceAll("\n", "\r\n"),
  "latin1",
);
const LAMPS = {
  "main.bauml": 'import "parts/lamps.use"\nnever dark(l : Lamp): l.watts = 0\n',
  "parts/lamps.use": "model M  class Lamp attributes watts : Integer constraints inv: watts > 0 end",
};

test("the bicycle example gets the report of the command line, down to its witnesses and proofs", async (t) => {
  const visitor = await Visitor.arrive(t, browser, url);
  const expected = commandReport(EXAMPLES, "bicing.bauml");
  assert.deepEqual(await visitor.json(), expected);
  assert.equal(await visitor.verdict(), `1 failed, ${expected.summary.passed} passed`);
  assert.match(await visitor.report.innerText(), /query:blacklistedUserRents/);

  await visitor.page.getByLabel("Editor").uncheck();
  assert.ok((await visitor.page.locator("#report").boundingBox()).width > 0.99 * visitor.page.viewportSize().width);
});

test("a dropped BPMN file is read in its declared encoding, and checked with no network", async (t) => {
  const folder = await folderWith(t, { "Schaden prüfen.bpmn": DEADLOCK });
  const visitor = await Visitor.arrive(t, browser, url);
  await visitor.status.filter({ hasNotText: /^(Loading|Not checked)/ }).waitFor();
  await visitor.page.context().setOffline(true);
  await visitor.drop(folder, "Schaden prüfen.bpmn");
  const expected = commandReport(folder, "Schaden prüfen.bpmn");
  assert.ok(expected.summary.failed > 0);
  assert.deepEqual(await visitor.json(), expected);
  assert.match(await visitor.report.textContent(), /Prüfen/);
  assert.match(await visitor.editor.innerText(), /Prüfen/);
  assert.deepEqual(await visitor.save("Save file"), DEADLOCK);

  await visitor.editor.press("Control+End");
  await visitor.editor.press("Space");
  assert.deepEqual(await visitor.json(), expected);
});

test("the examples in other formats get the report of the command line", async (t) => {
  const visitor = await Visitor.arrive(t, browser, url);
  for (const example of ["damage-report-queries.bauml", "process-claim.uml", "workflows/claim.bauml"]) {
    await visitor.page.getByLabel("Examples").selectOption(example);
    assert.deepEqual(await visitor.json(), commandReport(EXAMPLES, example), example);
  }
});

test("a witness that random runs find is the one that the command line finds", async (t) => {
  const folder = await folderWith(t, {
    "tank.bauml": `class Tank { level : Integer }
      event Build() : Tank { post: result.level = 0 }
      event Fill(t : Tank, n : Integer) { pre: 0 < n and n <= 3  post: t.level = t.level@pre + n }
      possible full(t : Tank): t.level >= 60`,
  });
  const expected = commandReport(folder, "tank.bauml");
  assert.notDeepEqual(commandReport(folder, "tank.bauml", "--tune", "seed=1"), expected);
  const visitor = await Visitor.arrive(t, browser, url);
  await visitor.drop(folder, "tank.bauml");
  assert.deepEqual(await visitor.json(), expected);
});

test("an operation that recurses without end is given up before the browser's stack is full", async (t) => {
  const folder = await folderWith(t, {
    "ring.use": `model Ring
      class Node operations length() : Integer = 1 + self.next.length() end
      association Chain between Node [1] role previous  Node [1] role next end
      constraints context Node inv: self.length() > 0`,
  });
  // An unoptimised build has far larger stack frames than a published one, unless the browser optimises it.
  const own = await launch(process.env.CARGO_PROFILE_RELEASE_OPT_LEVEL === "0" ? ["--js-flags=--no-liftoff"] : []);
  const visitor = await Visitor.arrive(t, own, url);
  t.after(() => own.close());
  await visitor.drop(folder, "ring.use");
  await visitor.page.getByLabel("Effort").fill("0.01");
  const expected = commandReport(folder, "ring.use", "--effort", "0.01");
  assert.ok(expected.summary.unknown > 0);
  assert.deepEqual((await visitor.json()).summary, expected.summary);
});

test("a net with enough states to need the SAT solver gets the report of the command line", async (t) => {
  const each = (text, separator) => Array.from({ length: 10 }, (_, n) => text.replaceAll("#", n)).join(separator);
  const folder = await folderWith(t, {
    "mutex.lola": `PLACE start, end, free, ${each("waits#, works#, done#", ", ")}; MARKING start: 1;
      TRANSITION fork CONSUME start: 1; PRODUCE free: 1, ${each("waits#: 1", ", ")};
      ${each("TRANSITION enter# CONSUME waits#: 1, free: 1; PRODUCE works#: 1;", "\n")}
      ${each("TRANSITION leave# CONSUME works#: 1; PRODUCE done#: 1, free: 1;", "\n")}
      TRANSITION join CONSUME free: 1, ${each("done#: 1", ", ")}; PRODUCE end: 1;`,
  });
  assert.ok(commandReport(folder, "mutex.lola", "--stats").files[0].checks.some(({ effort }) => effort.sat > 0));
  const visitor = await Visitor.arrive(t, browser, url);
  await visitor.drop(folder, "mutex.lola");
  assert.deepEqual(await visitor.json(), commandReport(folder, "mutex.lola"));
});

test("the deepest expression that is accepted fits the browser's stack, and a deeper one is refused", async (t) => {
  const nested = (depth) => `class A { x : Integer }  never q(a : A): ${"(".repeat(depth)}a.x${" + 1)".repeat(depth)} = 3`;
  const folder = await folderWith(t, { "deep.bauml": nested(99), "deeper.bauml": nested(5000) });
  const visitor = await Visitor.arrive(t, browser, url);
  for (const [name, errors] of [["deep.bauml", 0], ["deeper.bauml", 1]]) {
    await visitor.drop(folder, name);
    const report = await visitor.json();
    assert.deepEqual(report, commandReport(folder, name));
    assert.equal(report.files[0].errors.length, errors);
  }
});

test("imports can be dropped later, together, or in their folder", async (t) => {
  const folder = await folderWith(t, { ...LAMPS, "notes.txt": "no model" });
  const visitor = await Visitor.arrive(t, browser, url);
  await visitor.drop(folder, "main.bauml");
  assert.equal(await visitor.verdict(), "The file could not be checked");
  await visitor.drop(folder, "parts/lamps.use");
  assert.deepEqual(await visitor.json(), commandReport(folder, "main.bauml"));

  await visitor.drop(folder, "main.bauml", "parts/lamps.use", "notes.txt");
  const { summary } = commandReport(folder, ".");
  assert.equal(await visitor.verdict(), `${summary.passed} passed. Not checked: notes.txt`);

  await visitor.drop(folder, ".");
  assert.deepEqual(await visitor.json(), commandReport(path.dirname(folder), path.basename(folder)));
});

test("an edit is checked and marked, and is lost neither to a reload nor to an example", async (t) => {
  const visitor = await Visitor.arrive(t, browser, url);
  await visitor.press("New");
  await visitor.editor.fill("/* 🚲 */ class Lamp { watts : Intger }");
  assert.equal(await visitor.verdict(), "The file could not be checked");
  assert.equal(await visitor.page.locator(".cm-lintRange-error").innerText(), "Intger");

  await visitor.page.reload();
  await visitor.verdict();
  visitor.page.once("dialog", (dialog) => dialog.dismiss());
  await visitor.page.getByLabel("Examples").selectOption("bank.bauml");
  assert.match(await visitor.editor.innerText(), /Intger/);
});

test("a link holds the bytes of the files and the options, and one that is cut short gives no verdict", async (t) => {
  const folder = await folderWith(t, { ...LAMPS, "<b>.bpmn": DEADLOCK });
  const sender = await Visitor.arrive(t, browser, url);
  await sender.drop(folder, "main.bauml", "parts/lamps.use", "<b>.bpmn");
  await sender.page.getByLabel("Only").fill("query:*, *dead*");
  const sent = await sender.json();
  assert.deepEqual(sent.summary, commandReport(folder, ".", "--only", "query:*", "--only", "*dead*").summary);
  await sender.press("Share");
  await sender.page.getByText("The link is copied.").waitFor();
  const link = await sender.page.evaluate(() => navigator.clipboard.readText());

  const receiver = await Visitor.arrive(t, browser, link);
  assert.deepEqual(await receiver.json(), sent);
  await receiver.press("<b>.bpmn");
  assert.deepEqual(await receiver.save("Save file"), DEADLOCK);

  const unlucky = await Visitor.arrive(t, browser, link.slice(0, -8));
  assert.match(await unlucky.verdict(), /^No verdict. The link is damaged/);
});

test("a stopped check keeps what it has decided, and the next one runs in full", async (t) => {
  const visitor = await Visitor.arrive(t, browser, url);
  await visitor.page.getByLabel("Examples").selectOption("payments.bauml");
  await visitor.status.filter({ hasText: /[1-9]\d* of \d+ done/ }).waitFor();
  await visitor.press("Stop");
  const { summary, files } = await visitor.json();
  assert.match(await visitor.verdict(), /^Stopped\. .*unknown/);
  assert.ok(summary.passed > 0);
  assert.ok(files[0].checks.some(({ reason }) => reason === "interrupted"));

  await visitor.page.getByLabel("Examples").selectOption("workflows/claim.bauml");
  assert.deepEqual(await visitor.json(), commandReport(EXAMPLES, "workflows/claim.bauml"));
});

test("a trap is an error, and takes the last report away", async (t) => {
  const visitor = await Visitor.arrive(t, browser, url);
  // Without random numbers for its hash tables, the library panics. They are withheld for a new file.
  const sabotage = `addEventListener("message", ({ data }) => {
    if (data.target === "model.bauml") crypto.getRandomValues = () => { throw new Error(); };
  });`;
  await visitor.page.route("**/worker.js", async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: sabotage + (await response.text()) });
  });
  await visitor.page.reload();
  await visitor.page.getByLabel("Examples").selectOption("workflows/claim.bauml");
  await visitor.json();
  await visitor.press("New");
  await visitor.editor.fill("class Lamp { watts : Integer }");
  assert.match(await visitor.verdict(), /^No verdict\. This is a bug in bauml.*panicked/s);
  assert.equal(await visitor.page.locator("#report iframe, #save-html:visible, #save-json:visible").count(), 0);
});
