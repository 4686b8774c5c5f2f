"""/status and /context: how full the view is, and of what."""

from bot.texts.forms import (
    moment,
    percent,
    rounded,
)
from bot.texts.language import gettext, lazy, ngettext
from runtime.chats.chat import Chat
from runtime.context.compaction import CompactionState
from runtime.context.limits import total
from runtime.context.view import split_turns
from runtime.messages import Kind
from runtime.tokens import estimate_tokens

_LAST_TRIES = {
    CompactionState.SKIPPED: lazy("(last try: skipped)"),
    CompactionState.INTERRUPTED: lazy("(last try: interrupted)"),
    CompactionState.FAILED: lazy("(last try: failed)"),
}
# By whether the view has a summary, and whether it has a gap.
_IN_VIEW = {
    (False, False): lazy("In view: {turns}, {messages}"),
    (True, False): lazy("In view: {turns}, {messages}, and a summary of the rest"),
    (False, True): lazy("In view: {turns}, {messages}; older turns are set aside"),
    (True, True): lazy("In view: {turns}, {messages}, and a summary; some turns are set aside"),
}


def status(chat: Chat, compaction: CompactionState | None) -> str:
    state = chat.state
    compactions = gettext("Compactions: {count}").format(count=state.compactions)
    if compaction and compaction is not CompactionState.COMPLETED:
        last = gettext("(one is running)") if compaction.running else _LAST_TRIES[compaction]
        compactions += f" {last}"
    model = gettext("Model: {model}").format(model=chat.setup.agent.model.info.model)
    cache = ngettext(
        "Cache hits: {hits} of {count} call", "Cache hits: {hits} of {count} calls", state.calls
    ).format(hits=state.cache_hits, count=state.calls)
    return "\n".join([model, _fullness(chat), _in_view(chat), cache, compactions])


def breakdown(chat: Chat) -> str:
    view = chat.view
    parts = (
        gettext("• {part}: {tokens}").format(part=part, tokens=rounded(tokens))
        for part, tokens in view_parts(chat).items()
        if tokens
    )
    lines = [_fullness(chat), *parts, _in_view(chat)]
    if view.entries:
        oldest = moment(view.entries[0].at, chat.setup.zone)
        lines.append(gettext("The oldest turn in view is from {when}.").format(when=oldest))
    lines.append(gettext("Send /context with a phrase to learn whether I still see it."))
    return "\n".join(lines)


def view_parts(chat: Chat) -> dict[str, int]:
    """What fills the view, in real tokens."""
    view, limits = chat.view, chat.limits

    def size(*kinds: Kind) -> int:
        return total(entry for entry in view.messages if entry.kind in kinds)

    recalled = sum(estimate_tokens(e.recalled) for e in view.entries if e.recalled)
    parts = {
        gettext("Instructions and tools"): limits.floor + size(Kind.HOOK, Kind.BREADCRUMB),
        gettext("Notes"): size(Kind.NOTES),
        gettext("Summary"): size(Kind.SUMMARY),
        gettext("Pins"): size(Kind.PINS),
        gettext("Conversation"): size(Kind.USER, Kind.ASSISTANT) - recalled,
        gettext("Recalled passages"): recalled,
        gettext("Tool results"): size(Kind.TOOL_RESULT),
    }
    return {name: limits.scaled(tokens) for name, tokens in parts.items()}


def _fullness(chat: Chat) -> str:
    tokens, budget = chat.limits.size(chat.view.messages), chat.limits.budget
    filled = min(10, round(10 * tokens / budget))
    return gettext("Context: {bar} {share} ({tokens} of {budget} tokens)").format(
        bar="█" * filled + "░" * (10 - filled),
        share=percent(tokens / budget),
        tokens=rounded(tokens),
        budget=rounded(budget),
    )


def _in_view(chat: Chat) -> str:
    view, cap = chat.view, chat.limits.profile.structured_cap
    turns = len(split_turns(view.entries))
    return _IN_VIEW[view.summary is not None, view.has_gap].format(
        turns=ngettext("{count} turn", "{count} turns", turns).format(count=turns),
        messages=gettext("{count} of {most} messages").format(
            count=chat.history.message_count(), most=cap
        ),
    )
