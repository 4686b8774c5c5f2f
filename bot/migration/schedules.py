"""The other bot's schedules: a member's own job if its maker is known, else a `[[jobs]]` table."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from hashlib import sha256

from bot.config.jobs import CATCH_UP, TIMEOUT, cron_expression
from bot.jobs.slots import Unschedulable, next_slot
from bot.migration.old_bot import OldBot
from bot.migration.source import NotCarried
from runtime.store.jobs import Job, JobTask, JobTiming


@dataclass(frozen=True, slots=True)
class OldJob:
    id: str
    name: str
    prompt: str
    chat: str | None
    when: JobTiming
    since: float  # where an interval counts from
    enabled: bool = True
    maker: str = ""
    maker_name: str = ""
    agent: str = "default"


def five_fields(expression: str, seconds_at: int) -> str:
    """A cron expression without its field of seconds, if it has one. Raises `NotCarried`."""
    fields = expression.split()
    if len(fields) == 6 and not fields.pop(seconds_at).isdigit():
        raise NotCarried("it runs more often than once a minute")
    try:
        return cron_expression(" ".join(fields))
    except ValueError as error:
        raise NotCarried(f"its cron expression {error}") from None


def add_job(old: OldBot, given: OldJob, now: float) -> None:
    """Raises `NotCarried`."""
    when, chat = given.when, given.chat
    if not given.prompt:
        raise NotCarried("it has no prompt")
    if not (chat and old.serves(chat)):
        raise NotCarried("it posts to no chat of a channel that was carried over")
    if when.at is not None and when.at <= now:
        raise NotCarried("its time has passed")
    catch_up = CATCH_UP if when.at is None else None
    in_group = chat.split(":")[:2] != given.maker.split(":")
    prompt = old.masked(given.prompt)
    task = JobTask((prompt,), TIMEOUT, catch_up, in_group=in_group, maker_name=given.maker_name)
    job = Job("", chat, given.maker, when, task, given.since, paused=not given.enabled)
    try:
        job = replace(job, next_at=next_slot(job, now))
    except Unschedulable:
        raise NotCarried("its times or its time zone cannot be read") from None
    if given.maker:
        old.jobs[given.id] = job
    elif not given.enabled:
        raise NotCarried("it is turned off")
    else:
        # The name stays the same from run to run, and two jobs of one name stay two.
        words = "-".join(re.findall(r"[^\W_]+", old.masked(given.name).lower()))[:30].strip("-")
        name = f"{words or 'job'}-{sha256(given.id.encode()).hexdigest()[:4]}"
        table = {
            "name": name,
            "cron": when.cron,
            "every": when.every and f"{when.every:.0f}s",
            "at": when.at and datetime.fromtimestamp(when.at, UTC).isoformat(),
            "timezone": when.cron and when.zone,
            "prompt": prompt,
            "deliver_to": chat,
            "agent": None if given.agent == "default" else given.agent,
        }
        old.put(("jobs", name), table, f"posts to {chat}")


def add_heartbeat(old: OldBot, checklist: str, every: str, chat: str | None) -> None:
    """Nothing is added for a checklist of only headings and comments. Raises `NotCarried`."""
    lines = re.sub(r"(?s)<!--.*?-->", "", checklist).splitlines()
    if not (
        tasks := [line for line in lines if not re.fullmatch(r"\s*(#.*|```.*|[-*\[\] ]*)", line)]
    ):
        return
    if not (chat := old.choices.heartbeat_to or chat):
        raise NotCarried("it names no chat to post to; --heartbeat-to CHAT says which")
    if not old.serves(chat):
        raise NotCarried("its chat's channel was not carried over")
    table = {"prompt": old.masked("\n".join(tasks)), "every": every, "deliver_to": chat}
    old.put(("heartbeat",), table, f"every {every}, posts to {chat}")
