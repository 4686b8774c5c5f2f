// One session: how its view has changed, what fills it now, and what has left it.

import { describe, endingAt } from "./changes.js";
import { chart, legend, symbol } from "./chart.js";
import {
  badge, card, count, counted, el, figures, moment, muted, region, share, text, timePager,
} from "./dom.js";
import { inOrder, readTrail, rememberTrail } from "./paging.js";
import { call } from "./rpc.js";
import { transcript } from "./transcript.js";

function heading({ id, found, name, model }) {
  if (found === false) return el("h1", {}, "Session not found");
  return [
    el("h1", { dir: "auto" }, name || id),
    name && el("span", { class: "muted" }, id),
    model && badge(model),
    id.startsWith("api:") &&
      el("a", { class: "end", href: `#/chat/${encodeURIComponent(id.slice(4))}` }, "Open the chat"),
  ];
}

const totals = (view) => figures({
  "Tokens in view": [count(view.tokens), el("small", {}, ` of ${count(view.budget)}`)],
  "Turns in view": count(view.turns),
  Compactions: count(view.compactions),
  "Cache hits": [share(view.cache_hits, view.calls), el("small", {}, ` of ${counted(view.calls, "call")}`)],
});

function parts(view) {
  const filled = Object.entries(view.parts)
    .map(([name, tokens], n) => ({ name, tokens, tone: `part${n}` }))
    .filter((part) => part.tokens);
  return [
    el("div", { class: "stack" },
      filled.map((part) => el("i", { class: part.tone, style: { flexGrow: part.tokens } }))),
    el("ul", { class: "parts" }, filled.map((part) =>
      el("li", {}, el("i", { class: part.tone }), part.name, el("b", {}, count(part.tokens))))),
  ];
}

function standing({ pins, notes }) {
  const list = (title, items) => items.length > 0 &&
    [el("h3", {}, title), el("ol", { "data-key": title }, items.map((item) => el("li", {}, text(item))))];
  return [list("Pins", pins), list("Long-term notes", notes)];
}

export default function session(id, query) {
  const trail = readTrail(query);
  const history = region(({ events, before, depth, tokens, budget, width }) => {
    const steps = events.map(describe);
    const changes = steps.filter((step) => step.kind).reverse();
    return [
      steps.length
        ? [chart(depth ? steps : endingAt(tokens, steps), budget, width), legend()]
        : muted("There are no turns yet."),
      el("ul", { class: "changes", "data-key": "changes" }, changes.map((step) =>
        el("li", { class: "row" }, symbol(step.kind), el("span", {}, step.words),
          el("span", { class: "end muted" }, moment(step.at))))),
      timePager(trail, before, turned),
    ];
  });
  const title = region(heading, { class: "row heading" });
  const [top, filling, kept] = [region(totals), region(parts), region(standing, { class: "card standing" })];
  const summary = region((words) => (words ? text(words) : muted("Nothing is summarised.")), { class: "tall" });
  const entries = transcript(id, query);
  const missing = el("p", { class: "text", hidden: true },
    `Nothing is stored of “${id}”. It may have been erased with /forget. `,
    el("a", { href: "#/sessions" }, "See all sessions"));
  const body = el("div", { class: "stacked", hidden: true },
    top,
    kept,
    card("Size of the view", history),
    el("div", { class: "columns" }, card("What fills it now", filling), card("Summary", summary)),
    entries.node);

  function show([view, sizes]) {
    const { found, name, model, pins, notes, tokens, budget } = view;
    title.show({ id, found, name, model });
    [missing.hidden, body.hidden, kept.hidden] = [found, !found, !pins.length && !notes.length];
    top.show(view);
    filling.show({ parts: view.parts });
    kept.show({ pins, notes });
    summary.show(view.summary);
    history.show({ ...sizes, depth: trail.length, tokens, budget, width: history.clientWidth });
  }

  const refreshView = inOrder(() => Promise.all([
    call("session/view", { session_id: id }),
    call("session/sizes", { session_id: id, before: trail.at(-1), pins: 1 }),
  ]), show);

  function turned() {
    rememberTrail(trail);
    return refreshView();
  }

  title.show({ id });
  const refresh = () => Promise.all([refreshView(), entries.refresh()]);
  return { title: id, nodes: [title, missing, body], refresh, follows: id };
}
