"""What the model is told about a message. It is English in every chat."""

from bot.texts.forms import (
    glimpse,
)
from bot.texts.language import ENGLISH, speaking
from runtime.context.preamble import JOB_SPEAKER


def with_unread_attachment(text: str, attachment: str) -> str:
    return f"{text}\n[The attached {attachment} is not shown: you cannot open that kind.]"


@speaking(ENGLISH)
def forwarded(author: str, quoted: str) -> str:
    return f"[Forwarded from {glimpse(author)}:]\n{quoted}".rstrip()


@speaking(ENGLISH)
def posted(kind: str, name: str) -> str:
    return f"[Posted a {kind}{' ' + glimpse(name) if name else ''}, which you have not opened.]"


def edited(text: str) -> str:
    return f"[Edited an earlier message to read:]\n{text}"


def job_speaker(name: str) -> str:
    return f"{JOB_SPEAKER} {name}"
