// The agent's form shows only the chosen routine's settings, and of those only the ones that apply.
function showSettings() {
  const chosen = (name) => document.getElementById(`id_${name}`).value;
  for (const set of document.querySelectorAll("fieldset.routine")) {
    set.classList.toggle("chosen", set.classList.contains(`routine-${chosen("routine")}`));
  }
  for (const field of document.querySelectorAll("[data-only-if]")) {
    const [name, value] = field.dataset.onlyIf.split("=");
    field.closest(".form-row").classList.toggle("hidden", chosen(name) !== value);
  }
}
document.addEventListener("DOMContentLoaded", showSettings);
document.addEventListener("change", showSettings);
window.addEventListener("pageshow", showSettings); // Going back restores the choices without an event.
