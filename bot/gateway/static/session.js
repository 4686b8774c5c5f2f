// One session: how its view has changed, what fills it now, and what has left it.

import { describe } from "./changes.js";
import { chart, legend, symbol } from "./chart.js";
import {
  badge, card, count, counted, el, figures, moment, muted, region, share, text, timePager,
} from "./dom.js";
import { call } from "./rpc.js";

const LABELS = {
  user: (who) => who,
  assistant: () => "bot",
  tool_result: (who) => `result of ${who}`,
  context: (who) => `${who}, as context`,
};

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

function standing(view) {
  const list = (title, items) =>
    items.length > 0 && [el("h3", {}, title), el("ul", {}, items.map((item) => el("li", {}, text(item))))];
  return [
    view.summary ? text(view.summary) : muted("Nothing is summarised."),
    list("Pins", view.pins),
    list("Long-term notes", view.notes),
  ];
}

function entry({ id, at, kind, who, place, images, cut, text: words }) {
  const seen = place === "in view" || place === "waiting";
  return el("li", { class: `entry ${kind} ${seen ? "" : "gone"}` },
    el("div", { class: "row muted" },
      el("b", { title: who }, LABELS[kind]?.(who) ?? kind),
      place !== "in view" && badge(place),
      el("span", { class: "end" }, `${moment(at)} · #${id}`)),
    text(words),
    images > 0 && muted(`With ${counted(images, "image")}.`),
    cut > 0 && muted(`${counted(cut, "more character")}; an export has them all.`));
}

export default function session(id) {
  const [chartTrail, transcriptTrail] = [[], []];
  const top = region((view) => figures({
    "Tokens in view": [count(view.tokens), el("small", {}, ` of ${count(view.budget)}`)],
    "Turns in view": count(view.turns),
    Compactions: count(view.compactions),
    "Cache hits": [share(view.cache_hits, view.calls), el("small", {}, ` of ${counted(view.calls, "call")}`)],
  }));
  const history = region(({ events, before, budget, width }) => {
    const steps = events.map(describe);
    const changes = steps.filter((step) => step.kind).reverse();
    return [
      steps.length ? [chart(steps, budget, width), legend()] : muted("There are no turns yet."),
      el("ul", { class: "changes" }, changes.map((step) =>
        el("li", { class: "row" }, symbol(step.kind), el("span", {}, step.words),
          el("span", { class: "end muted" }, moment(step.at))))),
      timePager(chartTrail, before, refresh),
    ];
  });
  const transcript = region(({ entries, before }) => [
    entries.length ? el("ol", { class: "entries" }, entries.map(entry).reverse()) : muted("It is empty."),
    timePager(transcriptTrail, before, refresh),
  ]);
  const [model, filling, summary] = [region(badge), region(parts), region(standing, { class: "tall" })];

  async function refresh() {
    const [view, sizes, page] = await Promise.all([
      call("session/view", { session_id: id }),
      call("session/sizes", { session_id: id, before: chartTrail.at(-1) }),
      call("session/transcript", { session_id: id, before: transcriptTrail.at(-1) }),
    ]);
    for (const part of [top, filling, summary]) part.show(view);
    model.show(view.model);
    history.show({ ...sizes, budget: view.budget, width: history.clientWidth });
    transcript.show(page);
  }

  const chatLink = id.startsWith("api:") &&
    el("a", { class: "end", href: `#/chat/${encodeURIComponent(id.slice(4))}` }, "Open the chat");
  const nodes = [
    el("div", { class: "row" }, el("h1", {}, id), model, chatLink),
    top,
    card("Size of the view", history),
    el("div", { class: "columns" }, card("What fills it now", filling), card("Summary", summary)),
    card("Transcript", muted("Newest first. What is grey has left the view, and is still stored."), transcript),
  ];
  return { title: id, nodes, refresh, follows: id };
}
