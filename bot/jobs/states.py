"""Whether a job is going to run, as the dashboard and the command line mark it."""

from enum import StrEnum

from bot.auth.people import People
from runtime.address import Address
from runtime.store.jobs import Job


class JobState(StrEnum):
    ACTIVE = "active"
    PAUSED = "paused"
    FINISHED = "finished"  # it has no slot left
    ORPHANED = "orphaned"  # its maker or its platform is gone


def state_of(job: Job, *, orphaned: bool = False) -> JobState:
    if job.is_finished:
        return JobState.FINISHED
    if orphaned:
        return JobState.ORPHANED
    return JobState.PAUSED if job.paused else JobState.ACTIVE


async def why_orphaned(job: Job, people: People) -> str:
    """Empty if the job has both its maker and its platform, or has no need of them any more."""
    address = Address.parse(job.session_id)
    if not job.maker or job.next_at is None or address.is_local:
        return ""
    if address.platform not in people.settings.channels.configured():
        return f"Its platform, {address.platform}, is not configured."
    if people.roster.is_banned(job.maker):
        return f"Its maker {job.maker} is banned."
    caller = people.caller(job.session_id, job.maker, job.task.in_group)
    allowed = await people.still_allowed(caller, look_up=False)
    return "" if allowed else f"Its maker {job.maker} may no longer use this bot."
