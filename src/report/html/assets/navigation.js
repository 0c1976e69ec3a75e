// Links within the page, and the browser's Back and Forward.
//
// An address ends in the id of a file, a part or a check, and perhaps in `@` and the number of a step. Following
// a link and opening a file or a check each add an entry to the history.

const allDetails = [...document.querySelectorAll("details")];

/**
 * A sandboxed frame may not touch its history, and the page works without it.
 * @param {() => void} change
 */
function tryHistory(change) {
  try {
    change();
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

/**
 * Notes how the page looks now, for Back to restore, and adds an entry.
 * @param {string} address
 */
function depart(address) {
  tryHistory(() => {
    if (location.hash === `#${address}`) return;
    const open = allDetails.flatMap((details, position) => (details.open ? [position] : []));
    history.replaceState({ open, scrollY }, "");
    history.pushState(null, "", `#${address}`);
  });
}

/**
 * An address that was typed may lack the escapes that the ids have.
 * @param {string} id
 */
function find(id) {
  const exact = document.getElementById(id);
  if (exact || id === "") return exact;
  /** @param {string} text */
  const plain = (text) => new URLSearchParams(`_=${text.replace(/[+&]/g, encodeURIComponent)}`).get("_");
  return allDetails.find((details) => plain(details.id) === plain(id));
}

/**
 * Opens what the address names and all that is around it, and goes there.
 * @param {string} address
 */
function reveal(address) {
  const [, id, step] = /^(.*?)(?:@(\d+))?$/s.exec(address) ?? [];
  const target = find(id);
  if (!target) return;
  if (target.closest(".unmatched")) document.dispatchEvent(new Event("filtered-out"));
  for (let around = target.closest("details"); around; around = around.parentElement?.closest("details") ?? null) {
    around.open = true;
  }
  target.dispatchEvent(new Event("revealed"));
  if (step) target.dispatchEvent(new CustomEvent("step-wanted", { bubbles: true, detail: Number(step) }));
  // `scrollIntoView` would also move a page that has this one in a frame.
  const clearance = parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop);
  scrollBy(0, target.getBoundingClientRect().top - clearance);
  const handle = target.querySelector(":scope > summary") ?? target;
  if (handle === target) target.tabIndex = -1;
  if (handle instanceof HTMLElement && (window === top || document.hasFocus())) handle.focus({ preventScroll: true });
}

document.addEventListener("click", (event) => {
  if (!(event.target instanceof Element) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const address = event.target.closest("a[href^='#']")?.getAttribute("href")?.slice(1);
  const opening = event.target.closest("details[id]:not([open]) > summary")?.parentElement;
  if (address !== undefined) {
    // In a frame that has its page from `srcdoc`, the link itself would lead to the page around it.
    event.preventDefault();
    depart(address);
    reveal(address);
  } else if (opening) {
    depart(opening.id);
  }
});

// Stepping changes the address without adding entries, so that a step can be passed on as a link.
document.addEventListener("stepped", (event) => {
  const check = event.target instanceof Element ? event.target.closest(".check") : null;
  if (!check || !(event instanceof CustomEvent)) return;
  const address = event.detail > 0 ? `${check.id}@${event.detail}` : check.id;
  check.querySelector(":scope > a.link")?.setAttribute("href", `#${address}`);
  tryHistory(() => history.replaceState(null, "", `#${address}`));
});

addEventListener("popstate", ({ state }) => {
  if (!state) return reveal(location.hash.slice(1));
  const open = new Set(state.open);
  allDetails.forEach((details, position) => details.toggleAttribute("open", open.has(position)));
  scrollTo(0, state.scrollY);
});

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if ((key !== "n" && key !== "p") || event.altKey || event.ctrlKey || event.metaKey) return;
  if (!(target instanceof Element) || target.matches("input, select")) return;
  const findings = [...document.querySelectorAll("section > .check:not(.pass, .unmatched)")];
  const here = target.closest("section > .check") ?? target.closest("main *");
  const side = key === "n" ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const ahead = findings.filter((check) => !here || here.compareDocumentPosition(check) & side);
  const next = ahead.at(key === "n" ? 0 : -1);
  if (!next) return;
  depart(next.id);
  reveal(next.id);
});

reveal(location.hash.slice(1));
