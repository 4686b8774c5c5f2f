"""Days by their place, such as "the last Friday", in words that agree with the day's gender."""

from bot.texts.forms import weekday_name
from bot.texts.language import gettext, pgettext


def nth_weekday(place: int, weekday: int) -> str:
    """A negative `place` counts from the end, and `weekday` is 0 for Monday."""
    # Translators: the genders of Monday to Sunday, each m, f or n. They choose among the forms of
    # "the last {day}" and its kin.
    gender = pgettext("genders", "mmmmmmm")[weekday]
    return nth(place, weekday_name(weekday), gender)


def nth(place: int, noun: str, gender: str = "m") -> str:
    """The noun is in its dictionary form. "Day" is masculine in each language that has genders."""
    first, later, last, before_last = _forms(gender)
    words = {1: first, -1: last}.get(place, later if place > 0 else before_last)
    return words.format(ordinal=ordinal(abs(place)), day=noun)


def ordinal(number: int) -> str:
    # Translators: English's four endings. Where the ending depends on the noun, give the bare
    # number here and put the ending in the sentences with {ordinal}.
    endings = {1: gettext("{number}st"), 2: gettext("{number}nd"), 3: gettext("{number}rd")}
    last = 0 if number % 100 in (11, 12, 13) else number % 10
    return endings.get(last, gettext("{number}th")).format(number=number)


def _forms(gender: str) -> tuple[str, str, str, str]:
    if gender == "f":
        return (
            pgettext("feminine", "the 1st {day}"),
            pgettext("feminine", "the {ordinal} {day}"),
            pgettext("feminine", "the last {day}"),
            pgettext("feminine", "the {ordinal} to last {day}"),
        )
    if gender == "n":
        return (
            pgettext("neuter", "the 1st {day}"),
            pgettext("neuter", "the {ordinal} {day}"),
            pgettext("neuter", "the last {day}"),
            pgettext("neuter", "the {ordinal} to last {day}"),
        )
    return (
        gettext("the 1st {day}"),
        gettext("the {ordinal} {day}"),
        gettext("the last {day}"),
        gettext("the {ordinal} to last {day}"),
    )
