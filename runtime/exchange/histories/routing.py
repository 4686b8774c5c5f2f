"""Which of an export's chats are imported, and into which sessions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from runtime.address import Address
from runtime.exchange.histories.spool import FoundChat, Spool
from runtime.exchange.source import BadFile
from runtime.messages import Entry
from runtime.search.terms import fold_phrase

MOST_LISTED = 40


@dataclass(frozen=True, slots=True)
class Share:
    """One topic of a chat, or with None all of the chat."""

    chat: FoundChat
    topic: int | None = None

    @property
    def lines(self) -> int:
        return self.chat.lines.total() if self.topic is None else self.chat.lines[self.topic]


def chosen(
    chats: Sequence[FoundChat], names: Sequence[str], session_id: str, *, has_one_user: bool
) -> list[FoundChat]:
    """An account's chats have different members, so none of them is taken unless it is named."""
    chats = sorted((chat for chat in chats if chat.lines), key=lambda chat: chat.began)
    if names:
        numbers = {chat.number for name in names for chat in _named(chats, name, has_one_user)}
        return [chat for chat in chats if chat.number in numbers]
    if has_one_user:
        if len(owners := {chat.owner: chat for chat in chats if chat.owner}) > 1:
            listed = [f"{owner} (with {chat.title[:60]!r})" for owner, chat in owners.items()]
            raise BadFile(
                f"it holds the conversations of {len(owners)} people; choose with --chat ACCOUNT: "
                f"{_some(listed)}"
            )
        return chats
    # Discord's channels were exported one by one, and each has a session of its own.
    are_picked = not session_id and all(c.session_id.startswith("discord:") for c in chats)
    if are_picked or len(_whole(chats)) == 1:
        return chats
    whole = Address.parse(session_id).whole_chat
    if session_id and len(_whole(own := [c for c in chats if c.session_id == whole])) == 1:
        return own
    count = len(_whole(chats))
    raise BadFile(f"it holds {count} chats; choose with --chat NAME or ID: {_listed(chats)}")


def _whole(chats: Sequence[FoundChat]) -> list[list[FoundChat]]:
    """One chat may come in several files."""
    pieces = defaultdict(list)
    for chat in chats:
        pieces[chat.id or chat.title, chat.session_id].append(chat)
    return [*pieces.values()]


def _named(chats: Sequence[FoundChat], name: str, several: bool) -> list[FoundChat]:
    wanted = fold_phrase(name)

    def names_of(chat: FoundChat) -> tuple[str, ...]:
        on_platform = chat.session_id.partition(":")[2]
        return fold_phrase(chat.title), chat.id, chat.owner, chat.session_id, on_platform

    found = [chat for chat in chats if wanted in names_of(chat)]
    found = found or [chat for chat in chats if wanted in fold_phrase(chat.title)]
    if not (found and wanted):
        raise BadFile(f"it has no chat {name!r}, only {_listed(chats)}")
    if (count := len(_whole(found))) > 1 and not several:
        raise BadFile(f"{name!r} fits {count} chats; give --chat the id: {_listed(found)}")
    return found


def _listed(chats: Sequence[FoundChat]) -> str:
    sized = [(sum(chat.lines.total() for chat in whole), whole[0]) for whole in _whole(chats)]
    sized.sort(key=lambda pair: -pair[0])
    return _some([f"{c.title[:60]!r} (id {c.id}, {size:,} messages)" for size, c in sized])


def _some(items: Sequence[str]) -> str:
    more = f" and {len(items) - MOST_LISTED:,} more" if items[MOST_LISTED:] else ""
    return ", ".join(items[:MOST_LISTED]) + more


def routed(chats: Sequence[FoundChat], session_id: str) -> dict[str, list[Share]]:
    """By session. Each topic of a Telegram forum is a session, as it is for the running bot."""
    shares = defaultdict(list)
    for chat in chats:
        if not (target := session_id or chat.session_id):
            raise BadFile(
                f"{chat.title[:60]!r} is no chat that a bot is in; say which session gets it, "
                "such as --session telegram:1001"
            )
        address = Address.parse(target)
        if chat.lines.keys() == {0} or address.platform != "telegram" or address.chat[0] != "-":
            shares[target].append(Share(chat))
            continue
        topics = [int(address.topic)] if address.topic else sorted(chat.lines)
        for topic in topics:
            if not chat.lines[topic]:
                known = ", ".join(map(str, sorted(filter(None, chat.lines))))
                raise BadFile(f"{chat.title[:60]!r} has no topic {topic}, only {known}")
            shares[str(replace(address, topic=str(topic or "")))].append(Share(chat, topic))
    return shares


def entries_for(session_id: str, shares: Sequence[Share], spool: Spool) -> Iterator[Entry]:
    """Exports may overlap, and a conversation that branched off another repeats its start."""
    for share in shares:
        for entry in spool.entries(chat := share.chat, share.topic):
            if len(shares) == 1 or spool.first_with(session_id, chat, entry) is chat:
                yield entry
            else:
                chat.notes["that the export holds twice"] += 1
