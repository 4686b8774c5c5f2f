"""Prompts: a message in, and the reply to just that message out."""

import asyncio
import logging
import re
import uuid
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bot import texts
from bot.commands import COMMANDS, parse_command
from bot.config.fields import NAME
from bot.gateway.channel import ApiChannel, ApiMessage
from bot.gateway.rpc import RpcError
from bot.gateway.updates import Update, UpdateFeed
from bot.inbox.reception import MOST_CHARS
from bot.texts.gateway import NOT_READY
from bot.texts.narrator import reply_text
from runtime.agents.loop import EXPECTED_FAILURES
from runtime.agents.spend import CapReached
from runtime.errors import StartError
from runtime.messages import Inbound
from runtime.store.base import Queued, StoreError
from runtime.system.tasks import TaskSet
from runtime.system.trace import current_trace
from runtime.tools.base import Caller

if TYPE_CHECKING:
    from bot.app.app import App

log = logging.getLogger(__name__)

ONE_SHOT = "job:@api"  # no configured job can have this name
MOST_WAITING = 32  # prompts, per session


@dataclass(slots=True)
class PromptResult:
    """What `session/prompt` and `POST /v1/chat` return."""

    session_id: str | None
    reply: str = ""
    events: list[Update] = field(default_factory=list)  # of this turn
    messages: list[Update] = field(default_factory=list)  # all that the bot posted meanwhile


def api_session(name: str) -> str:
    if re.fullmatch(f"(api:)?{NAME}", name):
        return f"api:{name.removeprefix('api:')}"
    raise RpcError(
        400,
        'session_id must be "api:" and a name of up to 64 letters, digits, dots, dashes and '
        "underscores. Other sessions can be read, but not prompted.",
    )


class Prompts:
    """Serves the gateway's prompts: queues each in its session, and collects the reply."""

    def __init__(self, backend: "App", channel: ApiChannel, updates: UpdateFeed) -> None:
        self.waiting: Counter[str] = Counter()
        self._app = backend
        self._channel = channel
        self._updates = updates
        self._turns: dict[str, asyncio.Lock] = {}
        self._open: dict[str, PromptResult] = {}  # by trace id
        self._tasks = TaskSet("a prompt", expected=(RpcError, StoreError))
        self._closed = False
        backend.services.store.watch_outbox(self._collect_reply)

    async def prompt(self, session_id: str | None = None, message: str = "") -> PromptResult:
        if self._closed:
            raise RpcError(503, NOT_READY)
        if not message.strip():
            raise RpcError(400, "message is missing or empty.")
        if len(message) > MOST_CHARS:
            raise RpcError(413, f"message is longer than {MOST_CHARS:,} characters.")
        task = self._tasks.start(
            self._ask_one_shot(message)
            if session_id is None
            else self._ask_in_session(api_session(session_id), message)
        )
        await asyncio.wait([task])
        if task.cancelled():
            raise RpcError(503, "The daemon is stopping. A chat is answered after the next start.")
        try:
            return task.result()
        except StoreError as error:
            raise RpcError(503, f"The message was not taken. {error}") from None

    async def cancel(self, session_id: str) -> object:
        answer = await self.prompt(session_id, "/stop")
        with self._app.people.in_language_of(api_session(session_id)):
            cancelled = answer.reply == str(texts.STOPPED)
        return {"session_id": answer.session_id, "cancelled": cancelled}

    async def close(self) -> None:
        self._closed = True
        await self._tasks.close()

    async def _ask_one_shot(self, text: str) -> PromptResult:
        services, settings = self._app.services, self._app.settings
        try:
            agent = await self._app.agent(settings.agent_of("api:"))
        except StartError as error:
            raise RpcError(503, str(error)) from None
        run = services.one_shot(agent, Caller(ONE_SHOT, admin=True, zone=settings.timezone))
        try:
            async with services.turn_slots:
                return PromptResult(None, reply_text(await run.ask(text)))
        except EXPECTED_FAILURES as error:
            log.error("%s: failed: %r", ONE_SHOT, error)
            status = 429 if isinstance(error, CapReached) else 502
            raise RpcError(status, texts.failure(error)) from None

    async def _ask_in_session(self, session_id: str, text: str) -> PromptResult:
        key, now = f"api:{uuid.uuid4()}", self._app.services.clock.now()
        return await self.answer(Inbound(key, session_id, session_id, "", text, now))

    async def answer(self, message: Inbound) -> PromptResult:
        """Store a message of an `api:` session, and wait for its reply. Raises `StoreError`."""
        session_id, command = message.session_id, COMMANDS.get(parse_command(message.text)[0])
        if command and command.at_once:
            await self._store(message)
            return await self._submit_and_collect(message, at_once=True)
        async with self._queued(session_id) as turn:
            await self._store(message)
            async with turn:  # one at a time, or the inbox would merge several into one turn
                await self._app.settled(session_id)
                return await self._submit_and_collect(message, at_once=False)

    async def _store(self, message: Inbound) -> None:
        """Store the message before it waits for its turn, so that a restart finds it."""
        said = ApiMessage(message.key, "user", message.text)
        await asyncio.gather(  # in this order, so that whoever sees the message finds it waiting
            self._app.services.store.accept([message]),
            self._channel.record(message.session_id, said, trace_id=message.trace_id),
        )

    @asynccontextmanager
    async def _queued(self, session_id: str) -> AsyncIterator[asyncio.Lock]:
        if self.waiting[session_id] >= MOST_WAITING:
            raise RpcError(429, f"{MOST_WAITING} prompts are waiting in this session already.")
        self.waiting[session_id] += 1
        try:
            yield self._turns.setdefault(session_id, asyncio.Lock())
        finally:
            self.waiting[session_id] -= 1
            if not self.waiting[session_id]:
                del self.waiting[session_id], self._turns[session_id]

    async def _submit_and_collect(self, message: Inbound, *, at_once: bool) -> PromptResult:
        session_id, trace_id = message.session_id, message.trace_id
        answer, delivered = PromptResult(session_id), asyncio.Event()

        def listen(update: Update) -> None:
            if update["trace_id"] == trace_id:
                answer.events.append(update)
            elif update["type"] == ApiMessage.type and update["role"] != "user":
                answer.messages.append(update)
                if at_once and update["text"] == answer.reply:
                    delivered.set()

        async def settle() -> None:
            await self._app.inbox.settled(message.key)  # /stop has its own worker, under its key
            await self._app.settled(session_id)
            delivered.set()

        self._open[trace_id] = answer
        self._updates.add(session_id, listen)
        try:
            self._app.inbox.submit([message])
            async with asyncio.TaskGroup() as tasks:  # an `at_once` command waits for no turn
                settling = tasks.create_task(settle())
                await delivered.wait()
                settling.cancel()
        finally:
            self._updates.remove(session_id, listen)
            del self._open[trace_id]
        return answer

    def _collect_reply(self, queued: Queued) -> None:
        """Add a post to the prompt in whose trace it was committed, so no reminder is a reply."""
        trace = current_trace.get() if self._open else None
        if trace and (answer := self._open.get(trace.trace_id)):
            post = queued.message
            if post.session_id == answer.session_id and not post.silent:
                answer.reply = "\n\n".join(filter(None, [answer.reply, post.text]))
