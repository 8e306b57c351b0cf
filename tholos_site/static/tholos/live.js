// Live regions: elements marked data-live that poll with htmx without getting in the owner's way.
//
//   <div id="queue" data-live hx-get="{{ request.get_full_path }}" hx-trigger="every 3s">
//
// A region needs no hx-swap or hx-select, but each item in it needs an id. Only what differs is changed, so
// focus, open details and ticked boxes stay. A form that is being typed in, or that came back with errors, is
// left alone. An update that would remove it, or move a control from under the pointer, waits.
//
// A region stops once it comes back without data-live. It rests while its tab is hidden, unless it has
// data-live="background": then it polls once a minute.

import { morph } from "./morph.js";

const CONTROL = "a, button, input, label, select, summary, textarea";
const BACKGROUND_MS = 60_000;

const lastPoll = new WeakMap();
let lastAction = 0;
let pointer = null;

const isLive = (element) => element.hasAttribute("data-live");

function refresh(region) {
  htmx.ajax("GET", region.getAttribute("hx-get"), { source: region, target: region });
}

function rests(region) {
  if (!document.hidden) return false;
  return region.dataset.live !== "background" || performance.now() - lastPoll.get(region) < BACKGROUND_MS;
}

function controlUnderPointer() {
  return pointer && document.elementFromPoint(pointer.x, pointer.y)?.closest(CONTROL);
}

// The response may be the region, a whole page that holds it, or only its contents.
function wantedState(region, html) {
  const template = Object.assign(document.createElement("template"), { innerHTML: html });
  const found = template.content.getElementById(region.id);
  if (found) return found;
  const copy = region.cloneNode();
  copy.append(template.content);
  return copy;
}

function show(region, html) {
  const control = controlUnderPointer();
  morph(region, wantedState(region, html), () => !control || controlUnderPointer() === control);
  htmx.process(region);
  const count = document.getElementById("inbox-count")?.textContent;
  document.title = document.title.replace(/^(\(\d+\) )?/, count ? `(${count}) ` : "");
}

document.addEventListener("pointermove", ({ pointerType, clientX, clientY }) => {
  pointer = pointerType === "touch" ? null : { x: clientX, y: clientY };
});
document.documentElement.addEventListener("pointerleave", () => (pointer = null));

document.addEventListener("htmx:configRequest", (event) => {
  const { elt, headers } = event.detail;
  if (!isLive(elt)) {
    // htmx keeps the timer of a region that has come back without data-live.
    if (lastPoll.has(elt)) event.preventDefault();
  } else if (rests(elt)) {
    event.preventDefault();
  } else {
    headers["Tholos-Live"] = "true";
    lastPoll.set(elt, performance.now());
  }
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const { elt, verb } = detail.requestConfig;
  if (isLive(elt)) {
    // An answer from before the owner's last action would bring back what they have just dealt with.
    const current = lastPoll.get(elt) >= lastAction && !elt.querySelector(".htmx-request:not([data-live])");
    if (detail.xhr.status === 200 && current) show(elt, detail.serverResponse);
    detail.shouldSwap = false;
  } else if (verb !== "get") {
    lastAction = performance.now();
    document.querySelectorAll("[data-live=background]").forEach(refresh);
  }
});

document.addEventListener("htmx:afterSwap", ({ target, detail }) => {
  if (!isLive(target)) target.toggleAttribute("data-refused", detail.xhr?.status >= 400);
});

document.addEventListener("visibilitychange", () => {
  if (!document.hidden) document.querySelectorAll("[data-live]").forEach(refresh);
});
