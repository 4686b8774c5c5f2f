// The address holds a page's state, so that Back and a reload return to it:
// #/jobs?offset=50, #/sessions/telegram%3A1001?search=lisbon

export function address() {
  const [path, ...query] = location.hash.split("?");
  const [, name = "", encoded = ""] = path.split("/");
  const id = new URLSearchParams(`id=${encoded}`).get("id"); // it forgives a bad escape
  return { path: path || "#/", name, id, query: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

// Writes these values into the address, with no new step in the history. An empty one is removed.
export function remember(values) {
  const { path, query } = address();
  const kept = new URLSearchParams(Object.entries({ ...query, ...values }).filter(([, value]) => value));
  const hash = kept.size ? `${path}?${kept}` : path;
  if (hash !== location.hash) history.replaceState(history.state, "", hash);
}

export const wholeNumber = (text) => (/^\d{1,15}$/.test(text) ? Number(text) : 0);

// The browser would scroll before the page has its data, so the position is kept here.
history.scrollRestoration = "manual";

export function keepScroll() {
  if (history.state?.scrollY !== scrollY) history.replaceState({ ...history.state, scrollY }, "");
}

export const restoreScroll = () => history.state?.scrollY && scrollTo(0, history.state.scrollY);
