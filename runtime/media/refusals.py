"""Why a file was not read."""

from enum import StrEnum

REFUSED = 3  # the child's exit status when it names a reason


class Reason(StrEnum):
    EMPTY = "empty"
    UNSUPPORTED = "unsupported"
    ENCRYPTED = "encrypted"
    DAMAGED = "damaged"
    OVERSIZED = "oversized"
    TOO_SLOW = "slow"
    NO_TEXT = "textless"
    NEEDS_EXTRA = "extra"
    LONG_RECORDING = "long"
    NO_SPEECH_MODEL = "model"


_EXPLANATIONS = {
    Reason.EMPTY: "it is empty",
    Reason.UNSUPPORTED: "it is not text, a PDF or an office document",
    Reason.ENCRYPTED: "it is protected by a password",
    Reason.DAMAGED: "it is damaged",
    Reason.OVERSIZED: "its content is too large",
    Reason.TOO_SLOW: "it took too long",
    Reason.NO_TEXT: "it holds no text",
    Reason.NEEDS_EXTRA: "an admin has to install the documents extra",
    Reason.LONG_RECORDING: "the recording is too long",
    Reason.NO_SPEECH_MODEL: "the speech model could not be loaded",
}


class ConversionRefused(Exception):
    """Its arguments are a `Reason`, then any details for the log."""

    @property
    def reason(self) -> Reason:
        return Reason(self.args[0])

    @property
    def explanation(self) -> str:
        """For a model or the log. A chat's wording is in `bot.texts.media`."""
        return _EXPLANATIONS[self.reason]
