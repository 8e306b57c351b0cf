// What every page does: failed requests, confirmations and the search key.
//
// With drafts.js and leaving.js, it gives forms these attributes:
//   data-confirm="Delete it?"  on a form or its button, asks before sending
//   data-no-draft              on a field, keeps its text, such as a secret, out of the tab's drafts
//   data-discard               on a form's Cancel link, gives up what was typed in it
//   data-autosubmit            on a field, sends its form on change
//   data-check-all="NAME"      on a checkbox, ticks every checkbox of that name

import "./drafts.js";
import "./leaving.js";
import { notify } from "./messages.js";

const FAILURES = {
  0: "Tholos isn't answering. Check that it is still running.",
  403: "That was refused. Reload the page and try again.",
  404: "That no longer exists. Reload the page.",
  413: "That is too large to send.",
};
const CRASH = "That didn't work. The details are in logs/tholos.log in the data folder.";
const DOUBLE_TAP_MS = 1000;
// A conflict or an invalid form comes back as a fragment that explains itself.
const EXPLAINED = [409, 422];

// The notice of each element's failed request, until one of its requests succeeds.
const failures = new WeakMap();

function hasType(xhr, type) {
  return xhr.getResponseHeader("Content-Type")?.startsWith(type);
}

function showFailure({ detail: { elt, xhr } }) {
  const text = hasType(xhr, "text/plain") ? xhr.responseText : (FAILURES[xhr.status] ?? CRASH);
  failures.set(elt, notify(text, "error", elt));
}

for (const name of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(name, showFailure);
}

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (EXPLAINED.includes(detail.xhr.status) && hasType(detail.xhr, "text/html")) {
    Object.assign(detail, { shouldSwap: true, isError: false });
  }
  if (!detail.isError) failures.get(detail.requestConfig.elt)?.remove();
});

document.addEventListener("notices", ({ detail, target }) => {
  for (const { text, level } of detail.notices) notify(text, level, target);
});

// The server carries a form out once, but a second request would take the place of the first one's answer.
const sentAt = new WeakMap();
function isUnderWay({ target: form, submitter, timeStamp }) {
  if (form.hasAttribute("hx-post")) return form.matches(".htmx-request");
  const control = submitter ?? form;
  const repeated = form.method === "post" && timeStamp - sentAt.get(control) < DOUBLE_TAP_MS;
  if (!repeated) sentAt.set(control, timeStamp);
  return repeated;
}

// In the capture phase, so that a refusal also stops htmx.
document.addEventListener(
  "submit",
  (event) => {
    const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
    if (isUnderWay(event) || (question && !confirm(question))) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  true,
);

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-autosubmit]")) target.form.requestSubmit();
  if (target.matches("[data-check-all]")) {
    for (const box of document.getElementsByName(target.dataset.checkAll)) box.checked = target.checked;
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  document.getElementById("site-search")?.focus();
});
