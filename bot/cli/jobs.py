"""`longthread jobs`."""

import asyncio
import json
import sys
from dataclasses import asdict
from unicodedata import normalize

import click

from bot.app.data import has_database, opened_store
from bot.app.wiring import open_app
from bot.auth import client
from bot.auth.people import People
from bot.cli.base import configured, until_signalled
from bot.config.settings import Settings
from bot.jobs.registry import RECENT_RUNS, JobListing, JobRegistry, configured_job, listed
from bot.jobs.run import RunResult
from bot.jobs.states import JobState
from bot.texts.forms import glimpse
from bot.texts.jobs import local
from channels.console import printable
from runtime.errors import StartError
from runtime.store.jobs import RunState
from runtime.system.clock import SystemClock

_NO_NEXT_RUN = {
    JobState.ACTIVE: "when it is called",
    JobState.PAUSED: "paused",
    JobState.FINISHED: "never (finished)",
    JobState.ORPHANED: "never (orphaned).",
}


@click.group()
def jobs() -> None:
    """List the jobs, or run one now."""


@jobs.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each job's recent runs.")
@configured
def list_jobs(settings: Settings, as_json: bool) -> None:
    """Show every job, with its next run and its last."""
    found = asyncio.run(_overview(settings))
    if as_json:
        click.echo(json.dumps([asdict(job) for job in found], indent=2))
    else:
        click.echo(printable("\n\n".join(map(_described, found)) or "There are no jobs."))


@jobs.command("run")
@click.argument("name")
@configured
def run_job(settings: Settings, name: str) -> None:
    """Have the daemon run the job NAME now. With no daemon, run it here and only print it."""
    if not until_signalled(_run(settings, name)):
        sys.exit(1)


async def _overview(settings: Settings) -> list[JobListing]:
    clock = SystemClock()
    if not has_database(settings):
        return [listed(configured_job(keys, settings, clock.now())) for keys in settings.all_jobs]
    async with opened_store(settings, checked=False, read_only=True) as store:
        people = People(settings, store)
        await people.load()
        return await JobRegistry(settings, store, clock).overview(people)


def _described(job: JobListing) -> str:
    zone = job.timezone
    coming = local(job.next_run, zone) if job.next_run else _NO_NEXT_RUN[job.state]
    coming = f"{coming} {job.state_reason}".rstrip()
    lines = [f"{job.id}: {job.schedule}, to {job.chat}", glimpse(job.prompt), f"next: {coming}"]
    if job.schedule.startswith(("cron", "rrule", "trigger")):
        lines.insert(2, job.description)
    for run in job.runs[:1]:
        delivery = "" if run.delivery == "none" else f", {run.delivery}"
        lines.append(f"last: {local(run.slot or run.started, zone)}, {run.state}{delivery}")
        if why := run.reason or (run.text if run.state is RunState.SKIPPED else ""):
            lines.append(f"why: {why}")
    return "\n  ".join(lines)


async def _run(settings: Settings, name: str) -> None:
    try:
        await client.call(settings, "jobs/run", name=name)
    except client.NotRunning:
        result = await _run_here(settings, name)
    else:
        result = await _recorded(settings, name)
    if result.state not in (RunState.OK, RunState.SILENT):
        raise StartError(f"The job {name} did not succeed. {result.reason or result.text}")
    click.echo(printable(result.text))


async def _recorded(settings: Settings, name: str) -> RunResult:
    """The job's newest manual run. It is found by id, as the daemon's configuration may differ."""
    async with opened_store(settings, checked=False, read_only=True) as store:
        runs = await store.jobs.runs(RECENT_RUNS)
    ids = normalize("NFC", name), f"#{name}"
    by_hand = (run for run in runs if run.job in ids and run.slot is None)
    return next(
        (RunResult(run.state, run.text) for run in by_hand), RunResult(RunState.OK, "It has run.")
    )


async def _run_here(settings: Settings, name: str) -> RunResult:
    async with open_app(settings, serving=False) as app:
        try:
            job = await app.job_registry.find(name)
        except LookupError as error:
            raise StartError(str(error)) from None
        click.echo(
            "No daemon is running, so the job runs here. Its answer is printed, "
            "and is neither posted nor recorded.",
            err=True,
        )
        await app.agent(job.task.agent or settings.agent_of(job.session_id))
        return await app.scheduler.runner.perform(job)
