// A message's words: the elements that the daemon made of its Markdown, or else its plain text.

import { el, text } from "./dom.js";

const ELSEWHERE = { target: "_blank", rel: "noopener noreferrer" };

function build(node) {
  if (typeof node === "string") return node;
  const [tag, attributes, children] = node;
  const added = tag === "a" ? { ...ELSEWHERE, title: attributes.href } : {};
  const built = el(tag, { ...attributes, ...added }, children.map(build));
  return tag === "table" ? el("div", { class: "scrolls" }, built) : built;
}

export const words = (message) =>
  message.tree.length ? el("div", { class: "markdown", dir: "auto" }, message.tree.map(build)) : text(message.text);
