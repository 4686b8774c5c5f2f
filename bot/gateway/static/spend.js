import { card, count, el, figures, money, muted, region, report, sessionLink, share, table } from "./dom.js";
import { call } from "./rpc.js";

const SUMS = ["calls", "input_tokens", "output_tokens", "cache_read_tokens", "cache_misses", "cost"];

const sum = (lines) =>
  Object.fromEntries(SUMS.map((key) => [key, lines.reduce((total, line) => total + line[key], 0)]));
const tokens = (line) => line.input_tokens + line.output_tokens;
const hits = (line) => share(line.calls - line.cache_misses, line.calls);

function split(heading, lines, link = String) {
  const rows = [...Map.groupBy(lines, (line) => line.name)]
    .map(([name, group]) => ({ name, ...sum(group) }))
    .sort((a, b) => b.cost - a.cost || tokens(b) - tokens(a))
    .map((line) => [link(line.name), count(line.calls), count(tokens(line)), hits(line), money(line.cost)]);
  return table([heading, ">Calls", ">Tokens", ">Hits", ">Cost"], rows, "No calls.");
}

function bars(days) {
  const totals = days.map((day) => sum(day.providers));
  const highest = Math.max(1, ...totals.map(tokens));
  const piece = (tone, size) => el("i", { class: tone, style: { height: `${(100 * size) / highest}%` } });
  const key = (tone, name) => el("span", {}, el("i", { class: tone }), name);
  return [
    el("div", { class: "bars" }, totals.map((total, n) => {
      const title = `${days[n].day}: ${count(tokens(total))} tokens, cost ${money(total.cost)}`;
      return el("div", { title, role: "img", "aria-label": title },
        piece("part2", total.output_tokens),
        piece("part5", total.input_tokens - total.cache_read_tokens),
        piece("part4", total.cache_read_tokens));
    })),
    el("div", { class: "row muted" }, days[0].day, el("span", { class: "end" }, days.at(-1).day)),
    el("div", { class: "row legend" },
      key("part4", "input from the cache"), key("part5", "other input"), key("part2", "output"),
      el("span", { class: "end" }, `highest day: ${count(Math.max(...totals.map(tokens)))}`)),
  ];
}

export default function spend() {
  const span = el("select", { class: "end", "aria-label": "Period", onchange: () => refresh().catch(report) },
    [7, 14, 30, 90].map((days) => el("option", { value: days, selected: days === 14 }, `Last ${days} days`)));
  const body = region((days) => {
    const all = (title) => days.flatMap((day) => day[title]);
    const total = sum(all("providers"));
    const linked = (id) => (id.startsWith("job:") ? id : sessionLink(id));
    return [
      figures({
        Cost: money(total.cost),
        Tokens: count(tokens(total)),
        "Calls that hit the cache": hits(total),
        "Input from the cache": share(total.cache_read_tokens, total.input_tokens),
      }),
      card("Tokens by day", bars(days)),
      el("div", { class: "columns" },
        card("By provider", split("Provider", all("providers"))),
        card("By purpose", split("Purpose", all("purposes")))),
      card("Today's costliest chats", split("Chat", days.at(-1).chats, linked),
        muted("Costs follow the providers' prices in the configuration. longthread usage lists every chat and person.")),
    ];
  }, { class: "stacked" });

  // Only today can change, so the other days are read once.
  let days = [];
  async function refresh() {
    const [today] = await call("usage/days", { days: 1 });
    const known = days.length === Number(span.value) && days.at(-1).day === today.day;
    days = known ? days.with(-1, today) : await call("usage/days", { days: Number(span.value) });
    body.show(days);
  }

  return { title: "Spend", nodes: [el("div", { class: "row" }, el("h1", {}, "Spend"), span), body], refresh };
}
