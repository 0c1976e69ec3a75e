// Shows only the checks that have the words of the filter in their line or in their file's path, and its status.

const input = document.querySelector("input");
const select = document.querySelector("select");
const output = document.querySelector("output");
/** With more files than this among the matches, they stay closed, as a list to choose from. */
const MOST_OPENED = 5;

/** @type {Element[]} */
let opened = [];

/** @param {Element | null} item */
function lineOf(item) {
  return item?.querySelector(":scope > summary, :scope > p")?.textContent ?? "";
}

function filter() {
  if (!input || !select || !output) return;
  const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
  const isOn = words.length > 0 || select.value !== "";
  /** @param {Element} item */
  const matches = (item) => {
    const text = `${item.closest(".file")?.querySelector("b")?.textContent ?? ""} ${lineOf(item)}`.toLowerCase();
    return (select.value === "" || item.classList.contains(select.value)) && words.every((word) => text.includes(word));
  };

  const found = [...document.querySelectorAll(".check, .diagnostic")].filter(matches);
  const holders = new Set();
  for (const item of found) {
    for (let holder = item.parentElement; holder; holder = holder.parentElement) holders.add(holder);
  }
  const kept = new Set([...found, ...holders]);
  for (const part of document.querySelectorAll(".check, .diagnostic, .kind, .file, section")) {
    // A file that is asked for by its path keeps its diagrams.
    const isKept = kept.has(part) || (part.matches("section:has(figure), .file.plain") && matches(part));
    part.classList.toggle("unmatched", isOn && !isKept);
  }
  for (const link of document.querySelectorAll("#contents a")) {
    const target = document.getElementById(link.getAttribute("href")?.slice(1) ?? "");
    link.parentElement?.classList.toggle("unmatched", target?.matches(".unmatched") ?? false);
  }

  for (const details of opened) details.toggleAttribute("open", false);
  const hasFewFiles = [...holders].filter((holder) => holder.matches(".file")).length <= MOST_OPENED;
  const closed = [...holders].filter((holder) => isOn && holder.matches("details:not([open])"));
  const direct = new Set(found);
  opened = closed.filter((holder) => !direct.has(holder) && (hasFewFiles || !holder.matches(".file")));
  for (const details of opened) details.toggleAttribute("open", true);

  const checks = found.filter((item) => item.matches(".check")).length;
  output.value = isOn ? `${checks} of ${document.querySelectorAll(".check").length} checks` : "";
}

function clear() {
  if (input) input.value = "";
  if (select) select.value = "";
  filter();
}

input?.addEventListener("input", filter);
select?.addEventListener("change", filter);
document.addEventListener("filtered-out", clear);

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target === input) {
    clear();
    input?.blur();
  } else if (event.key === "/" && event.target !== input && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    input?.select();
  }
});
