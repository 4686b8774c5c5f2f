"""What comes of a run: what is posted, who is told, and whether the job pauses."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from bot.jobs.run import RunResult
from bot.jobs.slots import is_in_time
from bot.texts import job_speaker
from bot.texts import jobs as texts
from bot.texts.language import ENGLISH, speaking
from runtime.messages import Inbound, Mention, Outbound, Priority
from runtime.store.jobs import PAUSE_AT, Job, JobRun, RunOutcome, RunState

TELL_AT = 2  # failures in a row, at which the admins hear of them
MOST_RESTARTS = 2


def may_repeat(job: Job, run: JobRun, now: float) -> bool:
    """Whether a run that a restart cut off begins again. Only a tool can have had an effect."""
    if run.used_tools or run.restarts > MOST_RESTARTS or run.slot is None or job.paused:
        return False
    return is_in_time(job, run.slot, now)


def outcome_of(
    job: Job,
    run: JobRun,
    result: RunResult,
    admins: Sequence[str],
    now: float,
    *,
    language_of: Callable[[str], str] = lambda _: ENGLISH,
) -> RunOutcome:
    state, text = result.state, result.reason or result.text
    for_admins: Callable[[], str] | None = None
    if result.cap:  # it ends by itself, and the scheduler tells the chat once
        failures, pause = job.failures, False
    elif state is RunState.SKIPPED:  # its maker lost access, or the job was deleted meanwhile
        failures, pause = job.failures, not job.runs_once
        for_admins = partial(texts.not_run, job, text, pause)
    elif state in (RunState.FAILED, RunState.INTERRUPTED):
        failures = job.failures + 1
        # A reminder, or word of a trigger's call, goes on arriving through an outage of any length.
        pause = failures >= PAUSE_AT and not (
            result.passing and (result.unanswered or job.when.trigger)
        )
        if pause or failures == TELL_AT:
            for_admins = partial(texts.keeps_failing, job, failures, text, pause)
    else:
        failures, pause = 0, False

    with speaking(language_of(job.session_id)):
        post = _post(job, run, result, pause, admins)
    context = None
    if post:
        chat, name = job.session_id, f"job:{job.id}"
        context = Inbound(
            f"{name}:{run.id}", chat, name, job_speaker(job.id), post.text, now, addressed=False
        )
    notices = in_each_language(admins, for_admins, language_of) if for_admins else []
    return RunOutcome(state, text, failures, pause, post, context, notices, result.history)


def in_each_language(
    chats: Iterable[str], word: Callable[[], str], language_of: Callable[[str], str]
) -> list[Outbound]:
    return [Outbound(chat, speaking(language_of(chat))(word)()) for chat in chats]


def _post(
    job: Job, run: JobRun, result: RunResult, pause: bool, admins: Sequence[str]
) -> Outbound | None:
    state, task = result.state, job.task
    # An admin's chat learns of the pause from the admins' notice, so it is not told twice.
    tell_pause = pause and job.session_id not in admins
    is_only_chance = job.runs_once or job.when.trigger
    if state is RunState.OK:
        text = texts.reminder(result.text) if task.plain else result.text
    elif result.unanswered:
        text = texts.unanswered_reminder(job, tell_pause)
    elif state is RunState.FAILED or (state is RunState.INTERRUPTED and (pause or is_only_chance)):
        text = texts.failed(job, result.text, tell_pause, result.payload)
    else:  # also a repeating job that a restart cut off, which runs again at its next slot
        return None
    may_snooze = job.maker and not task.persistent and (state is RunState.OK or result.unanswered)
    return Outbound(
        job.session_id,
        text,
        markdown=state is RunState.OK,
        buttons=texts.snooze_choices(run.id) if may_snooze else (),
        mention=Mention(job.maker, task.maker_name) if job.maker and task.in_group else None,
        priority=Priority.JOB,
    )
