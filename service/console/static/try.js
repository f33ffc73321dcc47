// Ties the form of a case to its outcome and to the tree or the scorecard.

import { element } from "./tree-drawing.js";

const form = document.getElementById("case");
const outcome = document.getElementById("outcome");
const tree = document.getElementById("tree") && import("./tree.js");

function showOutcome() {
  const { lit = "{}", lines = "[]" } = outcome.querySelector("[data-lit]")?.dataset ?? {};
  tree?.then(({ light }) => light(JSON.parse(lit)));
  const met = JSON.parse(lines).map(String);
  for (const row of document.querySelectorAll("[data-line]")) {
    if (met.includes(row.dataset.line)) row.setAttribute("aria-current", true);
    else row.removeAttribute("aria-current");
  }
  // The form is never swapped, or it would lose the caret.
  for (const old of form.querySelectorAll(".field-error, .note.error")) old.remove();
  for (const control of form.querySelectorAll("[aria-invalid]")) control.removeAttribute("aria-invalid");
  for (const error of outcome.querySelectorAll("[data-control]")) {
    const control = form.elements[error.dataset.control];
    control.setAttribute("aria-invalid", true);
    element(control.closest(".field"), "p", "field-error", error.textContent);
  }
}

form.addEventListener("input", ({ target }) => {
  const [box, slider] = target.closest(".try-number")?.children ?? [];
  if (target === slider) box.value = slider.value;
  else if (slider && box.value.trim() && Number.isFinite(Number(box.value))) slider.value = box.value;
});
form.addEventListener("submit", () => outcome.scrollIntoView({ block: "nearest" }));
form.addEventListener("htmx:sendError", () => {
  outcome.replaceChildren();
  element(outcome, "p", "note error", outcome.dataset.failed);
  showOutcome();
});
outcome.addEventListener("click", ({ target }) => {
  Object.entries(JSON.parse(target.dataset.set ?? "{}")).forEach(([name, value]) => {
    const control = form.elements[name];
    control.value = value;
    control.dispatchEvent(new Event("input", { bubbles: true }));
    outcome.focus({ preventScroll: true });
  });
});
outcome.addEventListener("htmx:afterSwap", showOutcome);
showOutcome();
