// A session's transcript: its pages, its search and its jumps. The address says which page shows.

import { remember, wholeNumber } from "./address.js";
import { button, card, count, el, muted, offsetPager, region, report } from "./dom.js";
import { entry } from "./entry.js";
import { inOrder, searchField } from "./paging.js";
import { call } from "./rpc.js";

const NEWEST = {
  before: 0, // the page ends below this id,
  from: 0, // or begins at this one
  rising: 0, // oldest first, to read on after a jump
  sought: 0, // the entry to mark
  held: 0, // the newest id at the time when the reader scrolled into the page
  offset: 0, // among a search's hits
  search: "",
};
const LEAD_IN = 3; // entries before a hit

export function transcript(id, query) {
  const place = Object.fromEntries(Object.keys(NEWEST).map((name) =>
    [name, name === "search" ? (query.search ?? "") : wholeNumber(query[name])]));
  let [newestShown, showsHits, watching] = [0, false, false];

  const field = searchField("Search the transcript", place.search, (search) => go({ search }));
  const day = el("input", { type: "date", required: true, min: "1970-01-02", "aria-label": "Date" });
  const finder = el("div", { class: "row finder" }, field,
    el("form", { class: "row", onsubmit }, day, el("button", {}, "Go to date")));
  const caption = region(muted);
  const pagers = [region(pager), region(pager)];
  const list = region(({ entries, sought, search }) =>
    el("ol", { class: "entries" }, entries.map((one) => entry(one, {
      sought: one.id === sought,
      action: search && button("Show in place", () => showInPlace(one.id)),
    }))));

  function pager({ search, offset, total, before, after, rising }) {
    if (search) return offsetPager(offset, total, (to) => turn({ search, offset: to }));
    const step = (label, possible, to) => button(label, () => turn(to), { disabled: !possible });
    return el("div", { class: "row turner" },
      step("Oldest", before, { from: 1, rising: 1 }),
      step("Older", before, { before, rising }),
      step("Newer", after, { from: after + 1, rising }),
      step("Newest", after || rising, {}));
  }

  function describe({ search, total, rising, entries }) {
    if (search) return total ? `${count(total)} found, the best first.` : "Nothing was found.";
    if (!entries.length) return "It is empty.";
    return `${rising ? "Oldest" : "Newest"} first. What is grey has left the view, and is still stored.`;
  }

  async function ask() {
    const { from, search, offset, held } = place;
    const before = place.before || (held && held + 1) || null;
    const params = { session_id: id, before, after: from ? from - 1 : null, search, offset };
    return { ...place, ...await call("session/transcript", params) };
  }

  function show(page) {
    const { entries, search, sought, rising, total, offset, before, after } = page;
    if (!list.isConnected) return;
    const isErased = !search && !entries.length && (place.before || place.from || place.held);
    if (isErased || (page.from && !rising && !after)) return go({});
    newestShown = search ? 0 : (entries.at(-1)?.id ?? 0);
    showsHits = Boolean(search);
    caption.show(describe(page));
    for (const part of pagers) part.show({ search, offset, total, before, after, rising });
    list.show({ entries: search || rising ? entries : entries.toReversed(), sought, search });
    if (!watching) watcher.observe(finder);
    watching = true;
  }

  const refresh = inOrder(ask, show);

  function go(to) {
    remember(Object.assign(place, NEWEST, to));
    showsHits = false;
    if (!place.search && document.activeElement !== field) field.value = "";
    return refresh();
  }

  async function turn(to) {
    await go(to);
    finder.scrollIntoView();
  }

  // The hits stay one step back in the history.
  async function showInPlace(sought) {
    history.pushState(null, "", location.hash);
    await turn({ from: Math.max(1, sought - LEAD_IN), rising: 1, sought });
    list.querySelector(".sought")?.scrollIntoView({ block: "nearest" });
  }

  async function jumpTo(midnight) {
    const { entries: [first] } = await call("session/transcript", { session_id: id, since: midnight / 1000 });
    if (!first) throw new Error("Nothing was said on or after that day.");
    await turn({ from: first.id, rising: 1, sought: first.id });
  }

  function onsubmit(event) {
    event.preventDefault();
    report(null);
    jumpTo(new Date(`${day.value}T00:00`).getTime()).catch(report);
  }

  // New entries would push the newest page along under its reader, so they wait while its top is
  // out of sight. The margin makes all that lies below the window count as in sight.
  const watcher = new IntersectionObserver((changes) => {
    if (!finder.isConnected) return watcher.disconnect();
    if (place.before || place.from || place.search) return;
    const held = changes.at(-1).isIntersecting ? 0 : place.held || newestShown;
    if (held === place.held) return;
    remember(Object.assign(place, { held }));
    if (!held) refresh().catch(() => {}); // the next poll reports a failure
  }, { rootMargin: "0px 0px 100000px 0px" });

  return {
    node: card("Transcript", finder, caption, pagers[0], list, pagers[1]),
    refresh: () => showsHits || refresh(), // hits stay as they are, since a search may read every entry
  };
}
