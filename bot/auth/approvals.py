"""What tools have the program do in a chat: send a file, and ask an admin."""

import asyncio
from contextlib import suppress

from bot.auth.pairing import new_code
from bot.auth.people import People
from bot.texts import access
from runtime.messages import File, Outbound
from runtime.store.base import Store
from runtime.store.outbox import Outbox
from runtime.system.clock import Clock, deadline
from runtime.tools.base import Caller, ToolError

MINUTES = 10
LONGEST_COMMAND = 1500  # characters; nobody reads more before pressing a button


class ToolHost:
    """The tools' `Host`: posts their files, and holds the commands that await approval."""

    def __init__(self, people: People, store: Store, clock: Clock) -> None:
        self._people = people
        self._outbox = Outbox(store, clock)
        self._clock = clock
        self._verdicts: dict[str, asyncio.Future[bool]] = {}

    async def send_file(self, caller: Caller, file: File, caption: str) -> None:
        await self._outbox.post(Outbound(caller.session_id, caption, file=file))

    async def approve(self, caller: Caller, command: str) -> None:
        """Return once an admin allows the command, or raise `ToolError`.

        The request is kept only in memory, since a restart also ends the tool call that made it.
        """
        here = caller.admin and bool(caller.person)
        chats = [caller.session_id] if here else self._people.admin_chats
        if not chats:
            raise ToolError("A command needs an admin's approval, and there is no admin to ask.")
        if len(command) > LONGEST_COMMAND:
            raise ToolError(f"An admin must read this, so keep it to {LONGEST_COMMAND} characters.")
        code = new_code()
        posts = [self._question(chat, caller, command, code) for chat in chats]
        if caller.person and not here:
            with self._people.in_language_of(caller.session_id):
                posts.append(Outbound(caller.session_id, str(access.ASKED_AN_ADMIN), silent=True))
        verdict = self._verdicts[code] = asyncio.get_running_loop().create_future()
        until = self._clock.now() + 60 * MINUTES
        try:
            await self._outbox.post(*posts)
            with suppress(TimeoutError):
                async with deadline(self._clock, until):
                    # Unlike `await`, a timeout here leaves it uncancelled.
                    await asyncio.wait([verdict])
        finally:
            self._verdicts.pop(code, None)
        if not verdict.done():
            raise ToolError("No admin answered in time, so it was not run. Do not ask again.")
        if not verdict.result():
            raise ToolError("An admin refused the command. Do not try it another way.")

    def _question(self, chat: str, caller: Caller, command: str, code: str) -> Outbound:
        with self._people.in_language_of(chat):
            text = access.may_i_run(command, caller.person, caller.session_id, code, MINUTES)
            return Outbound(chat, text, buttons=access.choices(code))

    def decide(self, code: str, *, allow: bool) -> bool:
        """False if no command is waiting under that code."""
        if verdict := self._verdicts.pop(code.upper(), None):
            verdict.set_result(allow)
        return verdict is not None
