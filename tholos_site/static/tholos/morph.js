// Makes one element look like another by changing only what differs, so that focus, selection, scroll
// positions, ticked boxes and open details all stay as they are.

const TEXT_FIELD = "textarea, input:not([type=checkbox], [type=radio], [type=hidden], [type=submit])";
// What makes two elements the same thing. A form for one approval must never become another's.
const IDENTITY = ["id", "name", "action", "formaction", "hx-post"];

// A form that came back with a complaint holds the owner's text too, although they haven't touched it since.
const REFUSED = ".errorlist, [aria-invalid=true], [data-refused]";

class WouldLoseTyping extends Error {}

// Updates `current`, unless that would remove something being typed or `acceptable()` then says no.
// It all happens between two frames, so an update that is taken back is never seen.
export function morph(current, wanted, acceptable) {
  const focused = document.activeElement;
  const undo = [];
  let keep = false;
  try {
    update(current, wanted, undo);
    keep = acceptable();
  } catch (error) {
    if (!(error instanceof WouldLoseTyping)) throw error;
  }
  if (!keep) for (const step of undo.reverse()) step();
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
}

function update(current, wanted, undo) {
  if (!(current instanceof Element)) return setText(current, wanted.data, undo);
  // The whole form waits, or its hidden version field would move on and hide a conflict.
  if (current.matches(`form, [data-refused], ${TEXT_FIELD}`) && holdsTyping(current)) return;
  for (const name of new Set([...current.getAttributeNames(), ...wanted.getAttributeNames()])) {
    if (name !== "open") setAttribute(current, name, wanted.getAttribute(name), undo);
  }
  updateChildren(current, wanted, undo);
}

function updateChildren(current, wanted, undo) {
  const unmatched = Map.groupBy([...current.childNodes].filter((child) => !isMessage(child)), identity);
  const pairs = [...wanted.childNodes].map((child) => [unmatched.get(identity(child))?.shift(), child]);
  for (const gone of [...unmatched.values()].flat()) {
    if (holdsTyping(gone)) throw new WouldLoseTyping();
    remember(gone, undo);
    gone.remove();
  }
  let next = current.firstChild;
  for (const [existing, child] of pairs) {
    while (isMessage(next)) next = next.nextSibling;
    const node = existing ?? document.importNode(child, true);
    if (node === next) {
      next = node.nextSibling;
    } else {
      remember(node, undo);
      current.insertBefore(node, next);
    }
    if (existing) update(existing, child, undo);
  }
}

// The page's own script puts these in, and takes them out.
const isMessage = (node) => node instanceof Element && node.hasAttribute("data-message");

function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const choice = node.matches("button, [type=checkbox], [type=radio]") && node.getAttribute("value");
  return JSON.stringify([node.nodeName, choice, ...IDENTITY.map((name) => node.getAttribute(name))]);
}

function holdsTyping(node) {
  if (!(node instanceof Element)) return false;
  const fields = node.matches(TEXT_FIELD) ? [node] : [...node.querySelectorAll(TEXT_FIELD)];
  const refused = node.closest(REFUSED) || node.querySelector(REFUSED);
  return fields.some(
    (field) => field === document.activeElement || field.value !== field.defaultValue || (refused && field.value),
  );
}

function remember(node, undo) {
  const { parentNode, nextSibling } = node;
  undo.push(() => (parentNode ? parentNode.insertBefore(node, nextSibling) : node.remove()));
}

function setText(node, text, undo) {
  const before = node.data;
  if (before === text) return;
  undo.push(() => (node.data = before));
  node.data = text;
}

function setAttribute(element, name, value, undo) {
  const before = element.getAttribute(name);
  if (before === value) return;
  const set = (to) => (to === null ? element.removeAttribute(name) : element.setAttribute(name, to));
  undo.push(() => set(before));
  set(value);
}
