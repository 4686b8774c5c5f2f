// Shows the page that the address names, and keeps it fresh.
//
// A page is a function of the address's id and query. It returns { title, nodes, refresh }, and
// perhaps `follows` (a session id or "*", whose events make it refresh), `onUpdate` and `onState`.

import { address, keepScroll, restoreScroll } from "./address.js";
import chat from "./chat.js";
import { report } from "./dom.js";
import { noteFresh, noteLate, noteState } from "./freshness.js";
import health from "./health.js";
import jobs from "./jobs.js";
import pairing from "./pairing.js";
import { LIVE, Offline, PATIENCE_MS, call, connect } from "./rpc.js";
import session from "./session.js";
import sessions from "./sessions.js";
import spend from "./spend.js";

const PAGES = new Map(Object.entries({ sessions, jobs, spend, pairing, chat }));
const POLL_MS = 5000; // for what changes without an event
const main = document.querySelector("main");
let page;

function complain(error) {
  if (!(error instanceof Offline)) report(error); // the header shows that already
}

async function load(target) {
  const late = () => target === page && noteLate();
  const deadline = setTimeout(late, PATIENCE_MS);
  try {
    await target.refresh();
    if (target !== page) return;
    if (target.failed) report(null);
    if (!target.loaded) restoreScroll();
    Object.assign(target, { loaded: true, failed: false });
    noteFresh();
  } catch (error) {
    if (target !== page || error instanceof Offline) return;
    target.failed = true;
    report(error);
    if (target.loaded) late();
  } finally {
    clearTimeout(deadline);
  }
}

// One at a time and with a rest after it, however fast events come.
async function refresh(target = page) {
  target.due = true;
  if (target.refreshing) return;
  target.refreshing = true;
  while (target.due && target === page) {
    target.due = false;
    await load(target);
    await new Promise((resume) => setTimeout(resume, target.follows === "*" && target.loaded ? 2000 : 200));
  }
  target.refreshing = false;
}

function follow() {
  if (page.follows) call("session/subscribe", { session_id: page.follows }).catch(complain);
  refresh();
}

function show() {
  const { path, name, id, query } = address();
  if (page?.follows) call("session/unsubscribe", { session_id: page.follows }).catch(complain);
  page = (name === "sessions" && id ? session : (PAGES.get(name) ?? health))(id, query);
  page.path = path;
  document.title = `${page.title} · Longthread`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${PAGES.has(name) ? name : ""}` ? "page" : null;
  }
  report(null);
  main.replaceChildren(...page.nodes);
  (main.querySelector("textarea") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
  follow();
}

function onState(state) {
  noteState(state);
  page.onState?.(state);
  if (state !== LIVE) return;
  report(null);
  follow();
}

function onUpdate(update) {
  page.onUpdate?.(update);
  if (update.type !== "preview" && !document.hidden) refresh();
}

// After Back, the address changes a moment before the page does.
const saveScroll = () => page.loaded && page.path === address().path && keepScroll();

addEventListener("hashchange", show);
addEventListener("scrollend", saveScroll);
addEventListener("click", saveScroll, { capture: true }); // a link may leave before a scroll has ended
addEventListener("beforeunload", saveScroll);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
setInterval(() => document.hidden || refresh(), POLL_MS);
show();
connect(onState, onUpdate);
