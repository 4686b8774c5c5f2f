"""From the inbox to each chat's worker."""

import logging
from collections.abc import Callable, Sequence

from bot import texts
from bot.access import is_admin
from bot.commands import COMMANDS, parse_command
from bot.commands.base import Call
from bot.config.settings import Settings
from runtime.lanes import Lanes
from runtime.messages import Inbound, Outbound
from runtime.services import Services
from runtime.session import Session
from runtime.sessions import Sessions
from runtime.store.base import Change, insist

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(
        self,
        settings: Settings,
        services: Services,
        sessions: Sessions,
        serves: Callable[[str], bool],
    ) -> None:
        self._settings = settings
        self._services = services
        self._sessions = sessions
        self._serves = serves
        self._in_order: Lanes[Inbound] = Lanes(self._handle)
        self._at_once: Lanes[Inbound] = Lanes(self._handle)  # /stop must not wait for the turn

    async def start(self) -> None:
        """Take up what an earlier run left."""
        self._submit(await self._services.store.unfinished())

    async def accept(self, messages: Sequence[Inbound], outbound: Sequence[Outbound]) -> None:
        self._submit(await self._services.store.accept(messages, outbound))

    async def idle(self) -> None:
        await self._at_once.idle()
        await self._in_order.idle()

    async def close(self, grace: float) -> None:
        await self._in_order.close(grace)
        await self._at_once.close()

    def _submit(self, messages: Sequence[Inbound]) -> None:
        # A message of a channel that is not running waits in the store.
        for message in messages:
            if self._serves(message.session_id):
                command = COMMANDS.get(parse_command(message.text)[0])
                urgent = message.addressed and command and command.at_once
                (self._at_once if urgent else self._in_order).submit(message.session_id, message)

    async def _handle(self, message: Inbound) -> None:
        with self._sessions.use(message.session_id) as session:
            try:
                await self._route(message, session)
            except Exception as error:
                # Left unfinished, it would fail again at every start and never be answered.
                log.exception("%s: a message could not be handled", session.id)
                await self._finish(message, texts.failure(error) if message.addressed else None)

    async def _route(self, message: Inbound, session: Session) -> None:
        name, words = parse_command(message.text)
        call = Call(message, words, is_admin(message.sender, self._settings), session)
        if not message.addressed:
            await session.overhear(message)
        elif not name:
            await session.answer(message)
        elif not (command := COMMANDS.get(name)):
            await self._finish(message, texts.unknown_command(name))
        elif command.shared and not call.may_act_for_all:
            await self._finish(message, texts.admins_only(name, message.sender))
        elif reply := await command.run(call):
            await self._finish(message, reply)

    async def _finish(self, message: Inbound, reply: str | Outbound | None) -> None:
        post = Outbound(message.session_id, reply) if isinstance(reply, str) else reply
        change = Change(message.session_id, outbound=[post] if post else [], done=message)
        await insist(lambda: self._services.store.commit(change), self._services.clock)
