// What bauml treats as exact in FEEL, against the interpreter `feelin`.
//
// Each case is a process in which scripts set the variables, and a gateway then asks whether an expression is true, is
// false, or is neither. Exactly one of its three tasks may run, and `feelin` says which.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";

import { evaluate } from "feelin";

import { bauml } from "./support.js";

const CASES = 800;
const OUTCOMES = ["true", "false", "null"];

let seed = 1;
const below = (count) => (seed = (seed * 48271) % 2147483647) % count;
const pick = (list) => list[below(list.length)];
const either = (...ways) => pick(ways)();

// Halves and quarters are exact in the floating point that feelin computes with.
const NUMBERS = [-2, 0, 0.5, 1, 2, 3];
const TEXTS = ["", "yes", "no", 'a "b"'];
const literal = () => pick(NUMBERS);
const order = () => pick(["<", "<=", ">", ">="]);
const equality = () => pick(["=", "!="]);

function number(depth) {
  if (depth === 0) return either(literal, () => pick(["x", "y", "order.total", "net sum"]));
  const inner = () => number(below(depth));
  return either(
    () => `(${inner()} ${pick(["+", "-"])} ${inner()} - ${inner()})`,
    () => `${literal()} * ${inner()}`,
    () => `${inner()} / ${pick([2, 4])}`,
    () => `-(${inner()})`,
    () => `abs(${inner()})`,
    () => `(if ${truth(depth - 1)} then ${inner()} else ${inner()})`,
  );
}

const text = () => either(() => JSON.stringify(pick(TEXTS)), () => pick(["s", "t"]));
const range = () => `${pick(["[", "(", "]"])}${pick([-2, 0])}..${pick([1, 3])}${pick(["]", ")"])}`;

function truth(depth) {
  const inner = () => truth(below(depth));
  const plain = [
    () => pick(["p", "q", "p", "q", "true", "false"]),
    () => `${number(depth)} ${order()} ${number(0)}`,
    () => `${number(depth)} ${equality()} ${number(0)}`,
    () => `s ${equality()} ${text()}`,
    () => `${pick(["x", "s", "p", "order.total"])} ${equality()} null`,
    () => `x in ${range()}`,
    () => `y in (${literal()}, ${range()}, ${order()} ${literal()})`,
    () => `s in ${pick(['("yes", "no")', '["", "no"]'])}`,
    () => `x between ${pick([-2, 0])} and ${pick([1, 3])}`,
  ];
  const nested = [
    () => `not(${inner()})`,
    () => `(${inner()}) and (${inner()})`,
    () => `(${inner()}) or (${inner()}) and (${inner()})`,
    () => `(${inner()}) ${equality()} ${pick(["p", "true", "null"])}`,
    () => `if ${inner()} then ${inner()} else ${inner()}`,
  ];
  return either(...(depth > 0 && below(3) > 0 ? nested : plain));
}

const escaped = (feel) => feel.replaceAll("<", "&lt;").replaceAll('"', "&quot;");

function process(id, values, expression) {
  const flow = (from, to, condition = "") =>
    `<sequenceFlow id="${id}_${from}_${to}" sourceRef="${id}_${from}" targetRef="${id}_${to}">${
      condition && `<conditionExpression>=${escaped(condition)}</conditionExpression>`
    }</sequenceFlow>`;
  const outputs = Object.entries(values).map(
    ([name, value]) => `<z:output target="${name}" source="=${escaped(JSON.stringify(value))}"/>`,
  );
  const conditions = [expression, `not(${expression})`, ""];
  return `<process id="${id}"><startEvent id="${id}_s"/>
    <serviceTask id="${id}_set"><extensionElements><z:ioMapping>${outputs.join("")}</z:ioMapping></extensionElements></serviceTask>
    <exclusiveGateway id="${id}_x" default="${id}_x_null"/>${flow("s", "set")}${flow("set", "x")}
    ${OUTCOMES.map((outcome, at) => `<task id="${id}_${outcome}"/>${flow("x", outcome, conditions[at])}`).join("")}</process>`;
}

test("bauml gives FEEL the values that feelin does", (context) => {
  const maybe = (list) => (below(4) === 0 ? null : pick(list));
  const cases = Array.from({ length: CASES }, () => {
    const [x, y, total, net] = [0, 1, 2, 3].map(() => maybe(NUMBERS));
    const values = { x, y, "net sum": net, s: maybe(TEXTS), t: maybe(TEXTS), p: maybe([true, false]), q: maybe([true, false]) };
    const expression = truth(below(3));
    const expected = String(evaluate(expression, { ...values, order: { total } }).value);
    return { values: { ...values, "order.total": total }, expression, expected };
  });

  const folder = mkdtempSync(path.join(tmpdir(), "feel-"));
  context.after(() => rmSync(folder, { recursive: true }));
  const file = path.join(folder, "cases.bpmn");
  const processes = cases.map(({ values, expression }, at) => process(`c${at}`, values, expression));
  const namespaces = 'xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:z="http://camunda.org/schema/zeebe/1.0"';
  writeFileSync(file, `<definitions ${namespaces}>${processes.join("\n")}</definitions>`);
  const { checks } = JSON.parse(bauml(["check", file, "--only", "runs:*", "--format", "json"], { codes: [1] })).files[0];
  const runs = new Set(checks.filter((check) => check.status === "pass").map((check) => check.id));

  const found = (at) => OUTCOMES.filter((outcome) => runs.has(`runs:c${at}.c${at}_${outcome}`)).join();
  assert.deepEqual(cases.map((one, at) => ({ ...one, found: found(at) })).filter((one) => one.found !== one.expected), []);
  for (const outcome of OUTCOMES) {
    assert.ok(cases.filter((one) => one.expected === outcome).length > CASES / 20, outcome);
  }
});
