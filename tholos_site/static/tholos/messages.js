// Messages about a request made in the background. A wide screen has a corner for them. On a phone they would
// cover what they report on, so there they take a place in the page, beside what was pressed.

const NOTICE_MS = 6000;
const PHONE = matchMedia("(max-width: 48rem)");

// Each message in the page, with the ids around its place in case an update takes that away.
const placed = new Map();

export function notify(text, level, source) {
  const all = [...document.querySelectorAll("[data-message]")];
  const shown = all.find((message) => message.firstChild.textContent === text);
  if (shown && (level === "error" || !PHONE.matches)) return shown;
  const message = Object.assign(document.createElement("p"), { className: `notice message ${level}` });
  const close = Object.assign(document.createElement("button"), { className: "quiet small", textContent: "Dismiss" });
  close.type = "button";
  close.addEventListener("click", () => message.remove());
  message.append(text, close);
  message.role = level === "error" ? "alert" : "status";
  message.dataset.message = "";
  message.remove = () => {
    placed.delete(message);
    message.parentNode?.removeChild(message);
  };
  if (PHONE.matches) {
    // None goes by itself, which would move the buttons under a finger.
    for (const old of all) if (old.role === "status" && !old.isFresh) old.remove();
    place(message, source);
  } else {
    document.getElementById("toasts").append(message);
    if (level !== "error") setTimeout(() => message.remove(), NOTICE_MS);
  }
  return message;
}

function place(message, source) {
  const main = document.getElementById("main");
  const isOwners = main.contains(source) && !source.hasAttribute("data-live");
  const box = isOwners && (source.closest(".approval, .list, .table-wrap") ?? source.closest(".card, form"));
  const ids = [];
  for (let around = box; around && around !== main; around = around.parentElement) ids.push(around.id);
  placed.set(message, ids);
  if (!box) main.prepend(message);
  else if (message.role === "alert" && box.matches(".approval, form")) box.after(message);
  else box.before(message);
  if (isOwners) message.scrollIntoView({ block: "nearest" });
  message.isFresh = true;
  setTimeout(() => (message.isFresh = false));
}

new MutationObserver(() => {
  for (const [message, ids] of placed) {
    if (message.isConnected) continue;
    const around = ids.map((id) => id && document.getElementById(id)).find(Boolean);
    if (around) around.before(message);
    else document.getElementById("main").prepend(message);
  }
}).observe(document.body, { childList: true, subtree: true });
