"""The chats whose next message waits for a provider that is down.

Such a chat's queue is paused with the postponed message at its head. Commands are moved ahead of
that message, since a command such as /model may end the wait.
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
    """A message whose turn waits for its provider, and what has happened in the chat meanwhile."""

    message: Inbound
    postponed: Postponed
    timer: asyncio.Task[None]  # resumes the chat's queue at `postponed.until`
    stopped: bool = False  # by /stop
    # Messages that were sent before a command which then ran ahead of them; /forget drops them.
    overtaken: list[Inbound] = field(default_factory=list)

    def is_early(self, now: float, chat: Chat) -> bool:
        """Whether the chat still uses the same provider, and its Retry-After has not yet passed."""
        same = (chat.state.provider or chat.setup.agent.model.name) == self.postponed.provider
        return same and now < self.postponed.at_least_until


def _is_command(message: Inbound) -> bool:
    return message.addressed and bool(parse_command(message.text)[0])


class PostponedChats:
    """Holds each chat's postponed message, and pauses and resumes that chat's queue.

    `Inbox` owns it, and `Router` reaches it for /stop and /retry.
    """

    def __init__(self, workers: KeyedWorkers[Inbound], clock: Clock) -> None:
        self._workers = workers
        self._clock = clock
        self._by_chat: dict[str, PostponedMessage] = {}
        self._timers = TaskSet("a postponed message's alarm")

    def postpone(self, message: Inbound, postponed: Postponed) -> None:
        """Put the message back at the head of its queue, and pause the queue unless commands wait.

        Only the chat's worker may call this.
        """
        chat = message.session_id
        timer = self._timers.start(self._resume_at(chat, postponed.until))
        self._by_chat[chat] = PostponedMessage(message, postponed, timer)
        self._workers.queue(chat).appendleft(message)
        if not self._move_commands_first(chat):
            self._workers.pause(chat)

    def retry_on_arrival(self, messages: Iterable[Inbound]) -> None:
        """Resume each chat that got a message for the bot, so its provider is tried again."""
        for chat in {m.session_id for m in messages if m.addressed} & self._by_chat.keys():
            self._move_commands_first(chat)
            self._workers.resume(chat)

    def waiting(self, chat: str) -> PostponedMessage | None:
        return self._by_chat.get(chat)

    def of_sender(self, person: str) -> list[PostponedMessage]:
        return [entry for entry in self._by_chat.values() if entry.message.sender == person]

    def stop(self, entry: PostponedMessage) -> None:
        """Mark the message as stopped, and wake the chat's worker to end its turn."""
        entry.stopped = True
        self._workers.resume(entry.message.session_id)

    def take(self, message: Inbound) -> PostponedMessage | None:
        """Remove and return the entry for this message. None if the message was not postponed."""
        entry = self._by_chat.get(message.session_id)
        if not entry or entry.message.key != message.key:
            return None
        del self._by_chat[message.session_id]
        entry.timer.cancel()
        return entry

    async def close(self) -> None:
        await self._timers.close()

    async def _resume_at(self, chat: str, moment: float) -> None:
        await self._clock.sleep_until(moment)
        self._workers.resume(chat)

    def _move_commands_first(self, chat: str) -> bool:
        """Move the queued commands to the head of the queue, in order. False if there are none."""
        queue, entry = self._workers.queue(chat), self._by_chat[chat]
        commands = [m for m in queue if _is_command(m) and m.key != entry.message.key]
        if commands:
            ahead = list(queue)[: queue.index(commands[-1])]
            later = (m for m in ahead if m.key != entry.message.key)
            entry.overtaken += (m for m in later if not _is_command(m))
            for command in reversed(commands):
                queue.remove(command)
                queue.appendleft(command)
        return bool(commands)
