// The HTML report on paper. Poppler's `pdftotext` reads the PDF.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { BICYCLES, CLAIM, SHIPPING, open, press } from "./report.js";

/** The text within the margins, with no white space, since a line may break anywhere. */
async function printed(page) {
  const area = ["-x", "30", "-y", "30", "-W", "535", "-H", "782"];
  const input = await page.pdf({ format: "A4" });
  return squeezed(execFileSync("pdftotext", ["-raw", ...area, "-", "-"], { input, encoding: "utf8" }));
}

function squeezed(text) {
  return text.normalize("NFKC").replace(/[\s`]/g, "");
}

const only = ["query:blacklistedUserRents", "query:*Finishes", "query:oneLetter*", "completes:*", "proper:*", "safe:*"];
const FILES = [BICYCLES[0], CLAIM, SHIPPING, ...only.flatMap((id) => ["--only", id])];

for (const javaScriptEnabled of [true, false]) {
  test(`a PDF holds every step of every failure, ${javaScriptEnabled ? "with" : "without"} scripts`, async (t) => {
    const { page, json } = await open(t, FILES, { javaScriptEnabled, colorScheme: "dark" });
    if (javaScriptEnabled) await page.getByRole("searchbox").fill("deadlock");
    const text = await printed(page);
    const failures = json.files.flatMap((file) => file.checks).filter(({ status }) => status === "fail");
    assert.equal(failures.length, 7);
    for (const { id, trace, witness } of failures) {
      const names = trace?.map(({ name }) => name) ?? witness.events.map(({ event }) => event);
      assert.ok(names.length > 1);
      // Its part of the text runs from its own line to that of the next failure.
      const part = text.split(/fail(?=[a-z]+:)/).find((part) => part.startsWith(squeezed(id)));
      let position = 0;
      for (const words of [...names.map((name, index) => `${index + 1}. ${name}`), "What went wrong"]) {
        position = part.indexOf(squeezed(words), position);
        assert.ok(position >= 0, `${id} lacks "${words}"`);
      }
    }
  });
}

test("diagrams are printed whole however they are zoomed, and the page stays as it was", async (t) => {
  const { page } = await open(t, [SHIPPING, CLAIM]);
  for (const button of await page.getByRole("button", { name: "100%" }).all()) await button.click();
  await press(page, "+", "+");
  const opened = () => page.locator("details[open]").count();
  const before = await opened();
  const text = await printed(page);
  // The note and the last event are at the far right of a wide diagram, which the failure and the gallery both show.
  for (const words of ["Order received", "Payable within thirty days", "Done", "Send by truck"]) {
    assert.ok(text.split(squeezed(words)).length > 2, words);
  }
  assert.equal(await opened(), before);
});
