import { describe } from "./changes.js";
import { badge, card, count, el, figures, moment, money, muted, region, sessionLink } from "./dom.js";
import { call } from "./rpc.js";

const SHOWN_EVENTS = 12;
const UNSHOWN = ["message", "preview", "compact_boundary", "checkpoint_created"];

const checks = (problems, whenEmpty) => {
  const rows = Object.entries(problems).map(([name, problem]) =>
    el("li", { class: "row" }, el("b", {}, name), problem && el("span", { class: "muted" }, problem),
      problem ? badge("down", "bad end") : badge("ok", "good end")));
  return rows.length ? el("ul", { class: "lines" }, rows) : muted(whenEmpty);
};

function words(event) {
  const { words: change, sizes } = describe(event);
  if (event.type === "compact_failed") return `A summary did not finish: ${event.reason}`;
  if (event.type !== "turn_finished") return change ?? event.type.replaceAll("_", " ");
  return `Turn ${event.outcome}, with ${count(sizes[0])} tokens in view`;
}

export default function health() {
  const events = [];
  const status = region(({ queues, today, channels, store, mcp_servers }) => [
    figures({
      "Waiting for an answer": count(queues.inbox ?? 0),
      "Waiting to be sent": count(queues.outbox ?? 0),
      "Tokens today": count(today.tokens ?? 0),
      "Cost today": money(today.cost ?? 0),
    }),
    el("div", { class: "columns" },
      card("Channels and store", checks({ ...channels, store })),
      card("MCP servers", checks(mcp_servers, "None is configured."))),
  ], { class: "stacked" });
  const feed = region((latest) => !latest.length ? muted("Events appear here as they happen.") :
    el("ul", { class: "lines" }, latest.map((event) =>
      el("li", { class: "row" }, sessionLink(event.session_id), words(event),
        el("span", { class: "end muted" }, moment(event.at))))));

  async function refresh() {
    feed.show(events);
    status.show(await call("daemon/status"));
  }

  function onUpdate(event) {
    if (UNSHOWN.includes(event.type)) return;
    events.unshift(event);
    events.splice(SHOWN_EVENTS);
  }

  const nodes = [el("h1", {}, "Health"), status, card("Live events", feed)];
  return { title: "Health", nodes, refresh, onUpdate, follows: "*" };
}
