"""Making the first admin, by a code that only someone at the machine can read."""

import json
import logging
import re
import secrets
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path

from bot.auth.pairing import new_code
from bot.auth.roster import Roster, RosterEntry
from bot.config.live import Config, Configured
from bot.config.settings import Settings
from runtime.errors import StartError
from runtime.messages import Inbound
from runtime.store.base import Store
from runtime.system.clock import Clock

log = logging.getLogger(__name__)

CODE_LENGTH = 12  # 59 bits
WINDOW = 900.0  # seconds, within which wrong codes are counted
MOST_OF_ONE, MOST_OF_ALL = 5, 20

_GUESSES = "claim:guesses"
# Set once the code was posted in a group: the code, and the one person who may still use it.
_RESERVED = "claim:reserved"


class ClaimResult(Enum):
    """What came of a /claim."""

    CLAIMED = auto()
    WRONG = auto()
    TOO_MANY = auto()
    IN_GROUP = auto()
    CLOSED = auto()
    ALREADY_ADMIN = auto()


def claim_code(settings: Settings, *, even_if_used: bool = False) -> str:
    """The code in data_dir, made now if there is none. Raises `StartError`.

    It is "" if admins are configured, or if the code was used, which leaves its file empty.
    """
    if settings.admins:
        return ""
    path = _code_file(settings)
    try:
        if not path.exists() or (even_if_used and not path.read_bytes().strip()):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
            path.write_text(new_code(CODE_LENGTH) + "\n")
        return path.read_text(errors="replace").strip()
    except OSError as error:
        raise StartError(f"Cannot keep the code for /claim in {path}: {error.strerror}.") from None


def _code_file(settings: Settings) -> Path:
    return settings.data_dir / "claim.code"


class Claims(Configured):
    """Judges each /claim for `MessageReceiver`, one at a time and before anything is stored."""

    def __init__(self, config: Config, store: Store, clock: Clock, roster: Roster) -> None:
        super().__init__(config)
        self._store = store
        self._clock = clock
        self._roster = roster
        self._code = ""

    @property
    def is_open(self) -> bool:
        return bool(self._code) and not self.settings.admins

    def offer(self) -> None:
        """Log the code if there is no admin. The daemon calls it at its start and on a reload."""
        if self._roster.claimed:  # as after a database was restored without the file
            self._mark_used()
        elif self.settings.channels.configured() and not self.settings.admins:
            self._code = claim_code(self.settings, even_if_used=True)
            log.warning(
                "There is no admin. To become one, send the bot this in a direct chat: /claim %s",
                self._code,
            )

    def without_code(self, message: Inbound) -> Inbound:
        """For any other message, which may be pasted from the log or quote a /claim."""
        if not self._code:
            return message
        code = re.compile(re.escape(self._code), re.IGNORECASE)
        return replace(
            message,
            text=code.sub("[code]", message.text),
            quoted=code.sub("[code]", message.quoted),
        )

    async def note_exposure(self, message: Inbound) -> None:
        """A code that a group has seen, in any words, is kept for whoever posted it first."""
        if self.is_open and message.in_group and self._code.upper() in _letters(message.text):
            reserved = (await self._store.marks(_RESERVED)).get(_RESERVED, "")
            if reserved.partition(" ")[0] != self._code:
                await self._store.set_marks({_RESERVED: f"{self._code} {message.sender}"})

    async def attempt(self, message: Inbound, words: str) -> ClaimResult:
        person, now = message.sender, self._clock.now()
        if not self.is_open:
            is_admin = person in self.settings.admins
            return ClaimResult.ALREADY_ADMIN if is_admin else ClaimResult.CLOSED
        await self.note_exposure(message)
        marks = await self._store.marks("claim:")
        guesses = [g for g in json.loads(marks.get(_GUESSES, "[]")) if now - g["at"] < WINDOW]
        own = sum(guess["by"] == person for guess in guesses)
        if own >= MOST_OF_ONE or len(guesses) >= MOST_OF_ALL:
            return ClaimResult.TOO_MANY
        code, _, holder = marks.get(_RESERVED, "").partition(" ")
        if not self._matches(words) or (code == self._code and holder != person):
            log.warning("%s sent /claim with a wrong code", person)
            guesses.append({"by": person, "at": now})
            await self._store.set_marks({_GUESSES: json.dumps(guesses)})
            return ClaimResult.IN_GROUP if message.in_group else ClaimResult.WRONG
        if message.in_group:
            return ClaimResult.IN_GROUP
        await self._roster.appoint(RosterEntry(person, message.speaker, person, now))
        log.warning("%s has claimed the bot, and is its admin", person)
        self._mark_used()
        return ClaimResult.CLAIMED

    def _mark_used(self) -> None:
        try:
            _code_file(self.settings).write_text("")
        except OSError as error:  # harmless, since no code counts while there is an admin
            log.warning("The used code for /claim stays on disk: %s", error)

    def _matches(self, words: str) -> bool:
        return secrets.compare_digest(_letters(words).encode(), self._code.upper().encode())


def _letters(words: str) -> str:
    """Letter case does not matter, nor do the quotes, spaces or full stop of a paste."""
    return re.sub(r"[^A-Z0-9]", "", words.upper())
