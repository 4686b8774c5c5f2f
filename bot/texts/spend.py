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
from runtime.store.ledger import SMALLEST_COST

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
    # Translators: {reason} says that a limit is reached, and when it resets.
    told = gettext("⚠️ {reason} Until then, the job {id} is skipped.")
    return told.format(reason=cap_reached(gauge), id=name)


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
        if gauge.unit == "tokens" or gauge.spent or gauge.cap or gauge.unpriced_calls:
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
        return _cost(gauge)
    words = gettext("{spent} of {cap} tokens") if gauge.cap else gettext("{spent} tokens")
    return words.format(spent=rounded(int(gauge.spent)), cap=rounded(int(gauge.cap)))


def _cost(gauge: Gauge) -> str:
    cap = amount(gauge.cap, "g")
    if gauge.unpriced_calls and not gauge.spent:
        words = gettext("cost unknown (the cap is {cap})") if gauge.cap else gettext("cost unknown")
        return words.format(cap=cap)
    shown = gauge.spent and max(gauge.spent, SMALLEST_COST)
    spent = amount(shown, ".2f" if shown >= 1 else ".4f" if shown else "g")
    words = gettext("cost {spent} of {cap}") if gauge.cap else gettext("cost {spent}")
    known = words.format(spent=spent, cap=cap)
    if not gauge.unpriced_calls:
        return known
    # Translators: {cost} is "cost 1.25" or "cost 1.25 of 20".
    return gettext("{cost}, plus calls whose price is unknown").format(cost=known)
