// New text that was typed into a form outlives the page: a refusal, a reload, or another form's button.
// It is kept for this tab only, until its form has been carried out. Stored text that is being edited is
// not kept, since it may have changed by then: leaving.js asks instead.

const FIELD = "textarea, input:not([type]), input[type=text], select";
const KEY = "drafts";

const drafts = JSON.parse(sessionStorage.getItem(KEY) ?? "{}");
const store = () => sessionStorage.setItem(KEY, JSON.stringify(drafts));

function keyOf(field) {
  const { form } = field;
  if (!field.matches(FIELD) || !form || field.defaultValue || field.closest("[data-no-draft], .editor, .cell-form")) return null;
  if (form.method !== "post" && !form.hasAttribute("hx-post")) return null;
  return `${form.getAttribute("hx-post") ?? form.getAttribute("action") ?? location.pathname} ${field.name}`;
}

const keysIn = (form) => [...(form.elements ?? [])].map(keyOf).filter((key) => key in drafts);

function forget(keys) {
  for (const key of keys) delete drafts[key];
  store();
}

function restore() {
  for (const field of document.querySelectorAll(FIELD)) {
    const draft = drafts[keyOf(field)];
    if (!draft) continue;
    // A choice comes back only with the text that it was made for.
    if (field.matches("select") ? keysIn(field.form).length < 2 : field.value) continue;
    field.value = draft.text;
    field.form.hidden = false;
  }
}

document.addEventListener("input", ({ target }) => {
  const key = keyOf(target);
  if (!key) return;
  target.hasDraft = true;
  if (!target.value) return forget([key]);
  for (const field of [target, ...target.form.querySelectorAll("select")]) drafts[keyOf(field)] = { text: field.value };
  store();
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-discard]")) forget(keysIn(target.closest("form")));
});

// A form that was carried out leads on to another page. One that was refused doesn't.
document.addEventListener("submit", ({ target, defaultPrevented }) => {
  if (defaultPrevented) return;
  for (const key of keysIn(target)) drafts[key].sent = true;
  store();
});

document.addEventListener("htmx:beforeOnLoad", ({ detail: { elt, xhr, requestConfig } }) => {
  if (requestConfig.verb === "post" && xhr.status < 300) forget(keysIn(elt));
});
document.addEventListener("htmx:afterSettle", restore);

const carriedOut = performance.getEntriesByType("navigation")[0]?.redirectCount > 0;
forget(Object.keys(drafts).filter((key) => drafts[key].sent && carriedOut));
for (const draft of Object.values(drafts)) delete draft.sent;
store();
restore();

// A page that comes back from the browser's memory must not bring back what was sent since.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  for (const key of Object.keys(drafts)) delete drafts[key];
  Object.assign(drafts, JSON.parse(sessionStorage.getItem(KEY) ?? "{}"));
});
