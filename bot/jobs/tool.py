"""The `schedule` tool."""

import re
from datetime import datetime, time, timedelta, tzinfo
from typing import Any, Literal

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from bot.config.jobs import cron_expression
from bot.jobs.registry import JobRefused, JobRegistry
from runtime.store.jobs import JobTiming
from runtime.system.section import Duration
from runtime.tools.base import Arguments, Tool, ToolContext, ToolError
from runtime.tools.scheduler import Tags

MOST_CHARS = 2000
FURTHEST = timedelta(days=3650)
DESCRIPTION = (
    "Reminders and recurring jobs for this chat. To add one, give a self-contained prompt that "
    'names whom it is for, and one of cron (5 fields), delay ("90m") or at ("2027-01-04T09:00" or '
    '"09:00"), in the user\'s local time. Other changes take an id.'
)


class ScheduleArguments(Arguments):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    action: Literal["add", "list", "pause", "resume", "delete"]
    prompt: str = ""
    cron: str = ""
    delay: str = ""
    at: str = ""
    id: str = ""
    watch: bool = Field(False, description="runs see earlier runs, to report changes")


def job_tools(timetable: JobRegistry) -> list[Tool[Any]]:
    async def run(arguments: ScheduleArguments, context: ToolContext) -> str:
        caller = context.caller
        try:
            if arguments.action == "list":
                return await timetable.listing(caller)
            if arguments.action != "add":
                if not arguments.id:
                    raise ToolError("Give the job's id. The action list shows the ids.")
                return await timetable.change(
                    caller, arguments.action, arguments.id, anywhere=False
                )
            if not 0 < len(arguments.prompt) <= MOST_CHARS:
                raise ToolError(f"Give a prompt of up to {MOST_CHARS} characters.")
            when = _when(arguments, timetable.clock.now(), caller.zone)
            made = await timetable.add(caller, arguments.prompt, when, watch=arguments.watch)
            return f"{made} Tell the user these times."
        except JobRefused as refusal:
            raise ToolError(str(refusal)) from None

    def tags(arguments: ScheduleArguments) -> Tags:
        return Tags(read_only=arguments.action == "list", side_effect_scope="jobs")

    return [Tool("schedule", DESCRIPTION, ScheduleArguments, run, tags, needs_chat=True)]


def _when(arguments: ScheduleArguments, now: float, zone: tzinfo) -> JobTiming:
    if sum(map(bool, (arguments.cron, arguments.delay, arguments.at))) != 1:
        raise ToolError("Give exactly one of cron, delay and at.")
    if arguments.at:
        return JobTiming(str(zone), at=_moment(arguments.at, datetime.fromtimestamp(now, zone)))
    if arguments.delay:
        return JobTiming(str(zone), at=now + _seconds(arguments.delay))
    try:
        return JobTiming(str(zone), cron=cron_expression(arguments.cron))
    except ValueError as error:
        raise ToolError(f"cron {error}.") from None


def _seconds(delay: str) -> float:
    """A duration, also as "in 1 hour and 30 minutes", "2 weeks" or "PT45M"."""
    text = re.sub(r"^(in|pt|\+)|and|,", " ", delay.lower())
    text = re.sub(r"(?<![\d.])(\d{1,4}) ?w(eeks?)?\b", lambda weeks: f"{7 * int(weeks[1])}d", text)
    text = re.sub(r"(sec(ond)?|min(ute)?|h(ou)?r|day)s?\b", lambda unit: unit[0][0], text)
    try:
        return TypeAdapter[float](Duration).validate_python(" ".join(text.split()))
    except ValidationError:
        raise ToolError('delay must be like "45s", "2m", "1h30m" or "3d".') from None


def _moment(text: str, now: datetime) -> float:
    """A time of day alone is its next occurrence."""
    if match := re.fullmatch(r"(0?[1-9]|1[0-2])(:\d\d)? ?([ap])m", text.lower()):
        hour = int(match[1]) % 12 + (12 if match[3] == "p" else 0)
        text = f"{hour}{match[2] or ':00'}"
    try:
        if match := re.fullmatch(r"(\d\d?):(\d\d)(?::(\d\d))?", text):
            hour, minute, second = map(int, match.groups("0"))
            at = datetime.combine(now.date(), time(hour, minute, second), now.tzinfo)
            if at.timestamp() <= now.timestamp():
                at += timedelta(days=1)
        elif ":" in text:
            at = datetime.fromisoformat(text)
            at = at.replace(tzinfo=at.tzinfo or now.tzinfo)
        else:
            raise ValueError  # a date alone would mean midnight, which nobody wants
    except ValueError:
        raise ToolError('at must be like "2027-01-04T09:00" or "09:00".') from None
    if abs(at - now) > FURTHEST:
        raise ToolError(f"at must be within ten years. Today is {now:%Y-%m-%d}.")
    return at.timestamp()
