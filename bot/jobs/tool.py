"""The `schedule` tool."""

import re
from datetime import datetime, time, timedelta, tzinfo
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError, model_validator

from bot.jobs.settings import cron_expression
from bot.jobs.timetable import Refused, Timetable
from runtime.section import Duration
from runtime.store.jobs import When
from runtime.tools.base import Arguments, Tool, ToolContext, ToolError
from runtime.tools.scheduler import Tags

MOST_CHARS = 2000
FURTHEST = timedelta(days=3650)
DESCRIPTION = (
    "Reminders and recurring jobs for this chat. To add one, give a self-contained prompt and one "
    'of cron (5 fields), delay ("90m") or at ("2027-01-04T09:00" or "09:00"), in the user\'s local '
    "time. Other changes take an id."
)


class Order(Arguments):
    action: Literal["add", "list", "pause", "resume", "delete"]
    prompt: str = ""
    cron: str = ""
    delay: str = ""
    at: str = ""
    id: str = ""

    @model_validator(mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> Any:
        """Models send null for what they leave out, and an id as a number."""
        if not isinstance(given, dict):
            return given
        kept = {key: value for key, value in given.items() if value is not None}
        return {k: str(v).strip() if isinstance(v, str | int) else v for k, v in kept.items()}


def job_tools(timetable: Timetable) -> list[Tool[Any]]:
    async def run(order: Order, context: ToolContext) -> str:
        caller = context.caller
        try:
            if order.action == "list":
                return await timetable.listing(caller)
            if order.action != "add":
                if not order.id:
                    raise ToolError("Give the job's id. The action list shows the ids.")
                return await timetable.change(caller, order.action, order.id, anywhere=False)
            if not 0 < len(order.prompt) <= MOST_CHARS:
                raise ToolError(f"Give a prompt of up to {MOST_CHARS} characters.")
            when = _when(order, timetable.clock.now(), caller.zone)
            return f"{await timetable.add(caller, order.prompt, when)} Tell the user these times."
        except Refused as refusal:
            raise ToolError(str(refusal)) from None

    def tags(order: Order) -> Tags:
        return Tags(read_only=order.action == "list", side_effect_scope="jobs")

    return [Tool("schedule", DESCRIPTION, Order, run, tags, needs_chat=True)]


def _when(order: Order, now: float, zone: tzinfo) -> When:
    if sum(map(bool, (order.cron, order.delay, order.at))) != 1:
        raise ToolError("Give exactly one of cron, delay and at.")
    if order.at:
        return When(str(zone), at=_moment(order.at, datetime.fromtimestamp(now, zone)))
    try:
        if order.cron:
            return When(str(zone), cron=cron_expression(order.cron))
        return When(str(zone), at=now + TypeAdapter(Duration).validate_python(order.delay))
    except ValidationError:
        raise ToolError('delay must be like "45s", "2m", "1h30m" or "3d".') from None
    except ValueError as error:
        raise ToolError(f"cron {error}.") from None


def _moment(text: str, now: datetime) -> float:
    """A time of day alone is its next occurrence."""
    try:
        if match := re.fullmatch(r"(\d\d?):(\d\d)(?::(\d\d))?", text):
            hour, minute, second = map(int, match.groups("0"))
            at = datetime.combine(now.date(), time(hour, minute, second), now.tzinfo)
            at += timedelta(days=at.timestamp() <= now.timestamp())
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
