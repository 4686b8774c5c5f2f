"""Plumbing that knows nothing of chats: time, tasks, processes, files and HTTP."""
