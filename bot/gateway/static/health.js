import { reachedCaps } from "./caps.js";
import { describe } from "./changes.js";
import { badge, card, cost, count, el, figures, lines, moment, muted, region, text } from "./dom.js";
import { chatName, namesOf } from "./names.js";
import { call } from "./rpc.js";

const SHOWN_EVENTS = 12;
const UNSHOWN = ["message", "preview", "compact_boundary", "checkpoint_created"];
const STATES = { up: ["ok", "good"], down: ["down", "bad"], unknown: ["not called yet", ""] };
const NO_NAMES = { people: {}, chats: {} };

function part(name, state, ...details) {
  const [word, tone] = STATES[state];
  return el("li", { "data-key": name },
    el("div", { class: "row" }, el("b", {}, name), badge(word, `${tone} end`)), details);
}

const checks = (problems, whenEmpty) => lines(Object.entries(problems).map(([name, problem]) =>
  part(name, problem ? "down" : "up", problem && muted(problem))), whenEmpty);

const provider = ({ name, model, state, since, error, error_at }) => part(name, state,
  muted(model, state === "down" && ` · down since ${moment(since)}`),
  error && el("div", { class: state === "down" ? "reason" : "muted" }, text(`Last error, ${moment(error_at)}: ${error}`)));

function words(event) {
  const { words: change, sizes } = describe(event);
  if (event.type === "compact_failed") return `A summary did not finish: ${event.reason}`;
  if (event.type !== "turn_finished") return change ?? event.type.replaceAll("_", " ");
  return `Turn ${event.outcome}, with ${count(sizes[0])} tokens in view`;
}

// A figure that the store could not give is not shown as 0.
const known = (value, format = count) => (value === undefined ? "–" : format(value));

export default function health() {
  const events = [];
  const status = region(({ queues, today, channels, store, mcp_servers, providers, caps, names }) => [
    reachedCaps(caps, names),
    figures({
      "Waiting for an answer": known(queues.inbox),
      "Waiting to be sent": known(queues.outbox),
      "Tokens today": known(today.tokens),
      "Cost today": known(today.cost, () => cost(today)),
    }),
    el("div", { class: "columns" },
      card("Providers", lines(providers.map(provider), "None is in use.")),
      card("Channels and store", checks({ ...channels, store }))),
    card("MCP servers", checks(mcp_servers, "None is configured.")),
  ], { class: "stacked" });
  const feed = region(({ latest, names }) => lines(latest.map((event) =>
    el("li", { class: "row", "data-key": `${event.session_id} ${event.at}` },
      chatName(event.session_id, names.chats[event.session_id]), el("span", {}, words(event)),
      el("span", { class: "end muted" }, moment(event.at)))), "Events appear here as they happen."));

  async function refresh() {
    const now = await call("daemon/status");
    const ids = [...now.caps.map((cap) => cap.account), ...events.map((event) => event.session_id)];
    // Names are in the store, and this page must still tell that the store is down.
    const names = await namesOf(ids).catch(() => NO_NAMES);
    status.show({ ...now, names });
    feed.show({ latest: events, names });
  }

  function onUpdate(event) {
    if (UNSHOWN.includes(event.type)) return;
    events.unshift(event);
    events.splice(SHOWN_EVENTS);
  }

  const nodes = [el("h1", {}, "Health"), status, card("Live events", feed)];
  return { title: "Health", nodes, refresh, onUpdate, follows: "*" };
}
