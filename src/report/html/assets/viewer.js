// Zooms and moves the pictures, and keeps the part of a run that is shown in view.

const STEP = 1.3;
const LARGEST = 4;
/** Those of a canvas, and a pixel against rounding. */
const BORDERS = 3;
/** The room that is kept around a mark when the picture moves to it, in pixels. */
const MARGIN = 50;

/** @param {ParentNode} part */
function addButtons(part) {
  const buttons = document.getElementById("~zoom");
  if (!(buttons instanceof HTMLTemplateElement)) return;
  for (const viewer of part.querySelectorAll(".viewer:not(:has(.zoom))")) viewer.prepend(buttons.content.cloneNode(true));
}

/**
 * The point of the picture that is at `pointer`, or else in the middle of what is seen, stays where it is.
 * @param {Element} canvas
 * @param {(now: number, whole: number) => number} choose gets the present scale, and the one at which all fits
 * @param {{ x: number, y: number }} [pointer]
 */
function zoom(canvas, choose, pointer) {
  const picture = canvas.querySelector("svg");
  if (!picture) return;
  const { width, height } = picture.viewBox.baseVal;
  const [before, frame] = [picture.getBoundingClientRect(), canvas.getBoundingClientRect()];
  const { x, y } = pointer ?? {
    x: frame.left + frame.width / 2,
    y: (Math.max(frame.top, 0) + Math.min(frame.bottom, innerHeight)) / 2,
  };
  canvas.classList.add("zoomed");
  const tallest = parseFloat(getComputedStyle(canvas).maxHeight);
  const whole = Math.min(1, (frame.width - BORDERS) / width, (tallest - BORDERS) / height);
  const scale = Math.min(LARGEST, Math.max(Math.min(whole, 0.5), choose(before.width / width, whole)));
  picture.style.width = `${width * scale}px`;
  const after = picture.getBoundingClientRect();
  const ratio = after.width / before.width;
  canvas.scrollBy(after.left + (x - before.left) * ratio - x, after.top + (y - before.top) * ratio - y);
}

/** @type {Record<string, (now: number, whole: number) => number>} */
const ACTIONS = { in: (now) => now * STEP, out: (now) => now / STEP, fit: (_, whole) => whole, actual: () => 1 };
/** @type {Record<string, string>} */
const KEYS = { "+": "in", "=": "in", "-": "out", 0: "fit", 1: "actual" };

/** @param {Event} event */
function canvasOf({ target }) {
  return target instanceof Element ? target.closest(".viewer")?.querySelector(".canvas") : null;
}

document.addEventListener("click", (event) => {
  const canvas = canvasOf(event);
  if (canvas && event.target instanceof HTMLButtonElement) zoom(canvas, ACTIONS[event.target.value]);
});

document.addEventListener("keydown", (event) => {
  const canvas = canvasOf(event);
  if (!canvas || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key in KEYS) zoom(canvas, ACTIONS[KEYS[event.key]]);
  else if (event.shiftKey && event.key === "ArrowLeft") canvas.scrollBy(-MARGIN, 0);
  else if (event.shiftKey && event.key === "ArrowRight") canvas.scrollBy(MARGIN, 0);
  else return;
  event.preventDefault();
});

// A pinch on a touchpad comes as a turn of the wheel with the control key.
document.addEventListener("wheel", (event) => {
  const canvas = canvasOf(event);
  if (!canvas || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  const turn = Math.max(-1, Math.min(1, -event.deltaY / 30));
  zoom(canvas, (now) => now * STEP ** turn, event);
}, { passive: false });

// A finger moves the picture by scrolling it. The mouse drags it.
document.addEventListener("pointerdown", (event) => {
  const picture = event.target instanceof Element ? event.target.closest(".canvas > svg") : null;
  if (event.pointerType === "mouse" && event.button === 0) picture?.setPointerCapture(event.pointerId);
});
document.addEventListener("pointermove", (event) => {
  if (event.pointerType === "mouse" && event.target instanceof SVGElement && event.target.hasPointerCapture(event.pointerId)) {
    canvasOf(event)?.scrollBy(-event.movementX, -event.movementY);
  }
});

/**
 * The marks that a picture shows, with those that matter most first: at the end of a run what went wrong, and
 * before that what has just happened. Last comes the inside of the subprocess where that is.
 * @param {Element} canvas
 * @returns {DOMRect[]}
 */
function marks(canvas) {
  const isAtEnd = !canvas.closest(".stepper")?.querySelector(".scene:last-of-type[hidden]");
  const kinds = [".fired", ".token", ".node.added", ".node.changed", ".node.removed"];
  if (isAtEnd) kinds.unshift(".culprit.first", ".subject", ".token", ".culprit");
  const all = kinds.flatMap((kind) => [...canvas.querySelectorAll(`${kind}:not([hidden] *)`)]);
  const boxes = all.map((mark) => mark.getBoundingClientRect());
  const insets = [...canvas.querySelectorAll(".inset")].map((inset) => inset.getBoundingClientRect());
  /** @param {DOMRect} inset */
  const holdsFirst = ({ left, top, right, bottom }) =>
    boxes.slice(0, 1).some(({ x, y }) => left <= x && x <= right && top <= y && y <= bottom);
  return [...boxes, ...insets.filter(holdsFirst)];
}

/**
 * Scrolls to the first mark, and to as many of the others as fit beside it.
 * @param {Element} canvas
 * @param {ScrollBehavior} behavior
 */
function follow(canvas, behavior) {
  const [all, frame] = [marks(canvas), canvas.getBoundingClientRect()];
  if (all.length === 0) return;
  let { left, top, right, bottom } = all[0];
  for (const mark of all) {
    const width = Math.max(right, mark.right) - Math.min(left, mark.left);
    const height = Math.max(bottom, mark.bottom) - Math.min(top, mark.top);
    if (width > canvas.clientWidth - MARGIN || height > canvas.clientHeight - MARGIN) continue;
    [left, top] = [Math.min(left, mark.left), Math.min(top, mark.top)];
    [right, bottom] = [Math.max(right, mark.right), Math.max(bottom, mark.bottom)];
  }
  /** @type {(from: number, to: number, room: number) => number} */
  const shift = (from, to, room) => (from >= MARGIN && to <= room - MARGIN ? 0 : (from + to - room) / 2);
  canvas.scrollTo({
    left: canvas.scrollLeft + shift(left - frame.left, right - frame.left, canvas.clientWidth),
    top: canvas.scrollTop + shift(top - frame.top, bottom - frame.top, canvas.clientHeight),
    behavior,
  });
}

document.addEventListener("shown", ({ target }) => {
  if (!(target instanceof Element)) return;
  addButtons(target);
  for (const canvas of target.querySelectorAll(".canvas:not(details:not([open]) *)")) follow(canvas, "instant");
});

document.addEventListener("stepped", ({ target }) => {
  const canvas = target instanceof Element ? target.querySelector(".canvas") : null;
  if (canvas) follow(canvas, "auto");
});

// A check that is open from the start gets no size until its file is opened.
document.addEventListener("toggle", ({ target }) => {
  if (target instanceof Element && target.matches(".file[open]")) target.dispatchEvent(new Event("shown", { bubbles: true }));
}, true);

addButtons(document);
