"""What /forget says when it cannot finish at once."""

DELAYED = (
    "I no longer see this chat's past, but copies of it are still on my disk. Something holds "
    "them for now, such as a backup that is reading the database. I will write when they are gone."
)
FINISHED = "Done. All that came before /forget is now gone from my disk too."
