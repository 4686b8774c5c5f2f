// Building the page. A string only ever becomes a text node, and the CSP forbids any other way.

import { acting, redraw } from "./controls.js";

export { report } from "./controls.js";

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => [children].flat(Infinity).filter((child) => child || child === 0);

export const el = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// A part that `show(data)` redraws only if the data changed. Give each of its rows a `data-key`.
export function region(draw, attributes = {}) {
  const node = el("div", attributes);
  let shown;
  node.show = (data) => {
    if (shown !== (shown = JSON.stringify(data))) redraw(node, present(draw(data)));
  };
  return node;
}

export const button = (label, act, attributes = {}) =>
  acting(el("button", { type: "button", ...attributes }, label), act);

export const card = (title, ...children) =>
  el("section", { class: "card" }, title && el("h2", {}, title), children);
export const muted = (...children) => el("p", { class: "muted" }, children);
export const badge = (text, tone = "") => el("span", { class: `badge ${tone}` }, text);
export const text = (words) => el("div", { class: "text", dir: "auto" }, words);
export const sessionLink = (id, name) =>
  el("a", { href: `#/sessions/${encodeURIComponent(id)}`, title: name && id }, el("bdi", {}, name || id));

export const lines = (items, whenEmpty) => (items.length ? el("ul", { class: "lines" }, items) : muted(whenEmpty));

export const searchBox = (label, value, oninput) =>
  el("input", { type: "search", class: "end", placeholder: label, "aria-label": label, value, oninput });

export const figures = (named) =>
  el("dl", { class: "figures" }, Object.entries(named).map(([name, value]) =>
    el("div", { class: "card" }, el("dt", {}, name), el("dd", {}, value))));

// A heading that starts with ">" is of a column of numbers.
export function table(headings, rows, whenEmpty) {
  if (!rows.length) return muted(whenEmpty);
  const cell = (tag, column, content) =>
    el(tag, headings[column].startsWith(">") ? { class: "number", "data-label": headings[column].slice(1) } : {}, content);
  return el("div", { class: "scrolls" }, el("table", {},
    el("thead", {}, el("tr", {}, headings.map((name, n) => cell("th", n, name.replace(">", ""))))),
    el("tbody", {}, rows.map((row) => el("tr", {}, row.map((value, n) => cell("td", n, value)))))));
}

export const PAGE = 50;

export function offsetPager(offset, total, go) {
  return (offset > 0 || total > PAGE) && el("div", { class: "row pager" },
    button("Previous", () => go(Math.max(0, offset - PAGE)), { disabled: !offset }),
    muted(`${count(offset + 1)}–${count(Math.min(offset + PAGE, total))} of ${count(total)}`),
    button("Next", () => go(offset + PAGE), { disabled: offset + PAGE >= total }));
}

// Pages back in time. `trail` holds the `before` of each page that was turned to.
export function timePager(trail, before, refresh) {
  const turn = (change) => () => {
    change();
    return refresh();
  };
  return Boolean(before || trail.length) && el("div", { class: "row pager" },
    button("Older", turn(() => trail.push(before)), { disabled: !before }),
    button("Newer", turn(() => trail.pop()), { disabled: !trail.length }));
}

export const count = (number) => number.toLocaleString();
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const money = (amount) => amount.toFixed(4); // as `longthread usage` prints it
export const share = (part, whole) => (whole ? `${Math.round((100 * part) / whole)}%` : "–");

export function cost({ cost: known, unpriced_calls }) {
  if (!unpriced_calls) return money(known);
  return known ? `${money(known)} + unknown` : "unknown";
}

const MOMENT = {
  year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short",
};
const formats = new Map();

function formatIn(timeZone) {
  try {
    return new Intl.DateTimeFormat([], { ...MOMENT, timeZone });
  } catch {
    return formatIn("UTC"); // the daemon may know a zone that the browser does not
  }
}

// A time with its zone's name: in `zone`, else in the browser's.
export function moment(at, zone) {
  if (!formats.has(zone)) formats.set(zone, formatIn(zone));
  return at == null ? "–" : formats.get(zone).format(at * 1000);
}
