// People and chats are shown by name, where the daemon knows one.

import { el, sessionLink } from "./dom.js";
import { call } from "./rpc.js";

const MOST_IDS = 1000; // any others keep their ids

// The result has `people` and `chats`, each from id to name.
export const namesOf = (ids) => call("names/of", { ids: [...new Set(ids)].slice(0, MOST_IDS).join(" ") });

export const personName = (id, name) => el("bdi", { title: name && id }, name || id);

// Two people may share a name, so a list of them shows the ids too.
export const withId = (show) => (id, name) => [show(id, name), name && el("small", {}, ` ${id}`)];

// A configured job and a one-shot are charged like a chat, but have no page.
export const chatName = (id, name) => (id.startsWith("job:") ? id : sessionLink(id, name));
