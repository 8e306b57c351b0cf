// Leaving a page asks first if that would lose typed text which no draft keeps.

const TEXT = "textarea, input:is(:not([type]), [type=text], [type=password])";
// The forms that were last sent or given up, and not typed in since.
const settled = new WeakSet();
const typedIn = new Set();

document.addEventListener("input", ({ target }) => {
  if (!target.matches(TEXT) || target.form?.method !== "post" || target.closest(".editor")) return;
  settled.delete(target.form);
  typedIn.add(target);
});
document.addEventListener("submit", ({ target }) => settled.add(target));
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-discard]")) settled.add(target.closest("form"));
});

addEventListener("beforeunload", (event) => {
  const isAtRisk = (field) =>
    field.isConnected && field.value !== field.defaultValue && !settled.has(field.form) && !field.hasDraft;
  if ([...typedIn].some(isAtRisk)) event.preventDefault();
});
