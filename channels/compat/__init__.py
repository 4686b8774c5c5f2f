"""Where the released names of `channels` are now. `runtime.system.aliases` explains the tables."""

MODULES = {
    "channels.delivery": "channels.outbox.delivery",
    "channels.pacing": "channels.outbox.pacing",
    "channels.preview": "channels.outbox.previews",
    "channels.split": "channels.outbox.splitting",
    "channels.telegram.moves": "channels.telegram.migrations",
}
NAMES = {
    "channels.outbox.delivery": {
        "LONGEST_BACK_OFF": "channels.outbox.sending:LONGEST_BACK_OFF",
        "Delivery.lanes": "workers",
    },
    "channels.telegram.content": {"label_of": "channels.outbox.splitting:label_of"},
    "channels.discord.gateway": {"Gateway": "GatewayConnection"},
    "channels.discord.logins": {"Logins": "LoginLimiter"},
    "channels.markdown.runs": {"Run": "TextRun"},
    "channels.outbox.previews": {"Outbox": "PendingSends"},
    "channels.telegram.calls": {"Calls": "BotApi", "entities": "channels.compat.entities:entities"},
    "channels.telegram.migrations": {"Moves": "ChatMigrations"},
    "channels.telegram.updates": {"Updates": "UpdateReceiver"},
}
