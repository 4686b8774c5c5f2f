"""Times as other programs write them."""

from datetime import datetime, tzinfo
from typing import Annotated

from pydantic import AfterValidator


def _showable(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9999:
        raise ValueError("should be a time since 1970")
    return moment


Moment = Annotated[datetime, AfterValidator(_showable)]  # ISO 8601, or a count since 1970


def seconds(moment: datetime, zone: tzinfo) -> float:
    """`zone` is for a time that names none."""
    return max(0.0, moment.replace(tzinfo=moment.tzinfo or zone).timestamp())
