"""Every sentence that a person in a chat may read is in this package."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, tzinfo

from bot.texts.forms import counted, day_span, glimpse, moment, rounded
from runtime.address import PersonId
from runtime.agents.loop import OutOfSteps
from runtime.agents.spend import CapReached, CapScope, Gauge
from runtime.chats.chat import Chat
from runtime.chats.postponing import LONGEST_WAIT, RETRY_EVERY, Postponed
from runtime.chats.session import CompactionStart
from runtime.context.compaction import CompactionState
from runtime.context.limits import total
from runtime.context.location import Place, mentions
from runtime.context.parts import MessagePart
from runtime.context.view import Checkpoint, split_turns
from runtime.errors import Unreadable
from runtime.events import CompactCompleted, TrimReason
from runtime.messages import Button, Entry, Kind
from runtime.providers.base import Fault, ProviderError
from runtime.search.recall import Hit
from runtime.store.transcript import PhraseLocation
from runtime.tokens import estimate_tokens

GREETING = (
    "Hello! Write to me as you would to anyone. This chat never needs a reset: when it grows "
    "long I summarise the older part, and tell you that I did. /help lists the commands."
)
COMMAND_DONE = "Done."
COMMAND_HELP = {
    "start": "say hello",
    "help": "this list",
    "whoami": "your id and this chat's",
    "status": "the model, and how full its context is",
    "usage": "today's tokens and cost, against the caps",
    "context": "what fills my context; add a phrase to learn whether I still see it",
    "search": "find words anywhere in this chat",
    "stop": "cancel what I am doing",
    "retry": "answer the last message again",
    "undo": "take back the last turn",
    "compact": "summarise the older turns now; add words to say what matters most",
    "summary": "read the summary; /summary undo takes it back",
    "pin": "keep a text, or the message you reply to, always in view",
    "pins": "list the pins",
    "unpin": "remove a pin by its number",
    "checkpoint": "mark this point, with a name if you like",
    "rewind": "go back to a checkpoint",
    "new": "start afresh",
    "memory": "show my long-term notes; /memory delete 2 removes one",
    "jobs": "list this chat's schedules; add pause, resume or delete and an id",
    "tz": "show or set your time zone",
    "model": "show the models, or switch to one",
    "notices": "turn the notices about trims and summaries on or off",
    "export": "this chat as a file",
    "forget": "erase this chat",
    "approve": "admins: accept a pairing request or a command, by its code",
    "deny": "admins: refuse a pairing request or a command, by its code",
}
NEW = "Starting afresh. The earlier messages stay searchable, and /rewind brings them back."
PINS_STAY = "The /pins stay."
NOTHING_TO_RETRY = "There is no message in view to answer again."
NOTHING_TO_UNDO = "There is no turn in view to take back."
NO_SUMMARY = "There is no summary yet."
SUMMARY_UNDONE = "I took the summary back, and see those turns again as far as the limits allow."
SUMMARY_TOO_OLD = "That summary is too old to take back."
SUMMARY_DROPPED = (
    "✂️ Set aside the summary: the model could not take it. The chat is still searchable."
)
EXPIRED = "🗑️ Deleted the oldest part of this chat, as my operator keeps chats only so long."
PIN_USAGE = "Send /pin with a text, or as a reply to a message."
UNPIN_USAGE = "Send /unpin with a number from /pins."
SEARCH_USAGE = "Send /search with the words to look for."
NOTICES_USAGE = "Send /notices on or /notices off."
NOTICES_ON = "I'll tell you when older turns are summarised or set aside."
NOTICES_OFF = "I'll summarise and trim without a notice. /context still shows what I see."
EXPORTED = "This chat. `longthread sessions import` reads it back."
NOTHING_TO_EXPORT = "There is nothing to export yet."
CONFIRM_FORGET = (
    "This erases all I have of this chat for good: messages, summaries, pins, notes, checkpoints, "
    "schedules and files. /export saves a copy of the messages first. "
    "To go ahead, send /forget confirm"
)
FORGET_CHOICES = Button("Erase it all", "/forget confirm"), Button("Keep it", "/forget cancel")
NOT_FORGOTTEN = "Nothing was erased."
MEMORY_USAGE = "Send /memory delete with a number from /memory, or /memory delete all."
NO_NOTES = "I have no long-term notes for this chat. Ask me to remember something."
FORGOTTEN = "Done. I have nothing left of this chat."
STOPPED = "Stopped."
NOTHING_TO_STOP = "Nothing is running."
NOT_YOURS_TO_STOP = "Only an admin, or the person who asked, can stop this."
SLOW_DOWN = (
    "That is more than I answer in a minute. I am keeping what you send meanwhile as "
    "background; write again in a moment and I'll reply."
)
CUT_OFF = "(This answer reached the length limit. Ask me to go on.)"
POSTPONED = (
    f"I can't reach the model just now. I'll try every {RETRY_EVERY:.0f} seconds for "
    f"{LONGEST_WAIT / 3600:.0f} hours, and answer as soon as it is back. /stop cancels that."
)
DECLINED = "(The model's provider stopped this answer on grounds of safety or policy.)"
AGAINST_POLICY = (
    "The model's provider declined that on grounds of safety or policy, so I left it out. "
    "You can go on with something else."
)
TURN_REFUSED = (
    "✂️ Set aside the previous turn, which the model's provider refuses. It is still searchable."
)
PINS_WITHHELD = (
    "⚠️ The model's provider refuses a pin or a note, so I answered without them. "
    "See /pins and /memory."
)
COMPACTION_FAILED = (
    "⚠️ I couldn't summarise this chat just now. Nothing was lost, and I'll try again later."
)
COMPACT_COMMAND_FAILED = (
    "⚠️ I couldn't finish that summary. Nothing was lost; send /compact to try again."
)
COMPACTING = {
    CompactionStart.STARTED: "Summarising in the background. You can keep writing.",
    CompactionStart.ALREADY: "I am already summarising this chat.",
    CompactionStart.SKIPPED: "There is nothing to gain yet: I keep the recent turns as they are.",
    CompactionStart.OFF: "Summaries are turned off for this chat.",
}
_FAULTS = {
    Fault.UNAVAILABLE: "I couldn't reach the model. Please try again in a moment.",
    Fault.OVERFLOW: "That is too long for the model, so I left it out. Try it in smaller parts.",
    Fault.DENIED: "The model's provider refused my key or account. An admin needs to check it.",
    Fault.REJECTED: (
        "The model's provider rejected that however I put it, so I left it out. You can go on, "
        "or try other words. The reason is in my log."
    ),
    Fault.EMPTY: "The model gave no answer. Please try again.",
}
_CAPPED = {
    CapScope.PERSON: "You have reached",
    CapScope.CHAT: "This chat has reached",
    CapScope.ALL: "I have reached",
}
_ACCOUNTS = {CapScope.PERSON: "You", CapScope.CHAT: "This chat", CapScope.ALL: "All chats and jobs"}
_LIMITS = {
    TrimReason.MESSAGE_CAP: "the message limit",
    TrimReason.TOKEN_BUDGET: "the context budget",
    TrimReason.PROVIDER_OVERFLOW: "the model's context window",
    TrimReason.PROVIDER_REFUSAL: "what the model's provider accepts",
}


def failure(error: Exception) -> str:
    if isinstance(error, ProviderError):
        return AGAINST_POLICY if error.policy else _FAULTS[error.fault]
    if isinstance(error, CapReached):
        gauge = error.gauge
        return f"{_CAPPED[gauge.scope]} today's limit. It resets at {_reset(gauge)}."
    if isinstance(error, Postponed):
        return POSTPONED
    if isinstance(error, Unreadable):
        return str(error)
    if isinstance(error, OutOfSteps):
        return "I used up my tool calls before I had an answer. Ask me to go on."
    return "Something went wrong on my side. The reason is in my log."


def compacted(event: CompactCompleted, first: date, last: date) -> str:
    before, after = event.pre_compact_token_count, event.post_compact_token_count
    sizes = f"{rounded(before)} → {rounded(after)}"
    kept = (
        "one is kept as it is"
        if event.kept_turns == 1
        else f"{event.kept_turns} are kept as they are"
    )
    return (
        f"🧹 Summarised {counted(event.summarized_turns, 'earlier turn')} "
        f"({day_span(first, last)}), {sizes} tokens. "
        f"The last {kept} and the rest is still searchable. /summary"
    )


def trimmed(turns: int, reason: TrimReason) -> str:
    return (
        f"✂️ Set aside {counted(turns, 'older turn')} to stay within {_LIMITS[reason]}. "
        f"{'It is' if turns == 1 else 'They are'} still searchable."
    )


_PARTS: Mapping[str, str] = {
    MessagePart.OVERHEARD: "talk that was not addressed to me",
    MessagePart.RECALLED: "passages recalled from earlier",
    MessagePart.QUOTED: "quoted messages",
    MessagePart.IMAGES: "pictures",
    MessagePart.TEXT: "tool results",
}


def withheld(parts: Sequence[str]) -> str:
    what = " and ".join(_PARTS[part] for part in parts)
    return f"✂️ Left out some {what}, as the model's provider answered only without that."


def _author(entry: Entry) -> str:
    if entry.kind is Kind.TOOL_RESULT:
        return f"the tool {entry.tool_name}"
    return "me" if entry.kind is Kind.ASSISTANT else entry.speaker or "you"


def _fullness(chat: Chat) -> str:
    tokens, budget = chat.limits.size(chat.view.messages), chat.limits.budget
    filled = min(10, round(10 * tokens / budget))
    bar = "█" * filled + "░" * (10 - filled)
    return f"Context: {bar} {tokens / budget:.0%} ({rounded(tokens)} of {rounded(budget)} tokens)"


def _in_view(chat: Chat) -> str:
    view, cap = chat.view, chat.limits.profile.structured_cap
    older = {
        (False, False): "",
        (True, False): ", and a summary of the rest",
        (False, True): "; older turns are set aside",
        (True, True): ", and a summary; some turns are set aside",
    }[view.summary is not None, view.has_gap]
    turns = counted(len(split_turns(view.entries)), "turn")
    return f"In view: {turns}, {chat.history.message_count()} of {cap} messages{older}"


def status(chat: Chat, compaction: CompactionState | None) -> str:
    last = ""
    if compaction and compaction is not CompactionState.COMPLETED:
        last = " (one is running)" if compaction.running else f" (last try: {compaction})"
    return (
        f"Model: {chat.setup.agent.model.info.model}\n{_fullness(chat)}\n{_in_view(chat)}\n"
        f"Cache hits: {chat.state.cache_hits} of {counted(chat.state.calls, 'call')}\n"
        f"Compactions: {chat.state.compactions}{last}"
    )


def view_parts(chat: Chat) -> dict[str, int]:
    """What fills the view, in real tokens."""
    view, limits = chat.view, chat.limits

    def size(*kinds: Kind) -> int:
        return total(entry for entry in view.messages if entry.kind in kinds)

    recalled = sum(estimate_tokens(e.recalled) for e in view.entries if e.recalled)
    parts = {
        "Instructions and tools": limits.floor + size(Kind.HOOK, Kind.BREADCRUMB),
        "Notes": size(Kind.NOTES),
        "Summary": size(Kind.SUMMARY),
        "Pins": size(Kind.PINS),
        "Conversation": size(Kind.USER, Kind.ASSISTANT) - recalled,
        "Recalled passages": recalled,
        "Tool results": size(Kind.TOOL_RESULT),
    }
    return {name: limits.scaled(tokens) for name, tokens in parts.items()}


def breakdown(chat: Chat) -> str:
    view = chat.view
    parts = (f"• {name}: {rounded(tokens)}" for name, tokens in view_parts(chat).items() if tokens)
    lines = [_fullness(chat), *parts, _in_view(chat)]
    if view.entries:
        lines.append(
            f"The oldest turn in view is from {moment(view.entries[0].at, chat.setup.zone)}."
        )
    return "\n".join([*lines, "Send /context with a phrase to learn whether I still see it."])


_PLACES = {
    Place.IN_VIEW: "It is in view.",
    Place.WAITING: "It was not addressed to me, and comes into view with the next turn.",
    Place.PRUNED: "It was pruned{since}: that tool result is shortened to save room.",
    Place.SUMMARISED: "It was summarised{since}.",
    Place.TRIMMED: "It was trimmed{since} to stay within the limits, and no summary covers it yet.",
    Place.UNSEEN: "It was not addressed to me, and there was too much such talk to show me all.",
    Place.LEFT_OUT: "It was left out: its turn was too long, over a limit, or crashed me.",
    Place.REFUSED: "It was left out, because the model's provider refused it.",
    Place.BEFORE_RESET: "It left the view with /new{since}.",
    Place.REWOUND: "It was taken back{since}, so I neither see it nor find it.",
}
_HOLDERS = {
    Kind.NOTES: "my long-term notes",
    Kind.SUMMARY: "the summary",
    Kind.PINS: "a pin",
    Kind.HOOK: "my operator's notes",
}


def whereabouts(phrase: str, found: PhraseLocation | None, chat: Chat) -> str:
    view, zone = chat.view, chat.setup.zone
    holders = [_HOLDERS[part.kind] for part in view.standing if mentions(part.text, phrase)]
    if any(mentions(entry.recalled, phrase) for entry in view.entries):
        holders.append("a recalled passage")
    also = f"It is in view in {' and '.join(holders)}." if holders else ""
    if found is None:
        return also or f"{glimpse(phrase)} was never said here in those words. /search is looser."
    entry, place = found.hit.entry, found.place
    since = f" on {moment(found.since, zone)}" if found.since else ""
    if not also and place not in (Place.IN_VIEW, Place.WAITING, Place.REWOUND):
        lacks = "The summary does not have those words. " if place is Place.SUMMARISED else ""
        also = f"{lacks}I can still search for it, and /pin would keep it in view."
    return (
        f"Said by {_author(entry)} on {moment(entry.at, zone)}: “{found.hit.excerpt}”\n"
        f"{_PLACES[place].format(since=since)} {also}"
    ).strip()


def hits(found: Sequence[Hit], zone: tzinfo) -> str:
    lines = (f"{moment(h.entry.at, zone)}, {_author(h.entry)}: {h.excerpt}" for h in found)
    return "\n\n".join(lines) or "I found nothing with those words."


def summary(text: str) -> str:
    return f"{text}\n\n/summary undo takes this summary back."


def undone(asked: str) -> str:
    return f"I took back {glimpse(asked)} and my answer. Changes to files remain."


def checkpoint_made(name: str) -> str:
    return f"Checkpoint saved. To come back here, send /rewind {name}"


def no_such_checkpoint(checkpoints: Sequence[Checkpoint], zone: tzinfo) -> str:
    if not checkpoints:
        return "There is no checkpoint yet. /checkpoint makes one."
    lines = (f"{c.name} ({moment(c.at, zone)})" for c in checkpoints[:-16:-1])
    return "\n".join(["I have no such checkpoint. The newest are:", *lines])


def rewound(to: Checkpoint, back: Checkpoint, zone: tzinfo) -> str:
    return (
        f"Back at {to.name} ({moment(to.at, zone)}). Changes to files remain. "
        f"To return, send /rewind {back.name}"
    )


def pinned(number: int) -> str:
    return f"Pinned as number {number}. No trim or summary will remove it."


def pins_full(tokens: int) -> str:
    return f"That doesn't fit: pins may take {rounded(tokens)} tokens. Shorten it, or /unpin one."


def pins(texts: Sequence[str]) -> str:
    return "\n".join(f"{n}. {text}" for n, text in enumerate(texts, 1)) or "Nothing is pinned."


def unpinned(text: str) -> str:
    return f"Unpinned {glimpse(text)}."


def notes(texts: Sequence[str]) -> str:
    return f"{pins(texts)}\n\n/memory delete 1 removes the first." if texts else NO_NOTES


def notes_deleted(texts: Sequence[str]) -> str:
    what = glimpse(texts[0]) if len(texts) == 1 else counted(len(texts), "note")
    return f"Deleted {what}. What was said in the chat stays; /forget erases that too."


def models(offered: Mapping[str, str], current: str) -> str:
    lines = (
        f"{'●' if name == current else '○'} {name}: {model}" for name, model in offered.items()
    )
    return "\n".join(
        [*lines, "Send /model with a name to switch." if len(offered) > 1 else ""]
    ).strip()


def no_such_model(offered: Iterable[str]) -> str:
    return f"I have no such model. There is: {', '.join(offered)}."


def model_failed(name: str) -> str:
    return f"{name} could not be started, so nothing has changed. The reason is in my log."


def model_chosen(name: str, model: str) -> str:
    return f"This chat now uses {name} ({model}). Its history stays."


def too_large_to_export(session_id: str) -> str:
    return (
        f"This chat is too large to send. An admin can run: longthread sessions export {session_id}"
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
    who = PersonId.parse(person)
    text = (
        f"I'm not allowed to talk to you yet. Your id is {person}. "
        f"Whoever runs me can add {who.user} to allow_from under [channels.{who.platform}]"
    )
    return f"{text}, or {group} to allow_chats for everyone here." if group else f"{text}."


def unreadable(attachment: str) -> str:
    return f"I can't open this {attachment}. I can read text, photos, PDFs and voice messages."


def with_unread_attachment(text: str, attachment: str) -> str:
    return f"{text}\n[The attached {attachment} is not shown: you cannot open that kind.]"


def forwarded(author: str, quoted: str) -> str:
    return f"[Forwarded from {glimpse(author)}:]\n{quoted}".rstrip()


def posted(kind: str, name: str) -> str:
    return f"[Posted a {kind}{' ' + glimpse(name) if name else ''}, which you have not opened.]"


def edited(text: str) -> str:
    return f"[Edited an earlier message to read:]\n{text}"


def job_speaker(name: str) -> str:
    return f"your scheduled job {name}"


def job_failed(name: str, error: Exception) -> str:
    return f"⚠️ The scheduled job {name} failed. {failure(error)}"


def _reset(gauge: Gauge) -> str:
    return f"{gauge.resets_at:%H:%M %Z} on {gauge.resets_at.day} {gauge.resets_at:%b}"


def _reading(gauge: Gauge) -> str:
    if gauge.unit == "cost":
        cap = f" of {gauge.cap:g}" if gauge.cap else ""
        return f"cost {gauge.spent:.{2 if gauge.spent >= 1 else 4}f}{cap}"
    cap = f" of {rounded(int(gauge.cap))}" if gauge.cap else ""
    return f"{rounded(int(gauge.spent))}{cap} tokens"


def usage(gauges: Sequence[Gauge]) -> str:
    readings: dict[CapScope, list[str]] = {}
    for gauge in gauges:
        if gauge.unit == "tokens" or gauge.spent or gauge.cap:
            readings.setdefault(gauge.scope, []).append(_reading(gauge))
    lines = (f"{_ACCOUNTS[scope]}: {', '.join(parts)}" for scope, parts in readings.items())
    return "\n".join([f"Today, until {_reset(gauges[0])}:", *lines])


def cap_warning(gauge: Gauge) -> str:
    return (
        f"⚠️ {gauge.account} is at {gauge.spent / gauge.cap:.0%} of limits.{gauge.key} "
        f"({_reading(gauge)}). It resets at {_reset(gauge)}."
    )


def set_aside(text: str) -> str:
    return (
        f"⚠️ I crashed three times while working on {glimpse(text)}, so I have set it aside. "
        "Your other messages are not affected."
    )


def too_long(chars: int) -> str:
    return f"That is over {chars:,} characters, so I did not take it. Send it in smaller parts."


def too_many_waiting(messages: int) -> str:
    return f"{messages:,} messages are waiting here, so I am taking no more. Send it again later."


def using(tools: Sequence[str]) -> str:
    return f"⚙️ Using {', '.join(dict.fromkeys(tools))}…"
