// Steps through a run, by its buttons and by the keyboard.

/** @param {Element} stepper */
function stepsOf(stepper) {
  return [...stepper.querySelectorAll("button")].filter((button) => button.matches(".step"));
}

/** @param {Element} stepper */
function currentStep(stepper) {
  return stepsOf(stepper).findIndex((button) => button.ariaCurrent === "step");
}

/**
 * @param {Element} stepper
 * @param {number} wanted
 */
function show(stepper, wanted) {
  const [steps, list] = [stepsOf(stepper), stepper.querySelector("nav ol")];
  if (!list) return;
  const step = Math.max(0, Math.min(wanted, steps.length - 1));
  steps.forEach((button, number) => {
    button.ariaCurrent = number === step ? "step" : "false";
    button.tabIndex = number === step ? 0 : -1;
  });
  if (list.contains(document.activeElement)) steps[step].focus({ preventScroll: true });
  for (const part of stepper.querySelectorAll("[data-from]")) {
    const [from, to] = ["data-from", "data-to"].map((name) => Number(part.getAttribute(name)));
    part.toggleAttribute("hidden", step < from || step > to);
  }
  list.scrollTop = steps[step].offsetTop - list.clientHeight / 2;
  stepper.dispatchEvent(new CustomEvent("stepped", { bubbles: true, detail: step }));
}

/** @param {Element} element */
function heightInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return Math.max(0, Math.min(bottom, innerHeight) - Math.max(top, 0));
}

/**
 * Scrolls the page to a stepper. `scrollIntoView` would also move a page that has this one in a frame.
 * @param {Element} stepper
 */
function bringUp(stepper) {
  const clearance = parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop);
  scrollBy(0, stepper.getBoundingClientRect().top - clearance);
}

/**
 * The run that the keys are meant for: that of the check with the focus, while it is in view; else the one of which
 * most is in view; else the next one down the page.
 * @param {Element} focus
 */
function meantStepper(focus) {
  const open = [...document.querySelectorAll(".stepper:has(nav):not(details:not([open]) *, .unmatched *)")];
  const check = focus.closest(".check");
  const own = open.find((stepper) => stepper.closest(".check") === check);
  if (check && own && heightInView(check) > 0) return own;
  const [seen] = open.filter((stepper) => heightInView(stepper) > 0).sort((a, b) => heightInView(b) - heightInView(a));
  return seen ?? open.find((stepper) => stepper.getBoundingClientRect().top > 0);
}

document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element ? target.closest(".stepper nav button") : null;
  const stepper = button?.closest(".stepper");
  if (!(button instanceof HTMLButtonElement) || !stepper) return;
  const move = button.matches(".next") ? 1 : -1;
  show(stepper, button.matches(".step") ? stepsOf(stepper).indexOf(button) : currentStep(stepper) + move);
  // The button would move away from under the pointer, so the page scrolls only if the step cannot be seen.
  const mark = stepper.querySelector(".fired:not([hidden] *)");
  if (mark && heightInView(mark) === 0) bringUp(stepper);
});

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (!["ArrowLeft", "ArrowRight", "Home", "End"].includes(key)) return;
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (!(target instanceof Element) || target.closest("input, select, figure")) return;
  const stepper = meantStepper(target);
  if (!stepper) return;
  const step = currentStep(stepper);
  const wanted = { ArrowLeft: step - 1, ArrowRight: step + 1, Home: 0 }[key] ?? stepsOf(stepper).length - 1;
  // Outside a check, Home and End go back to scrolling the page when they have nothing to do here.
  const isIdle = wanted === step || heightInView(stepper) === 0;
  if (!key.startsWith("Arrow") && isIdle && !target.closest(".check[open]")) return;
  event.preventDefault();
  show(stepper, wanted);
  const stage = stepper.querySelector(".canvas") ?? stepper;
  if (heightInView(stage) < stage.clientHeight) bringUp(stepper);
});

document.addEventListener("step-wanted", (event) => {
  const stepper = event.target instanceof Element ? event.target.querySelector(":scope > .stepper") : null;
  if (stepper && event instanceof CustomEvent) show(stepper, event.detail);
});
