import { card, count, el, moment, offsetPager, region, report, sessionLink, table } from "./dom.js";
import { call } from "./rpc.js";

export default function sessions() {
  let offset = 0;
  const search = el("input", {
    type: "search", class: "end", placeholder: "Filter by id", "aria-label": "Filter by id",
    oninput: () => go(0).catch(report),
  });
  const list = region((page) => [
    table(["Session", ">Entries", ">Last active"],
      page.sessions.map((one) => [sessionLink(one.session_id), count(one.entries), moment(one.last_at)]),
      "There are no such sessions yet."),
    offsetPager(offset, page.total, go),
  ]);

  async function go(to) {
    offset = to;
    list.show(await call("session/list", { search: search.value, offset }));
  }

  const nodes = [el("div", { class: "row" }, el("h1", {}, "Sessions"), search), card("", list)];
  return { title: "Sessions", nodes, refresh: () => go(offset), follows: "*" };
}
