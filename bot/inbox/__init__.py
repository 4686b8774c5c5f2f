"""From a channel's message to its chat's worker: reception, batching and dispatch."""
