import { button, card, el, moment, muted, region } from "./dom.js";
import { call } from "./rpc.js";

export default function pairing() {
  const act = (label, one, method, params, tone) =>
    button(label, () => call(method, params).then(refresh), { class: tone, "aria-label": `${label} ${one.person}` });
  const line = (one, detail, ...buttons) =>
    el("li", { class: "row" },
      el("div", {}, el("b", {}, el("bdi", {}, one.name || one.person)), muted(`${one.person} · `, detail)),
      el("div", { class: "row end" }, buttons));
  const request = (one) => line(one, ["code ", el("code", {}, one.code), ` · ${moment(one.asked_at)}`],
    act("Approve", one, "pairing/approve", { code: one.code }, "primary"),
    act("Decline", one, "pairing/revoke", { person: one.person }));
  const paired = (one) => line(one, `since ${moment(one.approved_at)}`,
    act("Revoke", one, "pairing/revoke", { person: one.person }));
  const list = (lines, whenEmpty) => (lines.length ? el("ul", { class: "lines" }, lines) : muted(whenEmpty));
  const body = region((all) => [
    card("Requests",
      muted("Anyone can choose any name. Approve a code only if its owner has told it to you."),
      list(all.filter((one) => !one.approved_at).map(request), "Nobody is waiting.")),
    card("Paired", list(all.filter((one) => one.approved_at).map(paired), "Nobody is paired.")),
  ], { class: "stacked" });

  async function refresh() {
    body.show(await call("pairing/list"));
  }

  return { title: "Pairing", nodes: [el("h1", {}, "Pairing"), body], refresh };
}
