"""The `schedule` tool."""

from typing import Any

from bot.jobs.timetable import Timetable
from runtime.tools.base import Tool


def job_tools(timetable: Timetable) -> list[Tool[Any]]:
    return []
