// What concerns the page as a whole: the parts that are built on demand, the theme, and printing.

/**
 * Builds what an open check keeps in a template. A witness that several checks share is in the page once.
 * @param {EventTarget | null} check
 */
function build(check) {
  if (!(check instanceof Element) || !check.matches(".check[open]")) return;
  for (const place of check.querySelectorAll(":scope:not(.built) > :is(template, [data-same-as])")) {
    const shared = place.getAttribute("data-same-as");
    const template = shared ? document.getElementById(shared) : place;
    if (template instanceof HTMLTemplateElement) place.after(template.content.cloneNode(true));
  }
  check.classList.add("built");
  check.dispatchEvent(new Event("shown", { bubbles: true }));
}

for (const type of ["toggle", "revealed"]) document.addEventListener(type, ({ target }) => build(target), true);
document.addEventListener("DOMContentLoaded", () => document.querySelectorAll(".check[open]").forEach(build));

document.querySelector("button.theme")?.addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});

// The style sheet opens the findings on paper too, but only recent browsers follow it in that.
/** @type {Element[]} */
let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = [...document.querySelectorAll("details:is(.printed, .file.fail, .file.unknown):not([open])")];
  for (const details of openedForPrint) details.toggleAttribute("open", true);
});
addEventListener("afterprint", () => {
  for (const details of openedForPrint) details.toggleAttribute("open", false);
});
