"""Other programs' exports: Telegram Desktop, DiscordChatExporter, ChatGPT and Claude.

`parts` opens the file, `stream` walks its JSON, and one module for each program turns that into
lines, which wait in the `spool`. `reading` joins these, and `routing` says which session gets what.
"""
