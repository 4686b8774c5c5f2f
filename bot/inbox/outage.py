"""The chats whose next message waits for a provider that is down.

Such a chat's queue is paused with that message at its head. Commands go ahead of it, since one
of them, such as /model, may be the cure.
"""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field

from bot.commands import parse_command
from runtime.chats.chat import Chat
from runtime.chats.postponing import Postponed
from runtime.messages import Inbound
from runtime.system.clock import Clock
from runtime.system.tasks import TaskSet
from runtime.system.workers import KeyedWorkers


@dataclass(slots=True)
class PostponedMessage:
    message: Inbound
    postponed: Postponed
    alarm: asyncio.Task[None]
    stopped: bool = False
    overtaken: list[Inbound] = field(default_factory=list)  # by commands that came after them

    def is_early(self, now: float, chat: Chat) -> bool:
        """Whether the provider has asked not to be tried yet."""
        same = (chat.state.provider or chat.setup.agent.model.name) == self.postponed.provider
        return same and now < self.postponed.at_least_until


def _is_command(message: Inbound) -> bool:
    return message.addressed and bool(parse_command(message.text)[0])


class PostponedChats:
    """Pauses and resumes those chats' queues, for the inbox."""

    def __init__(self, lanes: KeyedWorkers[Inbound], clock: Clock) -> None:
        self._lanes = lanes
        self._clock = clock
        self._parked: dict[str, PostponedMessage] = {}  # by chat
        self._alarms = TaskSet("a postponed message's alarm")

    def park(self, message: Inbound, postponed: Postponed) -> None:
        """Only the chat's worker may call it."""
        chat = message.session_id
        alarm = self._alarms.start(self._ring(chat, postponed.until))
        self._parked[chat] = PostponedMessage(message, postponed, alarm)
        self._lanes.queue(chat).appendleft(message)
        if not self._commands_first(chat):
            self._lanes.pause(chat)

    def arrived(self, messages: Iterable[Inbound]) -> None:
        """Whoever writes again has the provider tried at once."""
        for chat in {m.session_id for m in messages if m.addressed} & self._parked.keys():
            self._commands_first(chat)
            self._lanes.resume(chat)

    def waiting(self, chat: str) -> PostponedMessage | None:
        return self._parked.get(chat)

    def stop(self, parked: PostponedMessage) -> None:
        parked.stopped = True
        self._lanes.resume(parked.message.session_id)

    def take(self, message: Inbound) -> PostponedMessage | None:
        """Its turn has come again."""
        parked = self._parked.get(message.session_id)
        if not parked or parked.message.key != message.key:
            return None
        del self._parked[message.session_id]
        parked.alarm.cancel()
        return parked

    async def close(self) -> None:
        await self._alarms.close()

    async def _ring(self, chat: str, moment: float) -> None:
        await self._clock.sleep_until(moment)
        self._lanes.resume(chat)

    def _commands_first(self, chat: str) -> bool:
        queue, parked = self._lanes.queue(chat), self._parked[chat]
        commands = [m for m in queue if _is_command(m) and m.key != parked.message.key]
        if commands:
            ahead = list(queue)[: queue.index(commands[-1])]
            later = (m for m in ahead if m.key != parked.message.key)
            parked.overtaken += (m for m in later if not _is_command(m))
            for command in reversed(commands):
                queue.remove(command)
                queue.appendleft(command)
        return bool(commands)
