// The daily caps that are reached, for Health and Spend.

import { badge, count, el, moment, money, muted } from "./dom.js";
import { chatName, personName, withId } from "./names.js";

function blocked({ scope, account }, names) {
  if (scope === "person") return withId(personName)(account, names.people[account]);
  return scope === "chat" ? ["The chat ", withId(chatName)(account, names.chats[account])] : "Everyone";
}

function cap(one, names) {
  const [amount, unit] = one.unit === "cost" ? [money, "in cost"] : [count, "tokens"];
  return el("li", { "data-key": `${one.key} ${one.account}` },
    el("div", { class: "row" }, el("b", { class: "who" }, blocked(one, names)), badge("blocked", "bad end")),
    muted(`${amount(one.spent)} of ${amount(one.cap)} ${unit} (limits.${one.key}). `,
      `It resets ${moment(one.resets_at, one.timezone)}.`));
}

export const reachedCaps = (caps, names) => caps.length > 0 &&
  el("section", { class: "card alarm" }, el("h2", {}, "Daily caps that are reached"),
    el("ul", { class: "lines scrolls short" }, caps.map((one) => cap(one, names))));
