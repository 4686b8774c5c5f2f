// One entry of a transcript.

import { badge, counted, el, moment, muted, text } from "./dom.js";

const LABELS = {
  user: (who) => who,
  assistant: () => "bot",
  tool_result: (who) => `result of ${who}`,
  context: (who) => `${who}, as context`,
};
const SEEN = { "in view": "", waiting: "", recalled: "recalled" }; // each place's class

function placed(place) {
  if (place === "recalled") return badge("recalled, in view", "good");
  return place !== "in view" && badge(place);
}

// A search's hit has an `excerpt`, which stands for its text.
export function entry({ id, at, kind, who, place, images, cut, recalled, excerpt, text: words }, { sought, action }) {
  const classes = ["entry", kind, SEEN[place] ?? "gone", sought && "sought"].filter(Boolean);
  return el("li", { class: classes.join(" "), "data-key": id },
    el("div", { class: "row muted" },
      el("b", { title: who, dir: "auto" }, LABELS[kind]?.(who) ?? kind),
      placed(place),
      el("span", { class: "end" }, `${moment(at)} · #${id}`),
      action),
    text(excerpt ?? words),
    recalled && el("details", {}, el("summary", {}, "Recalled for this message"), text(recalled.trim())),
    images > 0 && muted(`With ${counted(images, "image")}.`),
    !excerpt && cut > 0 && muted(`${counted(cut, "more character")}; an export has them all.`));
}
