"""Today's spend, and its caps."""

from collections.abc import Sequence

from bot.texts.forms import (
    amount,
    day,
    percent,
    rounded,
    time_of_day,
)
from bot.texts.language import gettext, lazy
from runtime.agents.spend import CapScope, Gauge

_CAPPED = {
    CapScope.PERSON: lazy("You have reached today's limit. It resets at {reset}."),
    CapScope.CHAT: lazy("This chat has reached today's limit. It resets at {reset}."),
    CapScope.ALL: lazy("I have reached today's limit. It resets at {reset}."),
}
_ACCOUNTS = {
    CapScope.PERSON: lazy("You: {spent}"),
    CapScope.CHAT: lazy("This chat: {spent}"),
    CapScope.ALL: lazy("All chats and jobs: {spent}"),
}


def cap_reached(gauge: Gauge) -> str:
    return _CAPPED[gauge.scope].format(reset=_reset(gauge))


def job_capped(name: str, gauge: Gauge) -> str:
    return gettext(
        "⚠️ The job {id} is skipped until {reset}, because today's limit is reached (limits.{key})."
    ).format(id=name, reset=_reset(gauge), key=gauge.key)


def cap_warning(gauge: Gauge) -> str:
    # Translators: {account} is an id, or "everyone" for the total of all chats.
    return gettext(
        "⚠️ {account} is at {share} of limits.{key} ({spent}). It resets at {reset}."
    ).format(
        account=gettext("everyone") if gauge.scope is CapScope.ALL else gauge.account,
        share=percent(gauge.spent / gauge.cap),
        key=gauge.key,
        spent=_reading(gauge),
        reset=_reset(gauge),
    )


def usage(gauges: Sequence[Gauge]) -> str:
    readings: dict[CapScope, list[str]] = {}
    for gauge in gauges:
        if gauge.unit == "tokens" or gauge.spent or gauge.cap:
            readings.setdefault(gauge.scope, []).append(_reading(gauge))
    lines = (_ACCOUNTS[scope].format(spent=", ".join(parts)) for scope, parts in readings.items())
    return "\n".join([gettext("Today, until {reset}:").format(reset=_reset(gauges[0])), *lines])


def _reset(gauge: Gauge) -> str:
    at = gauge.resets_at
    # Translators: this is the {reset} of other sentences.
    return gettext("{time} {zone} on {day}").format(
        time=time_of_day(at), zone=f"{at:%Z}", day=day(at)
    )


def _reading(gauge: Gauge) -> str:
    if gauge.unit == "cost":
        words = gettext("cost {spent} of {cap}") if gauge.cap else gettext("cost {spent}")
        spent = amount(gauge.spent, ".2f" if gauge.spent >= 1 else ".4f")
        return words.format(spent=spent, cap=amount(gauge.cap, "g"))
    words = gettext("{spent} of {cap} tokens") if gauge.cap else gettext("{spent} tokens")
    return words.format(spent=rounded(int(gauge.spent)), cap=rounded(int(gauge.cap)))
