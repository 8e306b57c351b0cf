// Editing cells in place, moving between them by keyboard, and keeping unsaved text from being lost.

const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

const isChanged = (field) => field.value !== field.defaultValue;

function fit(field) {
  field.style.height = "0";
  field.style.height = `${field.scrollHeight + 2}px`;
}

// A cell's editor: Enter or leaving it saves, Shift+Enter starts a new line, Escape cancels.

function close(form, { save }) {
  if (form.matches(".htmx-request") || form.querySelector(".htmx-request")) return;
  if (save && (isChanged(form.value) || form.matches(".troubled"))) form.requestSubmit();
  else form.querySelector("[data-cancel]").click();
}

document.addEventListener("focusout", ({ target, relatedTarget }) => {
  const form = target.closest(".cell-form:not(.troubled)");
  // Not for a switch to another window, nor on a touch screen, where the editor has buttons.
  if (!form || form.contains(relatedTarget) || !document.hasFocus() || form.closest(".slot").swapping) return;
  if (matchMedia("(pointer: fine)").matches) close(form, { save: true });
});

document.addEventListener("input", ({ target }) => {
  if (target.matches(".cell-form textarea")) fit(target);
});

document.addEventListener("htmx:beforeSwap", ({ detail: { target, shouldSwap } }) => {
  if (!target.matches(".slot") || !shouldSwap) return;
  Object.assign(target, { swapping: true, hadFocus: target.contains(document.activeElement) });
  // Or the column would change its width around the editor.
  if (target.matches("td") && !target.querySelector("form")) target.style.minWidth = `${target.offsetWidth}px`;
});

document.addEventListener("htmx:afterSettle", ({ target: slot, detail }) => {
  if (slot.id === "rows") oneTabStop();
  if (!slot.matches(".slot")) return;
  slot.swapping = false;
  const field = slot.querySelector("textarea");
  if (field) {
    fit(field);
    field.focus();
    if (field.value.length < 80 && !field.form.matches(".troubled")) field.select();
    else field.setSelectionRange(field.value.length, field.value.length);
    return;
  }
  slot.style.minWidth = "";
  const button = slot.querySelector("button.cell");
  const box = slot.closest("tr")?.querySelector("[name=row]");
  if (box && detail.requestConfig.verb === "post") box.value = box.value.replace(/\d+$/, button.dataset.version);
  if (slot.hadFocus) button.focus();
  else if (box) button.tabIndex = -1;
});

// Tab enters a table once and leaves it; the arrow keys move inside.

function stopOf(cell) {
  return cell?.querySelector("button.cell, .open");
}

function oneTabStop(chosen = document.querySelector("table.cells button.cell")) {
  for (const control of document.querySelectorAll("table.cells tbody :is(a, button.cell, [name=row])")) control.tabIndex = -1;
  const cell = chosen?.closest("td");
  for (const control of cell?.querySelectorAll("a, button, input") ?? []) control.tabIndex = 0;
}

document.addEventListener("focusin", ({ target }) => {
  if (target.matches("table.cells tbody *") && target.tabIndex < 0) oneTabStop(target);
});
oneTabStop();

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.isComposing) return;
  const editor = target.closest(".cell-form");
  if (editor && (key === "Escape" || (key === "Enter" && !event.shiftKey && target.matches("textarea")))) {
    event.preventDefault();
    close(editor, { save: key === "Enter" });
  } else if (!editor && key in MOVES && !event.altKey && !event.metaKey && target.matches("table.cells td *")) {
    const [down, right] = MOVES[key];
    const cell = target.closest("td");
    event.preventDefault();
    stopOf(cell.closest("tbody").rows[cell.parentElement.sectionRowIndex + down]?.cells[cell.cellIndex + right])?.focus();
  } else if (key === "Enter" && (event.ctrlKey || event.metaKey)) {
    target.closest(".editor")?.requestSubmit();
  } else if (key === "Escape") {
    target.closest(".menu")?.removeAttribute("open");
  }
});

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (target.closest("summary")?.parentElement !== menu) menu.open = false;
  }
  const panel = document.getElementById(target.dataset.toggle);
  if (!panel) return;
  panel.hidden = !panel.hidden;
  target.ariaExpanded = String(!panel.hidden);
  panel.querySelector("input:not([type=hidden])").focus();
});

document.addEventListener("change", ({ target }) => {
  if (!target.dataset.maxBytes) return;
  target.setCustomValidity(target.files[0]?.size > target.dataset.maxBytes ? target.dataset.tooLarge : "");
  target.reportValidity();
});

// Leaving with unsaved text asks first, unless the page is leaving because it has just been saved.

let saved = false;
document.addEventListener("htmx:beforeOnLoad", ({ detail: { xhr, elt } }) => {
  saved = xhr.status === 200 && elt.matches(".editor");
});
addEventListener("beforeunload", (event) => {
  const fields = document.querySelectorAll(".editor :is(textarea, input), .cell-form textarea");
  if (!saved && (document.querySelector("[data-unsaved], .troubled") || [...fields].some(isChanged))) event.preventDefault();
});

// A filter or a link waits for a cell that is being saved, and gives way to one that was refused.

const unsavedCell = () =>
  [...document.querySelectorAll(".cell-form")].find((form) => form.matches(".troubled") || isChanged(form.value));
let postponed = null;

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.target.id !== "rows" || !unsavedCell()) return;
  detail.shouldSwap = false;
  postponed = () => detail.requestConfig.elt.requestSubmit();
  unsavedCell().scrollIntoView({ block: "nearest", inline: "nearest" });
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link || event.ctrlKey || event.metaKey || !document.querySelector(".cell-form.htmx-request")) return;
  event.preventDefault();
  postponed = Object.assign(() => link.click(), { isLink: true });
});

document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (!postponed || !target.matches(".slot")) return;
  const next = postponed;
  if (!unsavedCell() || next.isLink) postponed = null;
  if (!unsavedCell()) next();
});

// A brief's buttons move under their entries. Those whose entry can't be found stay in a list below it.

document.addEventListener("htmx:afterSettle", () => {
  const links = [...document.querySelectorAll(".prose > * > li > a:first-of-type, .prose > * > li > p > a:first-of-type")];
  for (const listed of document.querySelectorAll(".brief-entries > li")) {
    const own = listed.dataset.links.split(" ");
    const entry = links.find((link) => own.includes(link.getAttribute("href")))?.closest("li");
    if (!entry || entry.querySelector(".verdict")) continue;
    entry.append(listed.querySelector(".verdict"));
    listed.remove();
  }
});
