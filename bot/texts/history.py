"""Going back in a chat, and exporting or erasing it."""

from collections.abc import Sequence
from datetime import tzinfo

from bot.texts.forms import (
    glimpse,
    moment,
)
from bot.texts.language import gettext, lazy
from runtime.context.view import Checkpoint
from runtime.messages import Button

NEW = lazy("Starting afresh. The earlier messages stay searchable, and /rewind brings them back.")
PINS_STAY = lazy("The /pins stay.")
NOTHING_TO_RETRY = lazy("There is no message in view to answer again.")
NOTHING_TO_UNDO = lazy("There is no turn in view to take back.")
NO_SUMMARY = lazy("There is no summary yet.")
SUMMARY_UNDONE = lazy(
    "I took the summary back, and see those turns again as far as the limits allow."
)
SUMMARY_TOO_OLD = lazy("That summary is too old to take back.")
EXPORTED = lazy("This chat. `longthread sessions import` reads it back.")
NOTHING_TO_EXPORT = lazy("There is nothing to export yet.")
CONFIRM_FORGET = lazy(
    "This erases all I have of this chat for good: messages, summaries, pins, notes, checkpoints, "
    "schedules and files. /export saves a copy of the messages first. To go ahead, send /forget "
    "confirm"
)
FORGET_CHOICES = (
    Button(lazy("Erase it all"), "/forget confirm"),
    Button(lazy("Keep it"), "/forget cancel"),
)
NOT_FORGOTTEN = lazy("Nothing was erased.")
FORGOTTEN = lazy("Done. I have nothing left of this chat.")


def summary(text: str) -> str:
    return f"{text}\n\n" + gettext("/summary undo takes this summary back.")


def undone(asked: str) -> str:
    return gettext("I took back {message} and my answer. Changes to files remain.").format(
        message=glimpse(asked)
    )


def checkpoint_made(name: str) -> str:
    return gettext("Checkpoint saved. To come back here, send /rewind {name}").format(name=name)


def no_such_checkpoint(checkpoints: Sequence[Checkpoint], zone: tzinfo) -> str:
    if not checkpoints:
        return gettext("There is no checkpoint yet. /checkpoint makes one.")
    lines = (f"{c.name} ({moment(c.at, zone)})" for c in checkpoints[:-16:-1])
    return "\n".join([gettext("I have no such checkpoint. The newest are:"), *lines])


def rewound(to: Checkpoint, back: Checkpoint, zone: tzinfo) -> str:
    return gettext(
        "Back at {name} ({when}). Changes to files remain. To return, send /rewind {back}"
    ).format(name=to.name, when=moment(to.at, zone), back=back.name)


def too_large_to_export(session_id: str) -> str:
    return gettext(
        "This chat is too large to send. An admin can run: longthread sessions export {chat}"
    ).format(chat=session_id)
