// Says whether the page can be believed: the badge in the header, and the notice of stale figures.

import { moment } from "./dom.js";
import { LIVE, STARTING } from "./rpc.js";

const link = document.getElementById("link");
const notice = document.getElementById("stale");
let [state, fresh, freshAt] = [LIVE, true, null];

function cause() {
  if (state === STARTING) return "The daemon is starting.";
  if (state === LIVE) return "The daemon has not sent this page's figures.";
  return "The daemon is not answering: it is stopped, frozen or out of reach.";
}

function show() {
  const since = freshAt ? ` What you see is stale, as of ${moment(freshAt)}.` : "";
  const [word, words] = [state === LIVE && !fresh ? "Stale" : state, fresh ? "" : cause() + since];
  // A screen reader would read out the same words each time that they are set.
  if (link.textContent !== word) link.textContent = word;
  if (notice.textContent !== words) notice.textContent = words;
  link.className = `badge ${fresh ? "good" : "warn"}`;
  notice.hidden = fresh;
  document.body.classList.toggle("stale", !fresh);
}

// After a gap, the figures stay stale until the page has read them again.
export function noteState(now) {
  state = now;
  fresh &&= state === LIVE;
  show();
}

export function noteFresh() {
  [fresh, freshAt] = [state === LIVE, Date.now() / 1000];
  show();
}

export function noteLate() {
  fresh = false;
  show();
}
