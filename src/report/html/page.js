"use strict";

function stepsOf(stepper) {
  return [...stepper.querySelectorAll("button.step")];
}

function currentStep(stepper) {
  return stepsOf(stepper).findIndex((button) => button.getAttribute("aria-current") === "step");
}

function show(stepper, wanted) {
  const steps = stepsOf(stepper);
  const step = Math.max(0, Math.min(wanted, steps.length - 1));
  steps.forEach((button, number) => button.setAttribute("aria-current", number === step ? "step" : "false"));
  for (const part of stepper.querySelectorAll("[data-from]")) {
    part.toggleAttribute("hidden", step < Number(part.dataset.from) || step > Number(part.dataset.to));
  }
  const list = stepper.querySelector("nav ol");
  list.scrollTop = steps[step].offsetTop - list.clientHeight / 2;
}

document.addEventListener("click", (event) => {
  const button = event.target.closest(".stepper button");
  if (!button) return;
  const stepper = button.closest(".stepper");
  const move = button.matches(".next") ? 1 : -1;
  show(stepper, button.matches(".step") ? stepsOf(stepper).indexOf(button) : currentStep(stepper) + move);
});

// The keys work anywhere in an open check, except on a picture, which they scroll.
document.addEventListener("keydown", (event) => {
  const stepper = event.target.closest(".check[open]")?.querySelector(".stepper:has(nav)");
  if (!stepper || event.target.matches(".canvas") || event.altKey || event.ctrlKey || event.metaKey) return;
  const step = currentStep(stepper);
  const wanted = { ArrowRight: step + 1, ArrowLeft: step - 1, Home: 0, End: Infinity }[event.key];
  if (wanted === undefined) return;
  event.preventDefault();
  show(stepper, wanted);
});

// A witness that several checks share is in the page once, and is copied when it is needed.
document.addEventListener("toggle", (event) => {
  const place = event.target.querySelector(":scope > [data-same-as]:empty");
  if (!place) return;
  place.append(...document.getElementById(place.dataset.sameAs).cloneNode(true).childNodes);
  const stepper = place.querySelector(".stepper:has(nav)");
  if (stepper) show(stepper, 0);
}, true);
