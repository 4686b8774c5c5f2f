"""Snoozing: a delivered reminder comes again as a one-off job, and its own schedule goes on."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from bot.jobs.registry import JobRefused, JobRegistry
from bot.jobs.timing import BadTiming, clock_time, next_time, seconds_in
from bot.texts import jobs as texts
from bot.texts.schedules import english_wait
from runtime.store.jobs import KEPT_CHARS, Job, JobRun, JobStore, JobTask, JobTiming, RunState
from runtime.tools.base import Caller

USUAL_WAIT = "10m"
_MOSTLY = 0.7
_Posted = tuple[Job, JobRun]


async def snooze(
    registry: JobRegistry, store: JobStore, caller: Caller, words: str, quoted: str = ""
) -> str:
    """Answer `/snooze WORDS`, sent in reply to the text `quoted`. Raises `JobRefused`.

    A button's words end in `run:N`, which names its reminder.
    """
    now = registry.clock.now()
    wait, _, number = words.lower().partition("run:")
    at = _until(wait.strip() or USUAL_WAIT, datetime.fromtimestamp(now, caller.zone))
    job, run = _meant(await store.runs_in(caller.session_id), caller, number, quoted)
    if not caller.admin and caller.person != job.maker:
        raise JobRefused(str(texts.NOT_YOURS_TO_SNOOZE))
    if not registry.runs_here(job):
        raise JobRefused(texts.runs_elsewhere(job))
    when = JobTiming(str(caller.zone), at=at)
    again = Job("", job.session_id, job.maker, when, _repeating(job.task, run), now, at)
    return texts.snoozed(await registry.store_new(again), caller.zone, now)


def _until(wait: str, now: datetime) -> float:
    """A number alone is minutes. "tomorrow" is at this time of day, unless it names another."""
    wait = english_wait(wait)
    tomorrow = wait.startswith(("tomorrow", "until tomorrow"))
    wait = re.sub(r"^(until )?(tomorrow)? ?(at )?", "", wait)
    clock = clock_time(wait)
    if tomorrow and (clock or not wait):
        day = now.date() + timedelta(1)
        return datetime.combine(day, clock or now.time(), now.tzinfo).timestamp()
    if clock:
        return next_time(clock, now)
    if not tomorrow:
        with suppress(BadTiming):
            return now.timestamp() + seconds_in(f"{wait}m" if wait.isdecimal() else wait)
    raise JobRefused(str(texts.SNOOZE_USAGE))


def _meant(posted: Sequence[_Posted], caller: Caller, number: str, quoted: str) -> _Posted:
    """The reminder that a button names, else the one replied to, else the caller's last."""
    if number:
        if not (named := [(job, run) for job, run in posted if str(run.id) == number]):
            raise JobRefused(str(texts.TOO_OLD_TO_SNOOZE))
        return named[0]
    if quoted and posted:
        replied_to = max(posted, key=lambda each: _likeness(each, quoted))
        if _likeness(replied_to, quoted)[0] >= _MOSTLY:
            return replied_to
    own = [(job, run) for job, run in posted if job.maker == caller.person]
    if not (candidates := own or (posted if caller.admin else ())):
        raise JobRefused(str(texts.NOTHING_TO_SNOOZE))
    return candidates[0]


def _likeness(posted: _Posted, quoted: str) -> tuple[float, int]:
    """The share and the number of a reminder's words in a quotation, which has no markup."""
    job, run = posted
    text = run.text if run.state is RunState.OK else job.task.prompts[0]
    words, others = ({*re.findall(r"[^\W_]+", each)} for each in (text, quoted))
    common = len(words & others)
    return common / max(1, len(words)), common


def _repeating(task: JobTask, run: JobRun) -> JobTask:
    """The same message again, with no model. If it is not on record whole, the same prompt."""
    task = replace(task, catch_up=None, persistent=False, snoozes=run.id)
    if run.state is RunState.OK and 0 < len(run.text) < KEPT_CHARS:
        return replace(task, prompts=(run.text,), plain=True)
    return task
