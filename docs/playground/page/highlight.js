// Colours for the editor. Those of `.bauml` come from the TextMate grammar that other editors use.

import { xml } from "@codemirror/lang-xml";
import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { tags } from "@lezer/highlight";

import grammar from "../../../lang/bauml.tmLanguage.json";

/** CodeMirror's token for the start of a TextMate scope. */
const TOKENS = Object.entries({
  comment: "comment",
  string: "string",
  constant: "number",
  storage: "keyword",
  "keyword.operator.bauml": null,
  keyword: "keyword",
  support: "typeName",
});

/** @param {string | undefined} scope */
function tokenOf(scope) {
  return TOKENS.find(([start]) => scope?.startsWith(start))?.[1] ?? null;
}

const RULES = grammar.patterns.map(({ name, match, begin, end, captures }) => ({
  start: new RegExp(match ?? begin, "yd"),
  end: end === undefined ? undefined : new RegExp(`(?:\\\\.|.)*?(?:${end})`, "y"),
  token: tokenOf(name ?? captures?.[1].name),
}));

/**
 * Unlike `stream.match`, this lets a pattern look behind.
 * @param {import("@codemirror/language").StringStream} stream
 * @param {RegExp} pattern
 */
function take(stream, pattern) {
  pattern.lastIndex = stream.pos;
  const found = pattern.exec(stream.string);
  // Of a keyword and the name that it declares, only the keyword is taken.
  if (found) stream.pos = found.indices?.[1]?.[1] ?? pattern.lastIndex;
  return found !== null;
}

const bauml = StreamLanguage.define({
  startState: () => /** @type {{ open?: (typeof RULES)[number] }} */ ({}),
  token(stream, state) {
    const rule = state.open ?? RULES.find(({ start }) => take(stream, start));
    if (!rule && !stream.eatWhile(/\w/)) stream.next();
    state.open = rule?.end && !take(stream, rule.end) ? rule : undefined;
    if (state.open) stream.skipToEnd();
    return rule?.token ?? null;
  },
  languageData: { commentTokens: { line: "--" } },
});

const colours = syntaxHighlighting(
  HighlightStyle.define([
    { tag: tags.comment, color: "var(--faint)" },
    { tag: tags.keyword, color: "var(--keyword)" },
    { tag: [tags.typeName, tags.attributeName], color: "var(--accent)" },
    { tag: [tags.string, tags.number], color: "var(--literal)" },
  ]),
);

/** @param {string} text */
export function highlightingFor(text) {
  return [colours, /^\s*</.test(text) ? xml() : bauml];
}
