// The parts of index.html that the script uses.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 */
export function element(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page lacks #${id}`);
  return found;
}

/**
 * Says something that is not about a check. An empty text hides the line.
 * @param {string} text
 */
export function notify(text) {
  element("notice", HTMLElement).textContent = text;
}

/**
 * Lets a link save this content, and frees what it held before.
 * @param {HTMLAnchorElement} link
 * @param {Blob} [content] Without it, the link is hidden.
 */
export function offer(link, content) {
  URL.revokeObjectURL(link.href);
  link.hidden = !content;
  link.href = content ? URL.createObjectURL(content) : "";
}
