// Shows the page that the address names, and keeps it fresh.
//
// A page is a function that returns { title, nodes, refresh }, and perhaps `follows` (a session id
// or "*", whose events make it refresh) and `onUpdate`.

import chat from "./chat.js";
import { report } from "./dom.js";
import health from "./health.js";
import jobs from "./jobs.js";
import pairing from "./pairing.js";
import { Offline, call, connect } from "./rpc.js";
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

// One at a time and with a rest after it, however fast events come.
async function refresh(target = page) {
  target.stale = true;
  if (target.refreshing) return;
  target.refreshing = true;
  while (target.stale && target === page) {
    target.stale = false;
    await target.refresh().catch(complain);
    await new Promise((resume) => setTimeout(resume, target.follows === "*" ? 2000 : 200));
  }
  target.refreshing = false;
}

function follow() {
  if (page.follows) call("session/subscribe", { session_id: page.follows }).catch(complain);
  refresh();
}

function show() {
  const [, name = "", encoded = ""] = location.hash.split("/");
  const id = new URLSearchParams(`id=${encoded}`).get("id"); // it forgives a bad escape
  if (page?.follows) call("session/unsubscribe", { session_id: page.follows }).catch(complain);
  page = (name === "sessions" && id ? session : (PAGES.get(name) ?? health))(id);
  document.title = `${page.title} · Longthread`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  }
  report(null);
  main.replaceChildren(...page.nodes);
  (main.querySelector("textarea") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
  follow();
}

function onState(state) {
  const link = document.getElementById("link");
  link.textContent = state;
  link.className = `badge ${state === "Live" ? "good" : "warn"}`;
  if (state !== "Live") return;
  report(null);
  follow();
}

function onUpdate(update) {
  page.onUpdate?.(update);
  if (update.type !== "preview" && !document.hidden) refresh();
}

addEventListener("hashchange", show);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
setInterval(() => document.hidden || refresh(), POLL_MS);
show();
connect(onState, onUpdate);
