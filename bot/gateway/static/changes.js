// What each event that changes a view is called, and what it did.

import { count, counted } from "./dom.js";

const pruned = (what) => (event) => ["prune", `${what} in ${counted(event.messages, "message")}`];

const TAKEN_BACK = new Map([["last turn", "the last turn"], ["before the summary", "the summary"]]);

const CHANGES = {
  compact_completed: (event) => [
    "compaction",
    `Summarised ${counted(event.summarized_turns, "turn")}, kept ${event.kept_turns}`,
  ],
  history_trimmed: (event) => [
    "trim",
    `Dropped ${counted(event.dropped_turns, "turn")} (${String(event.reason).replace("_", " ")})`,
  ],
  summary_dropped: () => ["trim", "Dropped the summary, which the model could not take"],
  turn_refused: () => ["trim", "Dropped a turn that the provider refused"],
  parts_withheld: ({ parts }) => ["trim", `Left out what the provider refused (${parts})`],
  history_expired: () => ["trim", "Deleted what was older than retention_days"],
  context_pruned: pruned("Shortened tool results"),
  microcompact_boundary: pruned("Cleared tool results"),
  images_dropped: pruned("Dropped images"),
  session_reset: () => ["reset", "Began anew with /new"],
  rewind_triggered: ({ to }) => ["reset", TAKEN_BACK.has(to) ? `Took back ${TAKEN_BACK.get(to)}` : `Rewound to ${to}`],
  pins_changed: ({ pins }) => ["pin", `Changed the pins, to ${counted(pins, "pin")}`],
};

// Its kind and words, if it is a change, and the view's sizes that it tells of, in order.
export function describe(event) {
  const sizes = [
    event.tokens_before ?? event.pre_compact_token_count,
    event.tokens_after ?? event.post_compact_token_count ?? event.view_tokens,
  ].filter(Number.isFinite);
  const [kind, words] = CHANGES[event.type]?.(event) ?? [];
  const effect = sizes.length ? `: ${sizes.length > 1 ? "" : "now "}${sizes.map(count).join(" → ")} tokens` : "";
  return { at: event.at, sizes, kind, words: words && words + effect };
}

// The line ends at the view's present size, even if no event has told of it.
export function endingAt(tokens, steps) {
  const last = steps.flatMap((step) => step.sizes).at(-1);
  return last === tokens ? steps : [...steps, { sizes: [tokens] }];
}
