// The web chat's messages. A bubble stays the same node, so that a screen reader hears only what is new.

import { button, el, moment, text } from "./dom.js";
import { words } from "./markdown.js";

export function bubbles(id, say) {
  const log = el("div", { class: "bubbles", role: "log" });
  const nodes = new Map(); // by key

  function bubble(message, pressed) {
    const href = `/v1/files/${encodeURIComponent(id)}/${encodeURIComponent(message.file)}`;
    return el("div", { class: `bubble ${message.role}`, title: moment(message.at) },
      pressed ? text(pressed) : words(message),
      message.file && el("a", { href, download: message.file }, `Download ${message.file}`),
      message.buttons.length > 0 && el("div", { class: "row" },
        message.buttons.map(({ label, command }) => button(label, () => say(command)))));
  }

  log.show = (events) => {
    const messages = new Map(events.map((message) => [message.key, message]));
    const labels = new Map(events.flatMap(({ buttons }) => buttons.map(({ command, label }) => [command, label])));
    for (const [key, node] of nodes) if (!messages.has(key) && nodes.delete(key)) node.remove();
    let last = null;
    for (const [key, message] of messages) {
      if (!nodes.has(key)) {
        nodes.set(key, bubble(message, message.role === "user" && labels.get(message.text)));
        log.insertBefore(nodes.get(key), last ? last.nextSibling : log.firstChild);
      }
      last = nodes.get(key);
      for (const choice of last.querySelectorAll("button")) choice.disabled = message.answered;
    }
  };
  return log;
}
