import { remember, wholeNumber } from "./address.js";
import { reachedCaps } from "./caps.js";
import {
  card, cost, count, counted, el, figures, muted, region, report, searchBox, share, table,
} from "./dom.js";
import { chatName, namesOf, personName, withId } from "./names.js";
import { call } from "./rpc.js";

const PERIODS = [1, 7, 14, 30, 90];
const USUAL_PERIOD = 30; // as in `longthread usage`

const tokens = (line) => line.input_tokens + line.output_tokens;
const hits = (line) => share(line.calls - line.cache_misses, line.calls);
const sums = (line) => [count(line.calls), count(tokens(line)), hits(line), cost(line)];

function split(heading, { lines, others }, name = (id) => id) {
  const rows = lines.map((line) => [name(line.id, line.name), ...sums(line)]);
  if (others.count) rows.push([el("span", { class: "muted" }, counted(others.count, "other")), ...sums(others)]);
  return el("div", { class: "sums" }, table([heading, ">Calls", ">Tokens", ">Hits", ">Cost"], rows, "No calls."));
}

function bars(days) {
  const highest = Math.max(...days.map(tokens));
  const piece = (tone, size) => el("i", { class: tone, style: { height: `${(100 * size) / (highest || 1)}%` } });
  const key = (tone, name) => el("span", {}, el("i", { class: tone }), name);
  return [
    el("div", { class: "bars" }, days.map((day) => {
      const title = `${day.day}: ${count(tokens(day))} tokens, cost ${cost(day)}, cache hits ${hits(day)}`;
      return el("div", { title, role: "img", "aria-label": title },
        piece("part2", day.output_tokens),
        piece("part5", day.input_tokens - day.cache_read_tokens),
        piece("part4", day.cache_read_tokens));
    })),
    el("div", { class: "row muted" }, days[0].day, el("span", { class: "end" }, days.at(-1).day)),
    el("div", { class: "row legend" },
      key("part4", "input from the cache"), key("part5", "other input"), key("part2", "output"),
      el("span", { class: "end" }, `highest day: ${count(highest)}`)),
  ];
}

function overview({ caps, names, total, days, timezone, providers, purposes }) {
  const today = days.at(-1);
  const dates = days.length > 1 ? `${days[0].day} to ${today.day}` : today.day;
  return [
    reachedCaps(caps, names),
    figures({
      Cost: cost(total),
      Tokens: count(tokens(total)),
      "Input from the cache": share(total.cache_read_tokens, total.input_tokens),
      "Cache hits today": [hits(today), el("small", {}, ` of ${counted(today.calls, "call")}`)],
    }),
    muted(`${dates} (${timezone}): ${counted(total.calls, "call")}, of which ${count(total.cache_misses)} missed the cache; `,
      `${count(total.input_tokens)} tokens of input, of which ${count(total.cache_read_tokens)} were cached; `,
      `${count(total.output_tokens)} of output.`,
      total.unpriced_calls > 0 &&
        ` The price of ${counted(total.unpriced_calls, "call")} is unknown: set the provider's prices.`),
    days.length > 1 && card("Tokens by day", bars(days)),
    el("div", { class: "columns" },
      card("By provider", split("Provider", providers)),
      card("By purpose", split("Purpose", purposes))),
  ];
}

export default function spend(_, query) {
  const chosen = PERIODS.find((days) => days === wholeNumber(query.days)) ?? USUAL_PERIOD;
  const period = el("select", { class: "end", "aria-label": "Period", onchange: change }, PERIODS.map((days) =>
    el("option", { value: days, selected: days === chosen }, days > 1 ? `Last ${days} days` : "Today")));
  const search = searchBox("Filter by name or id", query.search, change);
  const top = region(overview, { class: "stacked" });
  const ranks = region(({ people, chats, jobs }) => [
    card("By person", split("Person", people, withId(personName))),
    card("By chat", split("Chat", chats, withId(chatName))),
    card("By job", split("Job, or its chat", jobs, withId(chatName))),
  ], { class: "stacked" });
  const choice = () => ({ days: Number(period.value), search: search.value });

  async function refresh() {
    const asked = choice();
    const [{ people, chats, jobs, ...rest }, { caps }] =
      await Promise.all([call("usage/report", asked), call("daemon/status")]);
    const names = await namesOf(caps.map((cap) => cap.account));
    if (JSON.stringify(asked) !== JSON.stringify(choice())) return; // a later choice is on its way
    top.show({ ...rest, caps, names });
    ranks.show({ people, chats, jobs });
  }

  function change() {
    remember(choice());
    refresh().catch(report);
  }

  const nodes = [
    el("div", { class: "row" }, el("h1", {}, "Spend"), period), top,
    el("div", { class: "row" }, el("h2", {}, "Who spent the most"), search), ranks,
  ];
  return { title: "Spend", nodes, refresh };
}
