// The web chat: the session `api:<name>`.

import { button, el, moment, muted, region, report, sessionLink, text, timePager } from "./dom.js";
import { call } from "./rpc.js";

export default function chat(name) {
  const id = `api:${name || "web"}`;
  const trail = [];
  const bubbles = new Map(); // by key, so that a screen reader hears only what is new
  const untaken = new Set(); // what was sent, until the daemon shows that it has it
  let [unanswered, lastRole, preview] = [0, "", ""];

  const log = el("div", { class: "bubbles", role: "log" });
  const hint = muted("Say something, or send /help.");
  const draft = el("div", { class: "bubble bot text draft", dir: "auto", hidden: true });
  const pager = region(({ before }) => timePager(trail, before, refresh));
  const scroller = el("div", { class: "card conversation", tabindex: 0 }, pager, hint, log, draft);
  const input = el("textarea", { rows: 1, placeholder: "Message", "aria-label": "Message", onkeydown });
  const stop = button("Stop", () => call("session/cancel", { session_id: id }), { hidden: true });
  const chooser = el("input", {
    value: id.slice(4), size: 10, required: true, pattern: "[A-Za-z0-9][A-Za-z0-9_.\\-]{0,63}",
    title: "Letters, digits, dots, dashes and underscores", "aria-label": "Name of the chat",
  });

  function bubble(message) {
    const href = `/v1/files/${encodeURIComponent(id)}/${encodeURIComponent(message.file)}`;
    return el("div", { class: `bubble ${message.role}`, title: moment(message.at) },
      text(message.text),
      message.file && el("a", { href, download: message.file }, `Download ${message.file}`),
      message.buttons.length > 0 && el("div", { class: "row" },
        message.buttons.map(({ label, command }) => button(label, () => say(command)))));
  }

  function keepingTheEnd(change) {
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
    change();
    if (atEnd) scroller.scrollTop = scroller.scrollHeight;
  }

  // A turn may have begun before this page was opened, or before a restart.
  function showDraft() {
    keepingTheEnd(() => {
      draft.textContent = preview || "…";
      draft.hidden = stop.hidden = !preview && !unanswered && lastRole !== "user";
    });
  }

  async function refresh() {
    const { events, before } = await call("session/messages", { session_id: id, before: trail.at(-1) });
    const messages = new Map(events.map((message) => [message.key, message]));
    keepingTheEnd(() => {
      for (const [key, node] of bubbles) if (!messages.has(key) && bubbles.delete(key)) node.remove();
      let last = null;
      for (const [key, message] of messages) {
        if (!bubbles.has(key)) {
          bubbles.set(key, bubble(message));
          log.insertBefore(bubbles.get(key), last ? last.nextSibling : log.firstChild);
        }
        last = bubbles.get(key);
      }
      hint.hidden = messages.size > 0;
      pager.show({ before, depth: trail.length });
    });
    lastRole = trail.length ? "" : events.findLast(({ role }) => role !== "notice")?.role;
    showDraft();
  }

  async function say(message) {
    trail.length = 0;
    unanswered += 1;
    showDraft();
    scroller.scrollTop = scroller.scrollHeight;
    try {
      await call("session/prompt", { session_id: id, message });
    } finally {
      unanswered -= 1;
      showDraft();
    }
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

  function onUpdate({ type, role, text: words }) {
    if (type === "preview") preview = words;
    else if (role === "bot") preview = "";
    else if (role === "user") untaken.delete(words);
    showDraft();
  }

  function onkeydown(event) {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) onsubmit(event);
  }

  function choose(event) {
    event.preventDefault();
    location.hash = `#/chat/${chooser.value}`;
  }

  const nodes = [el("div", { class: "chat" },
    el("div", { class: "row" }, el("h1", {}, "Chat"), sessionLink(id),
      el("form", { class: "row end", onsubmit: choose }, chooser, el("button", {}, "Open"))),
    scroller,
    el("form", { class: "composer", onsubmit }, input, stop, el("button", { class: "primary" }, "Send")))];
  return { title: "Chat", nodes, refresh, onUpdate, follows: id };
}
