// Who may use the bot: requests, pairings, and the people who were allowed or banned.

import { remember } from "./address.js";
import { badge, button, card, el, lines, moment, muted, region, report, searchBox } from "./dom.js";
import { namesOf } from "./names.js";
import { call } from "./rpc.js";

const ID = /^([a-z]+:)?\d+$|^<@!?\d+>$/i;
const GROUNDS = {
  admins: "being an admin",
  allow_from: "allow_from in the configuration",
  group_allow_from: "group_allow_from, in those groups",
  pairing: "a pairing",
  allow_chats: "allow_chats, in those groups",
  allow_roles: "allow_roles, where they have such a role",
};

const isIdOf = (typed, person) => [person, person.split(":")[1]].includes(typed.toLowerCase());
const folded = (words) => words.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const matches = (one, search) =>
  folded(search).split(/\s+/).every((word) => folded(`${one.name} ${one.person} ${one.code ?? ""}`).includes(word));

export default function pairing(_, query) {
  const search = searchBox("Find a person by name or id", query.search, () => {
    remember({ search: search.value });
    refresh().catch(report);
  });

  function act(label, one, method, { params = { person: one.person }, tone } = {}) {
    async function send() {
      const { admitted_by, message } = await call(method, params).finally(refresh);
      outcome.show({ one, message, grounds: method === "pairing/revoke" ? admitted_by : [] });
    }
    return button(label, send, { class: tone, "aria-label": `${label} ${one.person}` });
  }

  const ban = (one) => act("Ban", one, "access/ban", { tone: "danger" });
  const revoke = (one, label = "Revoke") => act(label, one, "pairing/revoke");

  function stillAdmitted(one, grounds) {
    const through = grounds.map((ground) => GROUNDS[ground] ?? ground).join("; ");
    return el("div", { class: "card alarm", "data-key": one.person }, el("div", { class: "row" },
      el("p", {}, el("bdi", {}, one.name || one.person), ` is still admitted, through ${through}. A ban keeps them out.`),
      el("div", { class: "end" }, ban(one))));
  }

  const outcome = region(({ one, grounds, message }) => el("div", {},
    grounds?.length ? stillAdmitted(one, grounds) : message && card("", el("p", {}, message))),
  { class: "outcome", "aria-live": "polite" });
  outcome.show({});

  const body = region(({ pairings, access, found, words }) => {
    const has = (people, one) => people.some(({ person }) => person === one.person);
    const line = (one, detail, ...buttons) =>
      el("li", { class: "row", "data-key": one.person },
        el("div", { class: "who" }, el("b", {}, el("bdi", {}, one.name || one.person)),
          muted(one.name && one.person, one.name && detail && " · ", detail)),
        el("div", { class: "row end" }, buttons));
    const unlessBanned = (one, ...buttons) => (has(access.banned, one) ? badge("banned", "bad") : buttons);
    const since = (at) => `since ${moment(at)}`;
    const section = (title, people, draw, whenEmpty, hint) => {
      const shown = people.filter((one) => matches(one, words));
      return (!words || shown.length > 0) && el("section", { class: "card", "data-key": title },
        el("h2", {}, title), hint && muted(hint), lines(shown.map(draw), whenEmpty));
    };
    const match = (one) => line(one, "", act("Allow", one, "access/allow"), ban(one));
    const listed = [...pairings, ...access.admins, ...access.banned].filter((one) => matches(one, words));
    const others = found.filter((one) => !listed.some(({ person }) => isIdOf(one.person, person)));
    return [
      words && (others.length > 0 || !listed.length) && el("section", { class: "card", "data-key": "Found" },
        el("h2", {}, "Found"),
        lines(others.map(match), "Nobody of that name has chatted with the bot. Try their id, such as telegram:12345.")),
      section("Requests", pairings.filter((one) => !one.approved_at),
        (one) => line(one, ["code ", el("code", {}, one.code), ` · ${moment(one.asked_at)}`],
          unlessBanned(one, act("Approve", one, "pairing/approve", { params: { code: one.code }, tone: "primary" }),
            revoke(one, "Decline"), ban(one))),
        "Nobody is waiting.", "Anyone can choose any name. Approve a code only if its owner has told it to you."),
      section("Paired", pairings.filter((one) => one.approved_at),
        (one) => line(one, since(one.approved_at), revoke(one), unlessBanned(one, ban(one))), "Nobody is paired.",
        "Approved or allowed by an admin. Those in allow_from need no pairing."),
      section("Banned", access.banned, (one) => line(one, since(one.at), act("Unban", one, "access/unban")),
        "Nobody is banned."),
      section("Admins", access.admins,
        (one) => line(one, one.source === "claim" ? "by /claim" : "in the configuration"),
        "There is none yet. Send /claim to the bot with the code from its log."),
    ];
  }, { class: "stacked" });

  async function refresh() {
    const words = search.value.trim();
    const [pairings, access, found] = await Promise.all([
      call("pairing/list"), call("access/list"), words ? call("names/find", { search: words }) : [],
    ]);
    // Someone who has never written can only be named by id.
    if (ID.test(words) && !found.some(({ person }) => isIdOf(words, person))) found.unshift({ person: words, name: "" });
    const nameless = [...pairings, ...access.admins, ...access.banned].filter((one) => !one.name);
    const { people } = await namesOf(nameless.map((one) => one.person));
    for (const one of nameless) one.name = people[one.person] ?? "";
    if (words === search.value.trim()) body.show({ pairings, access, found, words });
  }

  const nodes = [el("div", { class: "row" }, el("h1", {}, "Pairing"), search), body, outcome];
  return { title: "Pairing", nodes, refresh };
}
