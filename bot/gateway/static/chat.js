// The web chat: the session `api:<name>`. Whether a turn runs, and its reply so far, come from the
// daemon with the messages, so no lost update can leave them wrong.

import { bubbles } from "./bubbles.js";
import { button, el, muted, region, report, sessionLink, timePager } from "./dom.js";
import { words } from "./markdown.js";
import { inOrder, readTrail, rememberTrail } from "./paging.js";
import { LIVE, call } from "./rpc.js";

const NEAR_THE_END = 80; // pixels

export default function chat(name, query) {
  const id = `api:${name || "web"}`;
  const trail = readTrail(query);
  const untaken = new Set(); // what was sent, until the daemon shows that it has it
  let scrollWanted = history.state?.chatTop; // from before Back or a reload

  const log = bubbles(id, say);
  const hint = muted("Say something, or send /help.");
  const draft = region((preview) => (preview.text ? words(preview) : "…"), { class: "bubble bot draft", hidden: true });
  const pager = region(({ before }) => timePager(trail, before, turned));
  const scroller = el("div", { class: "card conversation", tabindex: 0, onscrollend }, pager, hint, log, draft);
  const input = el("textarea", { rows: 1, placeholder: "Message", "aria-label": "Message", onkeydown });
  const stop = button("Stop", () => call("session/cancel", { session_id: id }), { hidden: true });
  const chooser = el("input", {
    value: id.slice(4), size: 10, required: true, pattern: "[A-Za-z0-9][A-Za-z0-9_.\\-]{0,63}",
    title: "Letters, digits, dots, dashes and underscores", "aria-label": "Name of the chat",
  });

  const isAtEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_THE_END;

  function onscrollend() {
    history.replaceState({ ...history.state, chatTop: isAtEnd() ? null : scroller.scrollTop }, "");
  }

  function show({ events, before, running, preview }) {
    const top = scrollWanted ?? (isAtEnd() ? Infinity : null);
    scrollWanted = null;
    log.show(events);
    pager.show({ before, depth: trail.length });
    draft.show(preview);
    [hint.hidden, stop.hidden, draft.hidden] = [events.length > 0, !running, !running || trail.length > 0];
    if (top !== null) scroller.scrollTop = Math.min(top, scroller.scrollHeight);
  }

  const refresh = inOrder(() => call("session/messages", { session_id: id, before: trail.at(-1) }), show);

  // An older page is read from its end, and a newer one from its start.
  let depth = trail.length;
  function turned() {
    scrollWanted = trail.length > depth ? Infinity : 0;
    depth = trail.length;
    rememberTrail(trail);
    return refresh();
  }

  function say(message) {
    [trail.length, depth, scrollWanted] = [0, 0, Infinity];
    rememberTrail(trail);
    return call("session/prompt", { session_id: id, message });
  }

  function onsubmit(event) {
    event.preventDefault();
    const message = input.value;
    if (!message.trim()) return;
    input.value = "";
    report(null);
    untaken.add(message);
    say(message).catch((error) => {
      // What was typed is not lost, and what will be answered anyway is not sent twice.
      if (untaken.delete(message)) input.value = `${message}\n${input.value}`.trimEnd();
      report(error);
    });
  }

  function onUpdate({ type, role, text }) {
    if (role === "user") untaken.delete(text);
    if (type === "preview" && !document.hidden) refresh().catch(() => {}); // the next poll reports it
  }

  function onState(state) {
    if (state !== LIVE) draft.hidden = stop.hidden = true;
  }

  function onkeydown(event) {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) onsubmit(event);
  }

  function choose(event) {
    event.preventDefault();
    location.hash = `#/chat/${chooser.value}`;
  }

  const nodes = [el("div", { class: "chat" },
    el("div", { class: "row heading" }, el("h1", {}, "Chat"), sessionLink(id),
      el("form", { class: "row end", onsubmit: choose }, chooser, el("button", {}, "Open"))),
    scroller,
    el("form", { class: "composer", onsubmit }, input, stop, el("button", { class: "primary" }, "Send")))];
  return { title: "Chat", nodes, refresh, onUpdate, onState, follows: id };
}
