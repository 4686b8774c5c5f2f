"""Why an answer is missing, late or cut short."""

from bot.texts.forms import (
    glimpse,
)
from bot.texts.language import gettext, lazy
from bot.texts.spend import cap_reached
from runtime.agents.loop import OutOfSteps
from runtime.agents.spend import CapReached
from runtime.chats.postponing import LONGEST_WAIT, RETRY_EVERY, Postponed
from runtime.errors import Unreadable
from runtime.providers.base import Fault, ProviderError

CUT_OFF = lazy("(This answer reached the length limit. Ask me to go on.)")
DECLINED = lazy("(The model's provider stopped this answer on grounds of safety or policy.)")
AGAINST_POLICY = lazy(
    "The model's provider declined that on grounds of safety or policy, so I left it out. You can "
    "go on with something else."
)
POSTPONED = lazy(
    "I can't reach the model just now. I'll try every {seconds} seconds for {hours} hours, and "
    "answer as soon as it is back. /stop cancels that.",
    seconds=round(RETRY_EVERY),
    hours=round(LONGEST_WAIT / 3600),
)
_FAULTS = {
    Fault.UNAVAILABLE: lazy("I couldn't reach the model. Please try again in a moment."),
    Fault.OVERFLOW: lazy(
        "That is too long for the model, so I left it out. Try it in smaller parts."
    ),
    Fault.DENIED: lazy(
        "The model's provider refused my key or account. An admin needs to check it."
    ),
    Fault.REJECTED: lazy(
        "The model's provider rejected that however I put it, so I left it out. You can go on, or "
        "try other words. The reason is in my log."
    ),
    Fault.EMPTY: lazy("The model gave no answer. Please try again."),
}


def failure(error: Exception) -> str:
    if isinstance(error, ProviderError):
        return str(AGAINST_POLICY if error.policy else _FAULTS[error.fault])
    if isinstance(error, CapReached):
        return cap_reached(error.gauge)
    if isinstance(error, Postponed):
        return str(POSTPONED)
    if isinstance(error, Unreadable):
        return str(error)
    if isinstance(error, OutOfSteps):
        return gettext("I used up my tool calls before I had an answer. Ask me to go on.")
    return gettext("Something went wrong on my side. The reason is in my log.")


def job_failed(name: str, error: Exception) -> str:
    return gettext("⚠️ The scheduled job {name} failed. {reason}").format(
        name=name, reason=failure(error)
    )


def set_aside(text: str) -> str:
    return gettext(
        "⚠️ I crashed three times while working on {message}, so I have set it aside. "
        "Your other messages are not affected."
    ).format(message=glimpse(text))
