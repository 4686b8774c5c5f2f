"""Running every check of `doctor` concurrently, so that no check delays or fails another."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, suppress
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from bot.app.data import has_database, opened_store
from bot.app.plugins import installed_plugins
from bot.auth.roster import claimed_admins
from bot.checks import (
    MODEL_PATIENCE,
    PATIENCE,
    CheckFailed,
    Finding,
    discord,
    embeddings,
    failure,
    host,
    knowledge,
    models,
    ok,
    showable,
    speech,
    telegram,
    warning,
)
from bot.config.settings import Settings
from bot.config.store import StoreSettings
from bot.jobs.registry import JobRegistry
from bot.jobs.tool import job_tools
from runtime.errors import StartError
from runtime.providers.base import ModelInfo
from runtime.store.base import Store
from runtime.system.clock import SystemClock
from runtime.tools.base import Tool
from runtime.tools.mcp import McpServers

Check = AsyncIterator[Finding]


async def examine(settings: Settings, file: Path | None) -> list[tuple[str, Finding]]:
    """Each finding, with the name of its check."""
    clock, secrets = SystemClock(), list(settings.secrets())
    infos: dict[str, ModelInfo] = {}
    async with AsyncExitStack() as stack:
        store = await _store_or_empty(settings, stack)
        registry = JobRegistry(settings, store, clock)
        servers = McpServers(settings.mcp, clock)
        stack.push_async_callback(servers.close)
        servers.start()
        quick = {
            "config": host.check_file(file, settings),
            "store": host.check_store(settings),
            "gateway": host.check_gateway(settings),
            **_platforms(settings, store, await host.leads_anywhere(settings)),
            "access": _access(settings, store),
            "sandbox": host.check_sandbox(settings),
            "extras": host.check_extras(settings),
            "plug-ins": _plugins(),
            "jobs": _jobs(registry),
        }

        async def more_tools() -> list[Tool[Any]]:
            with suppress(TimeoutError):  # a server that hangs fails its own check, and no other
                await asyncio.wait_for(servers.settled(), PATIENCE)
            return [*job_tools(registry), *servers.tools]

        slow = {
            f"provider {n}": models.check_provider(n, settings, infos, more_tools, store)
            for n in settings.providers
        }
        slow["mcp"] = _servers(servers)
        slow["knowledge"] = knowledge.check(settings, clock)
        if settings.embeddings:
            slow["embeddings"] = embeddings.check(settings.embeddings, clock)
        if keys := settings.media.speech:
            slow["speech"] = speech.check(keys, clock, on_telegram="telegram" in quick)
        first, second = await asyncio.gather(run(quick, PATIENCE), run(slow, MODEL_PATIENCE))
        # The budget checks use whichever windows and tools the checks above have found.
        tools = [*job_tools(registry), *servers.tools]
        budgets = {
            f"agent {n}": models.check_budget(n, settings, infos, tools) for n in settings.agents
        }
        budgets["prices"] = models.check_prices(settings, infos)
        found = first + second + await run(budgets, PATIENCE)
    return [
        (
            name,
            Finding(f.status, showable(f.text, secrets), f.remedy and showable(f.remedy, secrets)),
        )
        for name, f in found
    ]


async def run(checks: Mapping[str, Check], seconds: float) -> list[tuple[str, Finding]]:
    """A check that hangs or crashes keeps what it had found, and adds a failure."""

    async def one(name: str, check: Check) -> list[tuple[str, Finding]]:
        found = []
        try:
            async with asyncio.timeout(seconds):
                async for finding in check:
                    found.append(finding)
        except CheckFailed as error:
            found.append(error.finding)
        except StartError as error:
            found.append(failure("It cannot be checked.", str(error)))
        except TimeoutError:
            remedy = "Check the network, any proxy, and that the server is up."
            found.append(failure(f"There was no answer in {seconds:g} s.", remedy))
        except Exception as error:
            remedy = "Mend the other failures; if this one stays, report it as a bug."
            found.append(failure(f"The check broke off ({type(error).__name__}: {error}).", remedy))
        return [(name, finding) for finding in found]

    results = await asyncio.gather(*(one(*named) for named in checks.items()))
    return [item for result in results for item in result]


async def _store_or_empty(settings: Settings, stack: AsyncExitStack) -> Store:
    """The store, or an empty one if it is missing or damaged, which `check_store` reports."""
    with suppress(StartError):
        if has_database(settings):
            return await stack.enter_async_context(opened_store(settings))
    elsewhere = {
        "data_dir": Path(stack.enter_context(tempfile.TemporaryDirectory())),
        "store": StoreSettings(),
    }
    return await stack.enter_async_context(opened_store(settings.model_copy(update=elsewhere)))


def _platforms(settings: Settings, store: Store, has_leader: bool) -> dict[str, Check]:
    checks = {}
    if keys := settings.channels.telegram:
        checks["telegram"] = telegram.check(
            keys, store, lambda: has_leader or host.is_running(settings)
        )
    if settings.channels.discord:
        checks["discord"] = discord.check(settings.channels.discord)
    return checks


async def _access(settings: Settings, store: Store) -> Check:
    if not settings.channels.configured():
        yield ok("No platform is configured, so `longthread run` is a console chat.")
    elif admins := settings.admins.union(await claimed_admins(store)):
        yield ok(f"The admins are {', '.join(sorted(admins))}.")
    else:
        yield warning(
            "There is no admin, so nobody can approve others from a chat or is told of failures.",
            "Start the daemon, and send the bot /claim with the code from its log.",
        )


async def _plugins() -> Check:
    for plugin in installed_plugins():
        remedy = "Upgrade, mend or uninstall that package."
        yield failure(str(plugin), remedy) if plugin.fault else ok(str(plugin))


async def _servers(servers: McpServers) -> Check:
    await servers.settled()
    for name, problem in servers.problems.items():
        if problem:
            remedy = f"Check its command or url in [mcp.servers.{name}] or mcp.files, and try it."
            yield failure(f"The server {name} cannot be used: {problem}.", remedy)
        else:
            yield ok(f"The server {name} answers.")


async def _jobs(registry: JobRegistry) -> Check:
    jobs = await registry.overview()
    if not jobs:
        yield ok("There are none.")
    for job in jobs:
        why = f"`longthread jobs list` shows its runs. In its chat, send /jobs resume {job.id}"
        if job.paused:
            yield warning(f"{job.id} is paused, after {job.failures} failure(s) in a row.", why)
        elif job.next_run:
            when = datetime.fromtimestamp(job.next_run, ZoneInfo(job.timezone))
            yield ok(f"{job.id} next runs on {when:%a %Y-%m-%d %H:%M} {job.timezone}.")
        elif not job.maker:
            yield warning(
                f"{job.id} will not run again.", "Change its schedule, or remove the job."
            )
