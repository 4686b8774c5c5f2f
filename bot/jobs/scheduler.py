"""Running the configured jobs on the raw path, and handing their results to the outbox."""

import asyncio
import logging
import secrets
import uuid
from collections.abc import Callable, Mapping

from bot import texts
from bot.config.settings import Settings
from bot.dispatch import Dispatcher
from bot.jobs.schedule import Schedule
from bot.jobs.settings import JobSettings
from bot.narrator import reply_text
from runtime.agent import Agent
from runtime.loop import EXPECTED_FAILURES
from runtime.messages import Inbound, Outbound
from runtime.one_shot import OneShot
from runtime.services import Services
from runtime.store.base import insist
from runtime.tools.base import ToolContext
from runtime.tools.workspace import Workspace
from runtime.trace import tracing

log = logging.getLogger(__name__)

SILENT = frozenset({"NO_REPLY", "[SILENT]"})  # as an answer's first or last line


class Jobs:
    def __init__(
        self,
        settings: Settings,
        agents: Mapping[str, Agent],
        services: Services,
        dispatcher: Dispatcher,
        serves: Callable[[str], bool] = lambda _: True,
        *,
        configured: bool = True,
    ) -> None:
        self._settings = settings
        self._agents = agents
        self._configured = configured  # false beside a daemon, which runs those
        self._services = services
        self._dispatcher = dispatcher
        self._tasks: list[asyncio.Task[None]] = []

    async def reconfigure(self, settings: Settings) -> None:
        """Take up a reloaded configuration."""

    def start(self) -> None:
        jobs = self._settings.all_jobs if self._configured else ()
        self._tasks = [asyncio.create_task(self._follow(job), name=job.session_id) for job in jobs]

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _follow(self, job: JobSettings) -> None:
        """Runs never overlap: a slot that passes during one is skipped."""
        clock = self._services.clock
        schedule = Schedule(job, job.timezone or self._settings.timezone, clock.now())
        if (slot := schedule.after(clock.now())) is None:
            log.warning("%s: its time has passed, so it will not run", job.session_id)
        while slot is not None:
            await clock.sleep_until(slot)
            with tracing(job.session_id, secrets.token_hex(8)):
                await self.run(job)
            slot = schedule.after(max(slot, clock.now()))

    async def run(self, job: JobSettings) -> None:
        """Post the result, and keep it as context so that the chat can ask about it."""
        text = await self._result(job)
        lines = text.splitlines()
        if not SILENT.isdisjoint(line.strip(" .*`") for line in (lines[0], lines[-1])):
            return
        key, clock = f"{job.session_id}:{uuid.uuid4()}", self._services.clock
        speaker = texts.job_speaker(job.name)
        context = Inbound(key, job.deliver_to, job.session_id, speaker, text, clock.now(), False)
        post = Outbound(job.deliver_to, text)
        await insist(lambda: self._dispatcher.accept([context], [post]), clock)

    async def _result(self, job: JobSettings) -> str:
        name, services = job.session_id, self._services
        context = ToolContext(Workspace.of(name, services.workspaces))
        zone = job.timezone or self._settings.timezone
        run = OneShot(name, self._agents[job.agent], context, zone, services.clock)
        try:
            async with services.turn_slots:
                answers = [await run.ask(prompt) for prompt in job.prompts]
        except Exception as error:
            expected = isinstance(error, EXPECTED_FAILURES)
            log.error("%s: failed: %r", name, error, exc_info=not expected)
            return texts.job_failed(job.name, error)
        log.info("%s: finished, for %s", name, job.deliver_to)
        return reply_text(answers[-1])
