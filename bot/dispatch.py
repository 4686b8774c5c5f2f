"""From the inbox to each chat's worker."""

from collections.abc import Callable, Sequence

from bot import texts
from bot.access import is_admin
from bot.commands import COMMANDS, parse_command
from bot.commands.base import Call
from bot.config.settings import Settings
from runtime.lanes import Lanes
from runtime.messages import Inbound, Outbound
from runtime.services import Services
from runtime.sessions import Sessions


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
        name, words = parse_command(message.text)
        with self._sessions.use(message.session_id) as session:
            if not message.addressed:
                await session.overhear(message)
            elif not name:
                await session.answer(message)
            else:
                admin = is_admin(message.sender, self._settings)
                await _run(name, Call(message, words, admin, session, self._services))


async def _run(name: str, call: Call) -> None:
    command = COMMANDS.get(name)
    if command is None:
        await call.reply(texts.unknown_command(name))
    elif command.shared and not call.may_act_for_all:
        await call.reply(texts.admins_only(name, call.message.sender))
    else:
        await command.run(call)
