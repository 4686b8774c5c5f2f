"""/search, and /context with a phrase: where in a chat some words are."""

from collections.abc import Sequence
from datetime import tzinfo

from bot.texts.forms import (
    glimpse,
    listed,
    moment,
)
from bot.texts.language import gettext, lazy, pgettext
from runtime.chats.chat import Chat
from runtime.context.location import Place, mentions
from runtime.messages import Entry, Kind
from runtime.search.lookup import Hit
from runtime.store.transcript import PhraseLocation

SEARCH_USAGE = lazy("Send /search with the words to look for.")
_PLACES = {
    Place.IN_VIEW: lazy("It is in view."),
    Place.WAITING: lazy("It was not addressed to me, and comes into view with the next turn."),
    Place.PRUNED: lazy("It was pruned: that tool result is shortened to save room."),
    Place.SUMMARISED: lazy("It was summarised."),
    Place.TRIMMED: lazy("It was trimmed to stay within the limits, and no summary covers it yet."),
    Place.UNSEEN: lazy(
        "It was not addressed to me, and there was too much such talk to show me all."
    ),
    Place.LEFT_OUT: lazy("It was left out: its turn was too long, over a limit, or crashed me."),
    Place.REFUSED: lazy("It was left out, because the model's provider refused it."),
    Place.IMPORTED: lazy("It is in this chat's imported past, which stays out of view."),
    Place.BEFORE_RESET: lazy("It left the view with /new."),
    Place.REWOUND: lazy("It was taken back, so I neither see it nor find it."),
}
_PLACES_SINCE = {
    Place.PRUNED: lazy("It was pruned on {when}: that tool result is shortened to save room."),
    Place.SUMMARISED: lazy("It was summarised on {when}."),
    Place.TRIMMED: lazy(
        "It was trimmed on {when} to stay within the limits, and no summary covers it yet."
    ),
    Place.BEFORE_RESET: lazy("It left the view with /new on {when}."),
    Place.REWOUND: lazy("It was taken back on {when}, so I neither see it nor find it."),
}
_HOLDERS = {
    # Translators: this is one of the {places} of "It is in view in {places}."
    Kind.NOTES: lazy("my long-term notes"),
    Kind.SUMMARY: lazy("the summary"),
    Kind.PINS: lazy("a pin"),
    Kind.HOOK: lazy("my operator's notes"),
}


def hits(found: Sequence[Hit], zone: tzinfo) -> str:
    def when(hit: Hit) -> str:
        return moment(hit.entry.at, zone) + (f" ({hit.place.title()})" if hit.place else "")

    lines = (f"{when(hit)}, {_author(hit.entry)}: {hit.excerpt}" for hit in found)
    return "\n\n".join(lines) or gettext("I found nothing with those words.")


def whereabouts(phrase: str, found: PhraseLocation | None, chat: Chat) -> str:
    also, zone = _also_in_view(phrase, chat), chat.setup.zone
    if found is None:
        return also or gettext(
            "{phrase} was never said here in those words. /search is looser."
        ).format(phrase=glimpse(phrase))
    entry, place = found.hit.entry, found.place
    said = gettext("Said by {author} on {when}: “{excerpt}”").format(
        author=_author(entry), when=moment(entry.at, zone), excerpt=found.hit.excerpt
    )
    if found.since and place in _PLACES_SINCE:
        sentences = [_PLACES_SINCE[place].format(when=moment(found.since, zone))]
    else:
        sentences = [str(_PLACES[place])]
    if also:
        sentences.append(also)
    elif place not in (Place.IN_VIEW, Place.WAITING, Place.REWOUND):
        if place is Place.SUMMARISED:
            sentences.append(gettext("The summary does not have those words."))
        sentences.append(gettext("I can still search for it, and /pin would keep it in view."))
    return f"{said}\n{' '.join(sentences)}"


def _also_in_view(phrase: str, chat: Chat) -> str:
    view = chat.view
    holders = [_HOLDERS[part.kind] for part in view.standing if mentions(part.text, phrase)]
    if any(mentions(entry.recalled, phrase) for entry in view.entries):
        holders.append(gettext("a recalled passage"))
    if not holders:
        return ""
    return gettext("It is in view in {places}.").format(places=listed(holders, english=" and "))


def _author(entry: Entry) -> str:
    if entry.kind is Kind.TOOL_RESULT:
        return pgettext("author", "the tool {name}").format(name=entry.tool_name)
    if entry.kind is Kind.ASSISTANT:
        return pgettext("author", "me")
    return entry.speaker or pgettext("author", "you")
