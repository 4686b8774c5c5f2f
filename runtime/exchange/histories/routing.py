"""Which of an export's chats are imported, and into which sessions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from runtime.address import Address
from runtime.exchange.histories.spool import FoundChat
from runtime.exchange.source import BadFile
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
    if has_one_user or len({(chat.id, chat.session_id) for chat in chats}) == 1:
        return chats
    whole = Address.parse(session_id).whole_chat
    if session_id and len(own := [chat for chat in chats if chat.session_id == whole]) == 1:
        return own
    raise BadFile(f"it holds {len(chats)} chats; choose with --chat NAME or ID: {_listed(chats)}")


def _named(chats: Sequence[FoundChat], name: str, several: bool) -> list[FoundChat]:
    wanted = fold_phrase(name)

    def names_of(chat: FoundChat) -> tuple[str, ...]:
        return fold_phrase(chat.title), chat.id, chat.session_id, chat.session_id.partition(":")[2]

    found = [chat for chat in chats if wanted in names_of(chat)]
    found = found or [chat for chat in chats if wanted in fold_phrase(chat.title)]
    if not (found and wanted):
        raise BadFile(f"it has no chat {name!r}, only {_listed(chats)}")
    if len(found) > 1 and not several:
        raise BadFile(f"{name!r} fits {len(found)} chats; give --chat the id: {_listed(found)}")
    return found


def _listed(chats: Sequence[FoundChat]) -> str:
    largest = sorted(chats, key=lambda chat: -chat.lines.total())[:MOST_LISTED]
    listed = [f"{c.title[:60]!r} (id {c.id}, {c.lines.total():,} messages)" for c in largest]
    more = f" and {len(chats) - MOST_LISTED:,} smaller ones" if len(chats) > MOST_LISTED else ""
    return ", ".join(listed) + more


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
