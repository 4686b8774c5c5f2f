"""One chat's life: its state, turns, edits and compactions, and the cache of loaded chats."""
