"""What a chat is told when its view changes, and while a turn runs."""

from collections.abc import Mapping, Sequence
from datetime import date

from bot.texts.forms import (
    day_span,
    listed,
    rounded,
)
from bot.texts.language import gettext, lazy, ngettext
from runtime.chats.session import CompactionStart
from runtime.context.parts import MessagePart
from runtime.events import CompactCompleted, TrimReason

SUMMARY_DROPPED = lazy(
    "✂️ Set aside the summary: the model could not take it. The chat is still searchable."
)
EXPIRED = lazy("🗑️ Deleted the oldest part of this chat, as my operator keeps chats only so long.")
TURN_REFUSED = lazy(
    "✂️ Set aside the previous turn, which the model's provider refuses. It is still searchable."
)
PINS_WITHHELD = lazy(
    "⚠️ The model's provider refuses a pin or a note, so I answered without them. See /pins and "
    "/memory."
)
COMPACTION_FAILED = lazy(
    "⚠️ I couldn't summarise this chat just now. Nothing was lost, and I'll try again later."
)
COMPACT_COMMAND_FAILED = lazy(
    "⚠️ I couldn't finish that summary. Nothing was lost; send /compact to try again."
)
COMPACTING = {
    CompactionStart.STARTED: lazy("Summarising in the background. You can keep writing."),
    CompactionStart.ALREADY: lazy("I am already summarising this chat."),
    CompactionStart.SKIPPED: lazy(
        "There is nothing to gain yet: I keep the recent turns as they are."
    ),
    CompactionStart.OFF: lazy("Summaries are turned off for this chat."),
}
_LIMITS = {
    # Translators: this is the {limit} of "Set aside {count} older turns".
    TrimReason.MESSAGE_CAP: lazy("the message limit"),
    TrimReason.TOKEN_BUDGET: lazy("the context budget"),
    TrimReason.PROVIDER_OVERFLOW: lazy("the model's context window"),
    TrimReason.PROVIDER_REFUSAL: lazy("what the model's provider accepts"),
}
_PARTS: Mapping[str, str] = {
    # Translators: this is one of the {parts} of "Left out some {parts}".
    MessagePart.OVERHEARD: lazy("talk that was not addressed to me"),
    MessagePart.RECALLED: lazy("passages recalled from earlier"),
    MessagePart.QUOTED: lazy("quoted messages"),
    MessagePart.IMAGES: lazy("pictures"),
    MessagePart.TEXT: lazy("tool results"),
}


def compacted(event: CompactCompleted, first: date, last: date) -> str:
    summarised = ngettext(
        "🧹 Summarised {count} earlier turn ({days}), {before} → {after} tokens.",
        "🧹 Summarised {count} earlier turns ({days}), {before} → {after} tokens.",
        event.summarized_turns,
    ).format(
        count=event.summarized_turns,
        days=day_span(first, last),
        before=rounded(event.pre_compact_token_count),
        after=rounded(event.post_compact_token_count),
    )
    kept = ngettext(
        "The last one is kept as it is and the rest is still searchable.",
        "The last {count} are kept as they are and the rest is still searchable.",
        event.kept_turns,
    ).format(count=event.kept_turns)
    return f"{summarised} {kept} /summary"


def trimmed(turns: int, reason: TrimReason) -> str:
    return ngettext(
        "✂️ Set aside {count} older turn to stay within {limit}. It is still searchable.",
        "✂️ Set aside {count} older turns to stay within {limit}. They are still searchable.",
        turns,
    ).format(count=turns, limit=_LIMITS[reason])


def withheld(parts: Sequence[str]) -> str:
    return gettext(
        "✂️ Left out some {parts}, as the model's provider answered only without that."
    ).format(parts=listed((_PARTS[part] for part in parts), english=" and "))


def using(tools: Sequence[str]) -> str:
    return gettext("⚙️ Using {tools}…").format(tools=", ".join(dict.fromkeys(tools)))
