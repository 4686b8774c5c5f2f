// Buttons and redrawn lists. A press acts once, on the row that was chosen, and a redraw never
// hands the pointer or the keyboard to another row.
//
// A control is known by the `data-key`s of the rows around it, and by its own label.

const SETTLE_MS = 600; // longer than a double click
const CARRIED = "a, button, summary, [data-key], .scrolls, .text";

const presses = new WeakMap(); // a button's state, which a redraw passes on to its successor

export function report(error) {
  const problem = document.getElementById("problem");
  problem.textContent = error?.message ?? "";
  if (problem.hidden === !error) return;
  problem.hidden = !error;
  // The bar moves the whole page under the pointer.
  for (const node of document.querySelectorAll("button")) if (presses.has(node)) settle(presses.get(node));
}

function paint({ node, busy, settling }) {
  node.ariaBusy = busy ? "true" : null;
  node.ariaDisabled = busy || settling ? "true" : null; // `disabled` would drop the focus
}

function settle(press) {
  clearTimeout(press.settling);
  press.settling = setTimeout(() => paint(Object.assign(press, { settling: null })), SETTLE_MS);
  paint(press);
}

// Makes a button call `act`. It is deaf while that runs, and for a moment after.
export function acting(node, act) {
  presses.set(node, { node });
  node.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
  node.addEventListener("click", async (event) => {
    const press = presses.get(node);
    if (press.busy || press.settling || event.detail === 2) return;
    paint(Object.assign(press, { busy: true }));
    report(null);
    await Promise.resolve().then(act).catch(report);
    settle(Object.assign(press, { busy: false }));
  });
  return node;
}

function label(node) {
  if (node.matches("[data-key]")) return "";
  if (!node.matches("a, button, summary")) return node.className;
  return node.ariaLabel ?? node.getAttribute("href") ?? node.textContent;
}

function byIdentity(root) {
  const [found, seen] = [new Map(), new Map()];
  for (const node of root.querySelectorAll(CARRIED)) {
    const path = [label(node)];
    for (let row = node; row !== root; row = row.parentElement) if (row.dataset.key) path.push(row.dataset.key);
    const name = path.join("\n");
    seen.set(name, (seen.get(name) ?? 0) + 1);
    found.set(`${name}\n${seen.get(name)}`, node);
  }
  return found;
}

const spot = (node) => {
  const { x, y } = node.getBoundingClientRect();
  return `${Math.round(x)} ${Math.round(y)}`;
};

// Replaces the children of `root`. Each control keeps its focus, its press and its scroll position.
export function redraw(root, children) {
  const before = new Map([...byIdentity(root)].map(([name, node]) =>
    [name, { node, at: spot(node), top: node.scrollTop, left: node.scrollLeft }]));
  const focused = root.contains(document.activeElement) && document.activeElement;
  const focusedRow = focused && focused.closest("[data-key]");
  const wasEmpty = !root.firstChild;
  root.replaceChildren(...children);

  const successors = new Map();
  const moved = [];
  for (const [name, node] of byIdentity(root)) {
    const old = before.get(name);
    successors.set(old?.node, node);
    if (old?.top || old?.left) node.scrollTo(old.left, old.top);
    if (!presses.has(node)) continue;
    if (presses.has(old?.node)) presses.set(node, Object.assign(presses.get(old.node), { node }));
    moved.push([presses.get(node), !wasEmpty && old?.at !== spot(node)]);
  }
  // A button that has just come under the pointer was not the one aimed at.
  for (const [press, hasMoved] of moved) (hasMoved ? settle : paint)(press);

  if (!focused) return;
  const heir = focused.isConnected ? focused : successors.get(focused);
  const target = heir && !heir.disabled ? heir : (successors.get(focusedRow) ?? root);
  if (target.tabIndex < 0) target.tabIndex = -1;
  target.focus({ preventScroll: true });
}
