"""Getting a request its answer, from a session's turn or from a one-shot run."""

import asyncio
import logging
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING
from urllib.parse import quote

from bot.gateway.chats import ONE_SHOT, PromptResult, Prompts
from bot.gateway.completions.errors import FINAL, ApiError, failed
from bot.gateway.completions.request import CompletionRequest
from bot.gateway.rpc import RpcError
from bot.texts.gateway import NOT_READY
from runtime.agents.agent import Agent
from runtime.agents.draft import Draft
from runtime.agents.loop import EXPECTED_FAILURES
from runtime.events import TurnFinished
from runtime.messages import Entry, Inbound, Kind
from runtime.providers.base import Completion, Usage
from runtime.store.base import StoreError
from runtime.system.tasks import TaskSet
from runtime.tokens import well_formed
from runtime.tools.base import Caller

if TYPE_CHECKING:
    from bot.app.app import App

log = logging.getLogger(__name__)

KEPT_FOR = 600.0  # seconds for which a repeated request finds the first one's answer
MOST_KEPT = 256
_OPENING = Entry(Kind.USER, "[The conversation starts here.]", source=ONE_SHOT)


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    finish_reason: str
    usage: Sequence[Usage]
    notices: Sequence[str] = ()  # what the chat was told beside it, as about a summary


@dataclass(slots=True)
class Exchange:
    """One request's work. Several connections may follow it, if the client repeats the request."""

    session_id: str | None
    draft: Draft
    task: asyncio.Task[Answer]
    started: float
    id: str = field(default_factory=lambda: f"chatcmpl-{uuid.uuid4().hex}")
    client: asyncio.BaseTransport | None = None  # the newest connection, while it is being served
    is_delivered: bool = False

    @property
    def is_abandoned(self) -> bool:
        return not self.is_delivered and (self.client is None or self.client.is_closing())

    def answer(self) -> Answer:
        """For an exchange that has ended. Raises `RpcError`."""
        if not self.task.cancelled():
            return self.task.result()
        if self.session_id:
            told = "The daemon is stopping. It answers this in the session after its next start."
            raise ApiError(503, told, headers=FINAL)
        raise ApiError(503, NOT_READY)

    def text_so_far(self) -> str:
        """The start of the answer. It leaves out what may yet turn out not to belong to it."""
        text, remarks = self.draft.text.strip(), self.draft.remarks
        if any(remark.startswith(text) for remark in remarks):  # a repeated remark is posted once
            text = ""
        if text and "\ud800" <= text[-1] <= "\udbff":  # half of a character
            text = text[:-1].rstrip()
        return _joined(*remarks, text)


class Exchanges:
    """Starts each request's work, and remembers a session's for a client that asks again."""

    def __init__(self, backend: "App", prompts: Prompts) -> None:
        self._app = backend
        self._prompts = prompts
        self._tasks = TaskSet("a completion", expected=(RpcError, ApiError))
        self._kept: dict[str, Exchange] = {}  # by their requests' fingerprints, oldest first
        self._closed = False

    async def close(self) -> None:
        self._closed = True
        await self._tasks.close()

    def start(
        self,
        request: CompletionRequest,
        agent: Agent,
        entries: Sequence[Entry],
        fingerprint: str,
        *,
        is_retry: bool,
    ) -> Exchange:
        """The same request again is a new message, unless it `is_retry` or went unanswered."""
        if self._closed:
            raise ApiError(503, NOT_READY)
        draft, now, session_id = Draft(), self._app.clock.now(), request.session_id
        if session_id is None:
            run = self._run_once(request, agent, entries, draft)
            return Exchange(None, draft, self._tasks.start(run), now)
        known = self._kept.get(fingerprint)
        if known and _is_of_use(known, now) and (is_retry or known.is_abandoned):
            return known
        said = entries[-1]
        message = Inbound(f"api:{uuid.uuid4()}", session_id, session_id, "", said.text, now)
        message = replace(message, images=said.images, agent=request.agent)
        exchange = Exchange(session_id, draft, self._tasks.start(self._turn(message, draft)), now)
        self._keep(fingerprint, exchange)
        return exchange

    def _keep(self, fingerprint: str, new: Exchange) -> None:
        """A new message makes its session's earlier answers stale: it may be a /forget."""
        current = [
            (key, old)
            for key, old in self._kept.items()
            if key != fingerprint
            and _is_of_use(old, new.started)
            and not (old.session_id == new.session_id and old.task.done())
        ]
        self._kept = dict([*current, (fingerprint, new)][-MOST_KEPT:])

    async def _run_once(
        self, request: CompletionRequest, agent: Agent, entries: Sequence[Entry], draft: Draft
    ) -> Answer:
        services, zone = self._app.services, self._app.settings.timezone
        prompt = "\n\n".join(filter(None, [agent.system_prompt, request.instructions]))
        run = services.one_shot(
            replace(agent, system_prompt=prompt), Caller(ONE_SHOT, admin=True, zone=zone)
        )
        *earlier, newest = entries
        # A front end may open with the model's greeting, and providers want the user first.
        opening = [_OPENING] if entries[0].kind is Kind.ASSISTANT else []
        run.history.replace_messages([*opening, *earlier])
        run.draft = draft
        try:
            async with services.turn_slots:
                completion = await run.ask(newest.text, images=newest.images)
        except EXPECTED_FAILURES as error:
            log.error("%s: failed: %r", ONE_SHOT, error)
            raise failed(error, services.clock.now()) from None
        answer = _answer(completion, draft, run.usage)
        kept = sum(not entry.source for entry in run.history.to_runtime_entries())
        if dropped := len(earlier) - kept:
            notice = f"The oldest {dropped} of the messages did not fit, and were left out."
            return replace(answer, notices=[notice])
        return answer

    async def _turn(self, message: Inbound, draft: Draft) -> Answer:
        try:
            with self._app.previews.watching(message.key, draft):
                result = await self._prompts.answer(message)
        except StoreError as error:
            raise ApiError(503, f"The message was not taken. {error}") from None
        if isinstance(draft.outcome, Exception):
            raise failed(draft.outcome, self._app.clock.now())
        usage = [
            Usage(event["input_tokens"], event["output_tokens"], event["cache_read_tokens"])
            for event in result.events
            if event["type"] == TurnFinished.type
        ]
        notices = [posted["text"] for posted in result.messages if posted["role"] == "notice"]
        if draft.outcome:
            answer = _answer(draft.outcome, draft, usage)
        elif usage:  # the turn was stopped
            raise ApiError(409, "The turn was stopped by /stop.", "stopped", headers=FINAL)
        else:  # a command
            answer = Answer(result.reply or _joined(*notices), "stop", usage)
        return replace(answer, text=_with_files(answer.text, result), notices=notices)


def _is_of_use(exchange: Exchange, now: float) -> bool:
    task = exchange.task
    if not task.done():
        return True
    return not (task.cancelled() or task.exception()) and now < exchange.started + KEPT_FOR


def _joined(*paragraphs: str) -> str:
    return well_formed("\n\n".join(filter(None, paragraphs)))


def _answer(completion: Completion, draft: Draft, usage: Sequence[Usage]) -> Answer:
    last = completion.text.strip()
    text = _joined(*draft.remarks, "" if last in draft.remarks else last)
    reason = "content_filter" if completion.declined else "length" if completion.cut_off else "stop"
    return Answer(text, reason, usage)


def _with_files(text: str, result: PromptResult) -> str:
    """The format has no place for a file, so the text ends with where each can be fetched."""
    lines = []
    for posted in result.messages:
        if name := posted["file"]:
            caption = "" if posted["text"] in text else posted["text"]
            address = quote(f"/v1/files/{result.session_id}/{name}", safe="/:")
            lines.append(f"{caption} [{name}]({address})".lstrip())
    return _joined(text, *lines)
