// The editor, on CodeMirror. Each file has its own cursor and undo history.

import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { EditorState, Prec } from "@codemirror/state";
import { keymap } from "@codemirror/view";
import { EditorView, basicSetup } from "codemirror";

import { decode, encode } from "./files.js";
import { highlightingFor } from "./highlight.js";

/** @typedef {import("./summary.js").Mark} Mark */

/** A larger file would be too slow to encode after each key. */
const MOST_EDITED_BYTES = 8 << 20;

export class Editor {
  /**
   * By the bytes of a file, which stay the same object until it is edited or replaced.
   * @type {WeakMap<Uint8Array, EditorState>}
   */
  #states = new WeakMap();
  #bytes = new Uint8Array();
  #view;
  #extensions;

  /**
   * @param {HTMLElement} parent
   * @param {(bytes: Uint8Array<ArrayBuffer>) => void} onEdit
   */
  constructor(parent, onEdit) {
    this.#view = new EditorView({ parent });
    this.#extensions = [
      basicSetup,
      lintGutter(),
      // The page checks on this key, so it must not insert a line too.
      Prec.high(keymap.of([{ key: "Mod-Enter", run: () => true }])),
      EditorView.contentAttributes.of({ "aria-label": "The model's text" }),
      EditorView.updateListener.of(({ docChanged, state }) => {
        if (!docChanged) return;
        this.#bytes = encode(state.doc.toString());
        onEdit(this.#bytes);
      }),
    ];
  }

  /** @param {Uint8Array<ArrayBuffer>} bytes */
  show(bytes) {
    if (bytes === this.#bytes) return;
    this.#states.set(this.#bytes, this.#view.state);
    this.#bytes = bytes;
    this.#view.setState(this.#states.get(bytes) ?? this.#newState(bytes));
    this.#view.dispatch({ scrollIntoView: true });
  }

  /** @param {Uint8Array} bytes */
  #newState(bytes) {
    if (bytes.length > MOST_EDITED_BYTES) {
      return EditorState.create({ doc: "This file is too large to edit here.", extensions: EditorView.editable.of(false) });
    }
    const doc = decode(bytes);
    return EditorState.create({ doc, extensions: [this.#extensions, highlightingFor(doc)] });
  }

  /**
   * Underlines the word at each mark, in place of the marks so far.
   * @param {Mark[]} marks
   */
  mark(marks) {
    const { state } = this.#view;
    const diagnostic = (/** @type {Mark} */ { line, column, severity, message }) => {
      const { from: start, to: end, text } = state.doc.line(line);
      // A column counts characters, and CodeMirror counts UTF-16 units.
      const from = start + [...text.slice(0, 2 * column)].slice(0, column - 1).join("").length;
      return { from, to: state.wordAt(Math.min(from + 1, end))?.to ?? from, severity, message };
    };
    const shown = this.#bytes.length > MOST_EDITED_BYTES ? [] : marks.filter(({ line }) => line <= state.doc.lines);
    this.#view.dispatch(setDiagnostics(state, shown.map(diagnostic)));
  }
}
