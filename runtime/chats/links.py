"""Which direct chats are one person's, and so share their notes and their searchable history."""

import hashlib
import json
import re
import secrets
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from enum import Enum, auto
from typing import Any

from runtime.context.notes import Note
from runtime.context.view import ViewRecord
from runtime.store.base import Store

CODE_LIFETIME = 600.0  # seconds
MOST_MISSES = 5  # wrong codes from one person within `MISS_WINDOW`
MISS_WINDOW = 3600.0
MOST_CHATS = 4  # that are linked to each other

_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # no look-alikes, such as 0 and O
_CODE_LENGTH = 8
_CODE = re.compile(rf"(?<![A-Z0-9])[{_ALPHABET}]{{{_CODE_LENGTH}}}(?![A-Z0-9])")
_MARK = "link:"
# The kinds of mark. Each is followed by a session id, except `_MISSES`, by a person's id.
_MEMBER, _OFFER, _MISSES, _RETIRED = "member:", "offer:", "misses:", "retired:"


@dataclass(frozen=True, slots=True)
class DirectChat:
    """A direct chat, and the person whose it is."""

    session_id: str
    person: str
    name: str


class LinkRefusal(Enum):
    """Why a code linked nothing."""

    WRONG_CODE = auto()  # or used, void or too old, which a guesser is not told apart
    TOO_MANY_MISSES = auto()
    SAME_CHAT = auto()
    ALREADY_LINKED = auto()
    TOO_MANY_CHATS = auto()


class Links:
    """The links and their codes, for /link, /unlink and every `Chat`.

    It answers from memory, and no method waits, so two chats cannot use one code. Whoever changes
    it puts `take_unsaved` into the commit that holds their reply.
    """

    def __init__(self) -> None:
        self._marks: dict[str, Any] = {}
        self._unsaved: dict[str, str] = {}

    async def load(self, store: Store) -> None:
        marks = await store.marks(_MARK)
        self._marks = {name.removeprefix(_MARK): json.loads(text) for name, text in marks.items()}

    def take_unsaved(self) -> dict[str, str]:
        unsaved, self._unsaved = self._unsaved, {}
        return unsaved

    def chats(self, session_id: str) -> list[DirectChat]:
        """This chat and all that are linked to it. Empty if none is."""
        return [DirectChat(*chat) for chat in self._marks.get(_MEMBER + session_id, ())]

    def others(self, session_id: str) -> list[DirectChat]:
        return [chat for chat in self.chats(session_id) if chat.session_id != session_id]

    def offer(self, chat: DirectChat, now: float) -> str:
        """A new code, in place of the chat's earlier one. Only its digest is kept."""
        for name, (_, until, _) in self._offers().items():
            if until <= now:
                self._set(name, None)
        code = "".join(secrets.choice(_ALPHABET) for _ in range(_CODE_LENGTH))
        self._set(_OFFER + chat.session_id, (_digest(code), now + CODE_LIFETIME, astuple(chat)))
        return code

    def withdraw_offer(self, session_id: str) -> bool:
        """False if the chat has no code."""
        offered = _OFFER + session_id in self._marks
        self._set(_OFFER + session_id, None)
        return offered

    def void_codes_in(self, text: str) -> None:
        """Call it with what others could read."""
        if (offers := self._offers()) and (found := set(map(_digest, _codes(text)))):
            for name, (digest, _, _) in offers.items():
                if digest in found:
                    self._set(name, None)

    def redeem(self, chat: DirectChat, text: str, now: float) -> LinkRefusal | None:
        """Link the chat to the one whose code is in the text, and to all that either has."""
        misses = [at for at in self._marks.get(_MISSES + chat.person, ()) if at > now - MISS_WINDOW]
        if len(misses) >= MOST_MISSES:
            return LinkRefusal.TOO_MANY_MISSES
        if not (issuer := self._issuer(text, now)):
            self._set(_MISSES + chat.person, [*misses, now])
            return LinkRefusal.WRONG_CODE
        if issuer.session_id == chat.session_id:
            return LinkRefusal.SAME_CHAT
        self.withdraw_offer(issuer.session_id)
        self._set(_MISSES + chat.person, None)
        if any(other.session_id == issuer.session_id for other in self.others(chat.session_id)):
            return LinkRefusal.ALREADY_LINKED
        joined = [issuer, *self.others(issuer.session_id), chat, *self.others(chat.session_id)]
        if len(joined) > MOST_CHATS:
            return LinkRefusal.TOO_MANY_CHATS
        self._join(joined)
        return None

    def leave(self, session_id: str) -> list[DirectChat]:
        """Unlink the chat and void its code. Returns the others, which stay linked."""
        others = self.others(session_id)
        self.withdraw_offer(session_id)
        self._set(_MEMBER + session_id, None)
        self._join(others)
        return others

    # A chat never changes another. To remove a linked chat's note it marks the note as retired,
    # which hides it everywhere at once. Its own chat drops it before its next turn or command.

    def retire(self, note: Note) -> None:
        self._set(_RETIRED + note.chat, [*self._marks.get(_RETIRED + note.chat, ()), note.key])

    def in_force(self, session_id: str, notes: Iterable[Note]) -> tuple[Note, ...]:
        """Those of a chat's own notes that are not retired."""
        retired = self._marks.get(_RETIRED + session_id, ())
        return tuple(note for note in notes if not retired or note.key not in retired)

    def has_retired(self, session_id: str) -> bool:
        return _RETIRED + session_id in self._marks

    def note_dropped(self, session_id: str, record: ViewRecord) -> None:
        """Stop listing the retired notes that their chat no longer has."""
        if retired := self._marks.get(_RETIRED + session_id):
            self._set(_RETIRED + session_id, [n.key for n in record.own_notes if n.key in retired])

    def _offers(self) -> dict[str, Any]:
        return {name: value for name, value in self._marks.items() if name.startswith(_OFFER)}

    def _issuer(self, text: str, now: float) -> DirectChat | None:
        wanted = [_digest(code) for code in _codes(text)[-1:]]  # a message is one guess
        for digest, until, chat in self._offers().values():
            if digest in wanted and now < until:
                return DirectChat(*chat)
        return None

    def _join(self, chats: list[DirectChat]) -> None:
        for chat in chats:
            self._set(_MEMBER + chat.session_id, [*map(astuple, chats)] if chats[1:] else None)

    def _set(self, name: str, value: object) -> None:
        """An empty value deletes the mark."""
        if value:
            self._marks[name] = value
            self._unsaved[_MARK + name] = json.dumps(value)
        elif self._marks.pop(name, None):
            self._unsaved[_MARK + name] = ""


def _codes(text: str) -> list[str]:
    return _CODE.findall(text.upper())


def _digest(code: str) -> str:
    return hashlib.sha256(code.encode()).hexdigest()
