// What the page itself says of a JSON report: one line, and marks for the editor.

/**
 * @typedef {{ file?: string, line?: number | null, column?: number | null, message: string }} Located
 * @typedef {Located & { help: string | null }} Diagnostic
 * @typedef {Located & { id: string, status: "pass" | "fail" | "unknown" }} Check
 * @typedef {{ errors: Diagnostic[], warnings: Diagnostic[], checks: Check[] }} FileReport
 * @typedef {{ summary: Record<string, number>, files: FileReport[], error?: string }} Report
 * @typedef {{ file: string, line: number, column: number, severity: "error" | "warning", message: string }} Mark
 */

const MOST_NAMED = 5;

/**
 * @param {Report} report
 * @param {string[]} unread The open files that were neither checked nor imported.
 * @returns {{ tone: "error" | "fail" | "unknown" | "pass", text: string }}
 */
export function headline({ summary, files, error }, unread) {
  const refused = files.filter((file) => file.errors.length > 0).length;
  const parts = [
    error,
    refused > 0 && (files.length > 1 ? `${refused} of ${files.length} files could not be checked` : "The file could not be checked"),
    Object.entries(summary).flatMap(([word, count]) => (count > 0 ? `${count} ${word}` : [])).join(", "),
    unread.length > 0 && `Not checked: ${unread.length > MOST_NAMED ? `${unread.length} other files` : unread.join(", ")}`,
  ];
  const isOpen = summary.unknown > 0 || unread.length > 0;
  const tone = error || refused > 0 ? "error" : summary.failed > 0 ? "fail" : isOpen ? "unknown" : "pass";
  return { tone, text: parts.filter(Boolean).join(". ") };
}

/**
 * @param {Report} report
 * @returns {Mark[]}
 */
export function marksOf({ files }) {
  /** @type {(place: Located, severity: Mark["severity"], message: string) => Mark[]} */
  const mark = ({ file, line, column }, severity, message) =>
    file && line && column ? [{ file, line, column, severity, message }] : [];
  const words = (/** @type {Diagnostic} */ { message, help }) => (help ? `${message}\n${help}` : message);
  return files.flatMap(({ errors, warnings, checks }) => [
    ...errors.flatMap((error) => mark(error, "error", words(error))),
    ...warnings.flatMap((warning) => mark(warning, "warning", words(warning))),
    ...checks
      .filter(({ status }) => status !== "pass")
      .flatMap((check) => mark(check, check.status === "fail" ? "error" : "warning", `${check.id}: ${check.message}`)),
  ]);
}
