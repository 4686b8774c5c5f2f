"""What /forget me says, and what /forget says when it cannot finish at once."""

from bot.texts.language import gettext, lazy
from runtime.messages import Button

DELAYED = lazy(
    "I no longer see this chat's past, but copies of it are still on my disk. Something holds "
    "them for now, such as a backup that is reading the database. I will write when they are gone."
)
FINISHED = lazy("Done. All that came before /forget is now gone from my disk too.")

CONFIRM_MEMBER = lazy(
    "This erases for good what you have said in this chat: your messages and my answers to them, "
    "quotations of them, and the notes, pins, files and schedules that came from you. What others "
    "said stays, and I write my summary anew.\n\n"
    "It does not reach the messages on this platform, what the model's provider has kept, backups "
    "and exports, what others or I have retold in other words, or other topics and threads.\n\n"
    "To go ahead, send /forget me confirm"
)
MEMBER_DELAYED = lazy(
    "I no longer see your words, but copies of them are still on my disk. Something holds them "
    "for now, such as a backup that is reading the database. I will write when they are gone."
)
MEMBER_FORGOTTEN = lazy(
    "Done. What you said in this chat is gone from my memory and my disk. I cannot reach the "
    "messages on this platform, what the model's provider has kept, backups and exports, what was "
    "retold in other words, or other topics and threads."
)
NOT_YOUR_BUTTON = lazy(
    "That button is for the person who asked. To erase your own words, send /forget me"
)


def member_choices(person: str) -> tuple[Button, ...]:
    """The person's id is in the command, so that nobody erases their words by another's button."""
    return (
        Button(gettext("Erase my words"), f"/forget me confirm {person}"),
        Button(gettext("Keep them"), f"/forget me cancel {person}"),
    )
