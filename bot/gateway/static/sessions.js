// Every session by name, the latest first.

import { remember, wholeNumber } from "./address.js";
import { card, count, el, moment, offsetPager, region, sessionLink, table } from "./dom.js";
import { inOrder, searchField } from "./paging.js";
import { call } from "./rpc.js";

function row({ session_id: id, name, member, entries, last_at: at }) {
  const unnamed = member && !name.includes(member) && [" · with ", el("bdi", {}, member)];
  return [[sessionLink(id, name), name && el("small", {}, id, unnamed)], count(entries), moment(at)];
}

export default function sessions(_, query) {
  const place = { search: query.search ?? "", offset: wholeNumber(query.offset) };
  const list = region(({ sessions: listed, total, search, offset }) => [
    table(["Session", ">Entries", ">Last active"], listed.map(row),
      search ? "No session has such a name or id." : "There are no sessions yet."),
    offsetPager(offset, total, turn),
  ], { class: "sessions" });

  const refresh = inOrder(
    async () => ({ ...place, ...await call("session/list", place) }),
    (page) => (page.offset && !page.sessions.length && list.isConnected ? go({ offset: 0 }) : list.show(page)));

  function go(to) {
    remember(Object.assign(place, to));
    return refresh();
  }

  async function turn(offset) {
    await go({ offset });
    scrollTo(0, 0);
  }

  const field = searchField("Name or id", place.search, (search) => go({ search, offset: 0 }));
  const nodes = [el("div", { class: "row" }, el("h1", {}, "Sessions"), field), card("", list)];
  return { title: "Sessions", nodes, refresh, follows: "*" };
}
