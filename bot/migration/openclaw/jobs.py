"""OpenClaw's schedules and its heartbeat."""

import re

from tzlocal import get_localzone_name

from bot.migration.history import moment, person_of
from bot.migration.old_bot import OldBot
from bot.migration.openclaw.agents import OldAgent
from bot.migration.openclaw.chats import session_of_key
from bot.migration.openclaw.state import State
from bot.migration.schedules import OldJob, add_heartbeat, add_job, five_fields
from bot.migration.source import Keys, NotCarried
from bot.migration.workspace import text_of
from runtime.store.jobs import JobTiming


def destination(platform: str, to: str, topic: str = "") -> str | None:
    if to.startswith(("telegram:", "tg:", "discord:")):
        platform, to = to.replace("tg:", "telegram:").split(":", 1)
    if platform == "telegram" and (
        found := re.fullmatch(r"(?:group:)?(-?\d+)(?::(?:topic:)?(\d+))?", to)
    ):
        return ":".join(filter(None, ["telegram", found[1], found[2] or topic]))
    if platform == "discord" and (found := re.fullmatch(r"(user:|<@!?)?(?:channel:)?(\d+)>?", to)):
        return f"discord:@{found[2]}" if found[1] else f"discord:{topic or found[2]}"
    return None


def add_jobs(old: OldBot, state: State, agents: list[OldAgent], now: float) -> None:
    names = {agent.id: agent.name for agent in agents}
    for job in state.jobs():
        if job.table("payload").text("kind") != "heartbeat":
            with old.carrying(f"the schedule {job.text('name')!r}"):
                add_job(old, _job(old, job, names, now), now)


def _job(old: OldBot, job: Keys, names: dict[str, str], now: float) -> OldJob:
    schedule, payload, delivery = map(job.table, ("schedule", "payload", "delivery"))
    if job.has("declarationKey"):
        raise NotCarried("it is OpenClaw's own housekeeping")
    if payload.text("kind") not in ("agentTurn", "systemEvent") or job.has("trigger"):
        raise NotCarried("it runs a command or a script, and a job here is a prompt")
    if (kind := schedule.text("kind")) not in ("cron", "every", "at"):
        raise NotCarried("it is started by something other than the time")
    where = delivery or payload  # early versions kept it with the prompt
    chat = destination(where.text("channel"), where.text("to"), where.text("threadId"))
    if not where.has("to"):
        chat = session_of_key(job.text("sessionKey")) or _only_person(old)
    if delivery.text("mode") in ("none", "webhook"):
        chat = None
    agent = names.get(job.text("agentId").lower(), "default")
    # A job in someone's direct chat becomes theirs, so that they can pause or delete it there.
    maker = person_of(chat or ":")
    if agent != "default" or maker.partition(":")[2] not in _allowed(old, "telegram"):
        maker = ""
    every = (schedule.number("everyMs") or 0) / 1000 if kind == "every" else None
    at = (
        moment(_with_zone(schedule.raw("at")) or schedule.number("atMs"), 1)
        if kind == "at"
        else None
    )
    cron = None if every or at else five_fields(schedule.text("expr"), seconds_at=0)
    return OldJob(
        job.text("id") or job.text("jobId") or job.text("name"),
        job.text("name"),
        payload.text("message") or payload.text("text"),
        chat,
        JobTiming(schedule.text("tz") or get_localzone_name(), cron, every, at),
        moment(schedule.number("anchorMs") or job.number("createdAtMs"), now),
        job.flag("enabled", True),
        maker,
        agent=agent,
    )


def _with_zone(at: object) -> object:
    """OpenClaw takes a time without an offset for UTC."""
    return f"{at}Z" if isinstance(at, str) and re.fullmatch(r"[\d-]+T[\d:.]+", at) else at


def _allowed(old: OldBot, platform: str) -> list[str]:
    channel = old.settings.get(("channels", platform))
    return [*channel.value.get("allow_from", ())] if channel else []


def _only_person(old: OldBot) -> str | None:
    """With one person, "whoever wrote last" is known."""
    chats = [f"telegram:{person}" for person in _allowed(old, "telegram")]
    chats += [f"discord:@{person}" for person in _allowed(old, "discord")]
    return chats[0] if len(chats) == 1 and "*" not in chats[0] else None


def add_heartbeats(old: OldBot, state: State, agents: list[OldAgent]) -> None:
    keys = agents[0].keys.table("heartbeat") or state.config.table(
        "agents", "defaults", "heartbeat"
    )
    with old.carrying("the heartbeat"):
        every, target = keys.text("every", "30m"), keys.text("target")
        if not re.search("[1-9]", every) or target == "none":
            return
        mine = f"heartbeat:{agents[0].id}"
        ids = [job.text("id") for job in state.jobs() if job.text("declarationKey") == mine]
        rows = [row for row in state.shared.rows("cron_job_scratch") if row["job_id"] in ids]
        checklist = (rows and rows[0]["content"]) or text_of(agents[0].workspace / "HEARTBEAT.md")
        chat = destination(target, keys.text("to")) if keys.has("to") else _only_person(old)
        every += "m" if every.isdigit() else ""
        add_heartbeat(old, f"{keys.text('prompt')}\n{checklist}", every, chat)
