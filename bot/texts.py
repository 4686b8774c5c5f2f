"""Every sentence that a person in a chat may read."""

from collections.abc import Iterable
from datetime import date

from runtime.context.compaction import State
from runtime.events import CompactCompleted, TrimReason
from runtime.loop import OutOfSteps
from runtime.providers.base import Fault, ProviderError
from runtime.session import Compacting, Status

GREETING = (
    "Hello! Write to me as you would to anyone. This chat never needs a reset: when it grows "
    "long I summarise the older part, and tell you that I did. /help lists the commands."
)
COMMAND_HELP = {
    "start": "say hello",
    "help": "this list",
    "whoami": "your id and this chat's",
    "status": "the model, and how full its context is",
    "stop": "cancel what I am doing",
    "compact": "summarise the older turns now; add words to say what matters most",
    "new": "start afresh",
}
NEW = "Starting afresh. The earlier messages are still stored, but I no longer see them."
STOPPED = "Stopped."
NOTHING_TO_STOP = "Nothing is running."
NOT_YOURS_TO_STOP = "Only an admin, or the person who asked, can stop this."
SLOW_DOWN = (
    "That is more than I answer in a minute. I am keeping what you send meanwhile as "
    "background; write again in a moment and I'll reply."
)
CUT_OFF = "(This answer reached the length limit. Ask me to go on.)"
COMPACTION_FAILED = (
    "⚠️ I couldn't summarise this chat just now. Nothing was lost, and I'll try again later."
)
COMPACTING = {
    Compacting.STARTED: "Summarising in the background. You can keep writing.",
    Compacting.ALREADY: "I am already summarising this chat.",
    Compacting.SKIPPED: "There is nothing to gain yet: I keep the recent turns as they are.",
    Compacting.OFF: "Summaries are turned off for this chat.",
}
_FAULTS = {
    Fault.UNAVAILABLE: "I couldn't reach the model. Please try again in a moment.",
    Fault.OVERFLOW: "That is too long for the model, so I left it out. Try it in smaller parts.",
    Fault.DENIED: "The model's provider refused my key or account. An admin needs to check it.",
    Fault.REJECTED: "The model's provider rejected the request. The reason is in my log.",
    Fault.EMPTY: "The model gave no answer. Please try again.",
}
_LIMITS = {
    TrimReason.MESSAGE_CAP: "the message limit",
    TrimReason.TOKEN_BUDGET: "the context budget",
    TrimReason.PROVIDER_OVERFLOW: "the model's context window",
}


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _tokens(number: int) -> str:
    if number < 1000:
        return str(number)
    return f"{number / 1000:.{1 if number < 10_000 else 0}f}".removesuffix(".0") + "k"


def _days(first: date, last: date) -> str:
    if first == last:
        return f"{last.day} {last:%b}"
    if first.year != last.year:
        return f"{first.day} {first:%b %Y}–{last.day} {last:%b %Y}"
    month = "" if first.month == last.month else f" {first:%b}"
    return f"{first.day}{month}–{last.day} {last:%b}"


def failure(error: Exception) -> str:
    if isinstance(error, ProviderError):
        return _FAULTS[error.fault]
    if isinstance(error, OutOfSteps):
        return "I used up my tool calls before I had an answer. Ask me to go on."
    return "Something went wrong on my side. The reason is in my log."


def compacted(event: CompactCompleted, first: date, last: date) -> str:
    sizes = f"{_tokens(event.pre_compact_token_count)} → {_tokens(event.post_compact_token_count)}"
    kept = (
        "one is kept as it is"
        if event.kept_turns == 1
        else f"{event.kept_turns} are kept as they are"
    )
    return (
        f"🧹 Summarised {_count(event.summarized_turns, 'earlier turn')} ({_days(first, last)}), "
        f"{sizes} tokens. The last {kept} and the rest is still stored."
    )


def trimmed(turns: int, reason: TrimReason) -> str:
    return (
        f"✂️ Set aside {_count(turns, 'older turn')} to stay within {_LIMITS[reason]}. "
        f"{'It is' if turns == 1 else 'They are'} still stored."
    )


def status(now: Status) -> str:
    share = now.tokens / now.budget
    filled = min(10, round(share * 10))
    older = {
        (False, False): "",
        (True, False): ", and a summary of the rest",
        (False, True): "; older turns are set aside",
        (True, True): ", and a summary; some turns are set aside",
    }[now.has_summary, now.has_gap]
    last = ""
    if now.compaction and now.compaction is not State.COMPLETED:
        last = " (one is running)" if now.compaction.running else f" (last try: {now.compaction})"
    return (
        f"Model: {now.model}\n"
        f"Context: {'█' * filled}{'░' * (10 - filled)} {share:.0%} "
        f"({_tokens(now.tokens)} of {_tokens(now.budget)} tokens)\n"
        f"In view: {_count(now.turns, 'turn')}, {now.messages} of {now.cap} messages{older}\n"
        f"Cache hits: {now.state.cache_hits} of {_count(now.state.calls, 'call')}\n"
        f"Compactions: {now.state.compactions}{last}"
    )


def command_list(names: Iterable[str]) -> str:
    return "\n".join(f"/{name} – {COMMAND_HELP[name]}" for name in names)


def unknown_command(name: str) -> str:
    return f"I don't know /{name}. /help lists the commands."


def admins_only(name: str, person: str) -> str:
    return f"/{name} affects everyone here, so it is for the bot's admins. Your id is {person}."


def whoami(person: str, session_id: str) -> str:
    return f"You: {person}\nThis chat: {session_id}"


def stranger(person: str, group: str | None) -> str:
    platform, _, number = person.partition(":")
    text = (
        f"I'm not allowed to talk to you yet. Your id is {person}. "
        f"Whoever runs me can add {number} to allow_from under [channels.{platform}]"
    )
    return f"{text}, or {group} to allow_chats for everyone here." if group else f"{text}."


def unreadable(attachment: str) -> str:
    return f"I can only read text, so I can't open this {attachment}."


def with_unread_attachment(text: str, attachment: str) -> str:
    return f"{text}\n[The attached {attachment} is not shown: you can only read text.]"


def job_speaker(name: str) -> str:
    return f"your scheduled job {name}"


def job_failed(name: str, error: Exception) -> str:
    return f"⚠️ The scheduled job {name} failed. {failure(error)}"
