"""The `schedule` tool."""

import asyncio
from typing import Any, Literal

from pydantic import ConfigDict, Field

from bot.jobs.registry import JobRefused, JobRegistry
from bot.jobs.timing import AskedTiming, BadTiming
from runtime.tools.base import Arguments, Caller, Tool, ToolContext, ToolError
from runtime.tools.scheduler import Tags

MOST_CHARS = 2000
DESCRIPTION = (
    "Reminders and recurring jobs for this chat. To add one, give a self-contained prompt that "
    'names whom it is for, and one of cron (5 fields), rrule, delay ("90m") or at '
    '("2027-01-04T09:00" or "09:00"), in the user\'s local time. Other actions take an id; '
    "update also takes only what changes."
)


class ScheduleArguments(Arguments):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    action: Literal["add", "list", "update", "pause", "resume", "delete"]
    prompt: str = ""
    cron: str = ""
    rrule: str = Field(
        "",
        description="RFC 5545, for intervals, nth weekdays, COUNT or UNTIL: "
        "FREQ=WEEKLY;INTERVAL=2;BYDAY=TU;BYHOUR=9. at may give its start",
    )
    delay: str = ""
    at: str = ""
    id: str = ""
    plain: bool = Field(False, description="a mere reminder: the prompt is posted word for word")
    watch: bool = Field(False, description="runs see earlier runs, to report changes")

    @property
    def asked(self) -> AskedTiming:
        return AskedTiming(self.cron, self.rrule, self.delay, self.at)


def job_tools(timetable: JobRegistry) -> list[Tool[Any]]:
    async def run(arguments: ScheduleArguments, context: ToolContext) -> str:
        caller, action = context.caller, arguments.action
        if action not in ("add", "list") and not arguments.id:
            raise ToolError("Give the job's id. The action list shows the ids.")
        try:
            if action == "list":
                return await timetable.listing(caller, exact=True)
            if action in ("add", "update"):
                told = await (_add if action == "add" else _update)(timetable, caller, arguments)
                return f"{told} Tell the user these times."
            return await timetable.change(caller, action, arguments.id, anywhere=False)
        except (JobRefused, BadTiming) as refusal:
            raise ToolError(str(refusal)) from None

    def tags(arguments: ScheduleArguments) -> Tags:
        return Tags(read_only=arguments.action == "list", side_effect_scope="jobs")

    return [Tool("schedule", DESCRIPTION, ScheduleArguments, run, tags, needs_chat=True)]


async def _add(registry: JobRegistry, caller: Caller, arguments: ScheduleArguments) -> str:
    prompt = _checked(arguments.prompt)
    when = await asyncio.to_thread(arguments.asked.timing, registry.clock.now(), caller.zone)
    return await registry.add(caller, prompt, when, watch=arguments.watch, plain=arguments.plain)


async def _update(registry: JobRegistry, caller: Caller, arguments: ScheduleArguments) -> str:
    job = await registry.changeable(caller, arguments.id)
    flags = arguments.model_dump(include={"watch", "plain"}, exclude_unset=True)
    if not (arguments.prompt or arguments.asked or flags):
        raise ToolError("Give what changes: a prompt, or a cron, rrule, delay or at.")
    when = None
    if asked := arguments.asked:
        when = await asyncio.to_thread(asked.timing, registry.clock.now(), caller.zone, job.when)
    prompt = arguments.prompt and _checked(arguments.prompt)
    return await registry.update(caller, job, prompt, when, **flags)


def _checked(prompt: str) -> str:
    if not 0 < len(prompt) <= MOST_CHARS:
        raise ToolError(f"Give a prompt of up to {MOST_CHARS} characters.")
    return prompt
