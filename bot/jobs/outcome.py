"""What comes of a run: what is posted, who is told, and whether the job pauses."""

from collections.abc import Sequence

from bot.jobs.run import RunResult
from bot.jobs.slots import is_in_time
from bot.texts import job_speaker
from bot.texts import jobs as texts
from runtime.messages import Inbound, Outbound
from runtime.store.jobs import PAUSE_AT, Job, JobRun, RunOutcome, RunState

TELL_AT = 2  # failures in a row, at which the admins hear of them
MOST_RESTARTS = 2


def may_repeat(job: Job, run: JobRun, now: float) -> bool:
    """Whether a run that a restart cut off begins again. Only a tool can have had an effect."""
    if run.used_tools or run.restarts > MOST_RESTARTS or run.slot is None or job.paused:
        return False
    return is_in_time(job, run.slot, now)


def outcome_of(
    job: Job, run: JobRun, result: RunResult, admins: Sequence[str], now: float
) -> RunOutcome:
    state, text = result.state, result.text
    one_off = job.when.at is not None
    for_chat: str | None = None
    for_admins: str | None = None
    if state is RunState.SKIPPED:  # its maker lost access, or the job was deleted meanwhile
        failures, pause = job.failures, not one_off
        for_admins = texts.not_run(job, text, pause)
    elif state in (RunState.FAILED, RunState.INTERRUPTED):
        failures = job.failures + 1
        pause = failures >= PAUSE_AT
        if pause or failures == TELL_AT:
            for_admins = texts.keeps_failing(job, failures, text, pause)
        # A repeating job that a restart cut off posts nothing: it runs again at its next slot.
        if pause or one_off or state is RunState.FAILED:
            # An admin's chat learns of the pause from the admins' notice, so it is not told twice.
            for_chat = texts.failed(job, text, pause and job.session_id not in admins)
    else:
        failures, pause = 0, False
        if state is RunState.OK:
            for_chat = text

    post = context = None
    if for_chat is not None:
        chat, name = job.session_id, f"job:{job.id}"
        post = Outbound(chat, for_chat, markdown=state is RunState.OK)
        context = Inbound(
            f"{name}:{run.id}", chat, name, job_speaker(job.id), for_chat, now, addressed=False
        )
    notices = [Outbound(admin, for_admins) for admin in admins] if for_admins else []
    return RunOutcome(state, text, failures, pause, post, context, notices, result.history)
