// What the pages share that search and turn pages.

import { remember, wholeNumber } from "./address.js";
import { report, searchBox } from "./dom.js";

const TYPING_MS = 200;

// Calls `ask`, and gives its answer to `show` unless a later call's answer has been shown.
export function inOrder(ask, show) {
  let [asked, shown] = [0, 0];
  return async () => {
    const number = ++asked;
    const answer = await ask();
    if (number < shown) return;
    shown = number;
    await show(answer);
  };
}

// A search box that calls `act` when the typing pauses.
export function searchField(label, value, act) {
  let timer;
  function oninput() {
    clearTimeout(timer);
    timer = setTimeout(() => node.isConnected && act(node.value.trim()).catch(report), TYPING_MS);
  }
  const node = searchBox(label, value, oninput);
  return node;
}

// The trail of a `timePager`, as the address holds it.
export const readTrail = (query) => (query.trail ?? "").split(".").map(wholeNumber).filter(Boolean);
export const rememberTrail = (trail) => remember({ trail: trail.join(".") });
