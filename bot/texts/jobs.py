"""Jobs, reminders and time zones. What only the model or a terminal reads is not translated."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo

from cronsim import CronSimError

from bot.texts.forms import day, glimpse, moment, time_of_day
from bot.texts.language import gettext, lazy, ngettext
from bot.texts.schedules import in_words
from bot.texts.spend import cap_reached, job_capped
from runtime.agents.spend import Gauge
from runtime.messages import Button
from runtime.store.jobs import Job, JobTiming

USAGE = lazy(
    "/jobs lists this chat's jobs. To change one: /jobs pause, resume or delete, and its id."
)
NONE = lazy("Nothing is scheduled in this chat. Ask me, as in “remind me every weekday at 8”.")
CUT_OFF = lazy("A restart cut it off, and it was not run again.")
SNOOZE_USAGE = lazy(
    "Say for how long or until when, as in /snooze 30m, /snooze 2h, /snooze 15:00 or "
    "/snooze tomorrow."
)
NOTHING_TO_SNOOZE = lazy("There is no reminder of yours to snooze in this chat.")
TOO_OLD_TO_SNOOZE = lazy("I no longer have that reminder. Ask me for a new one.")
NOT_YOURS_TO_SNOOZE = lazy("Only whoever asked for that reminder, or an admin, can snooze it.")
_ZONE_USAGE = lazy("Name a zone or a large city, as in /tz Europe/Lisbon or /tz new york.")
_PAYLOAD_CHARS = 500
# One job's impossible time, unknown zone or damaged schedule must not break the whole list.
_IMPOSSIBLE = (ArithmeticError, ValueError, OSError, LookupError, CronSimError)


def local(at: float, zone: tzinfo | str) -> str:
    """A time as text. It never raises."""
    try:
        return moment(at, ZoneInfo(zone) if isinstance(zone, str) else zone, weekday=True)
    except _IMPOSSIBLE:
        return gettext("a time that cannot be worked out")


def span(seconds: float) -> str:
    for size, unit in ((86_400, "d"), (3600, "h"), (60, "m")):
        if seconds % size == 0:
            return f"{seconds / size:.0f}{unit}"
    return f"{seconds:.10g}s"


def schedule(when: JobTiming) -> str:
    """In the notation that it was given in."""
    if when.trigger:
        return "trigger"
    if when.every:
        return f"every {span(when.every)}"
    if when.rrule:
        return f"rrule {' '.join(when.rrule.split())} ({when.zone})"
    what = f"cron {when.cron}" if when.at is None else f"at {local(when.at, when.zone)}"
    return f"{what} ({when.zone})"


def described(job: Job, zone: tzinfo | None = None) -> str:
    """The schedule in words. It names the job's zone if the reader's `zone` is another."""
    if job.when.trigger:
        # Translators: in the place of a job's schedule, such as "every day at 08:00"
        return gettext("when another program calls it")
    try:
        words = in_words(job.when, job.since)
    except _IMPOSSIBLE:
        return schedule(job.when)
    return words if job.when.every or str(zone) == job.when.zone else f"{words} ({job.when.zone})"


def route(job: Job, waiting: int) -> str:
    """A triggered job's schedule, for an admin."""
    calls = f" (calls waiting: {waiting})" if waiting else ""
    return f"on POST /v1/triggers/{job.id}{calls}"


def listing(
    jobs: Sequence[Job], zone: tzinfo, *, now: float | None = None, exact: bool = False
) -> str:
    """With `now`, dates in this year go without it. `exact` adds each schedule's notation."""

    def entry(job: Job) -> str:
        # A configured prompt is the admin's, and not for every member to read.
        what = glimpse(job.task.prompts[0]) if job.maker else gettext("(from the configuration)")
        lines = [f"{job.id} {what}", _state(job, zone, now)]
        if exact and job.when.at is None:
            lines.append(schedule(job.when))
        if count := job.failures:
            failing = ngettext("{count} failure in a row", "{count} failures in a row", count)
            lines.append(failing.format(count=count))
        return "\n".join(lines)

    footer = gettext("Next runs are in {zone} time.").format(zone=zone)
    return "\n\n".join([*map(entry, jobs), footer]) if jobs else str(NONE)


def _state(job: Job, zone: tzinfo, now: float | None) -> str:
    words = described(job, zone)
    if job.paused:
        return gettext("{schedule}; paused").format(schedule=words)
    if job.when.trigger:
        return words
    if job.when.at is not None:
        return gettext("once, on {time}").format(time=_soon(job.when.at, zone, now))
    said = words if str(zone) == job.when.zone else ""
    coming = _soon(job.next_at or 0, zone, now, said)
    # Translators: "every weekday at 08:00, next Mon 4 Jan"
    return gettext("{schedule}, next {time}").format(schedule=words, time=coming)


def _soon(at: float, zone: tzinfo, now: float | None, said: str = "") -> str:
    """Mon 4 Jan, 08:00. The time is left out if it is the only one in what has been `said`."""
    try:
        when = datetime.fromtimestamp(at, zone)
    except _IMPOSSIBLE:
        return local(at, zone)
    this_year = now is not None and datetime.fromtimestamp(now, zone).year == when.year
    date, time = day(when, weekday=True, year=not this_year), time_of_day(when)
    if time in said and said.count(":") == 1:
        return date
    return gettext("{day}, {time}").format(day=date, time=time)


def made(job: Job, slots: Sequence[float], *, zone: tzinfo | None = None) -> str:
    return f"Scheduled as {job.id}. {_coming(job, slots, zone or ZoneInfo(job.when.zone))}"


def updated(old: Job, job: Job, slots: Sequence[float], zone: tzinfo) -> str:
    told = f"Updated {job.id}, {glimpse(job.task.prompts[0])}. {_coming(job, slots, zone)}"
    if job.runs_once and not old.runs_once:
        told += f" It no longer repeats; it was {schedule(old.when)}."
    return f"{told} It is paused until it is resumed." if job.paused else told


def _coming(job: Job, slots: Sequence[float], zone: tzinfo) -> str:
    times = "; ".join(local(slot, zone) for slot in slots[:3])
    times += f" ({zone}; /tz sets the time zone)."
    plain = " Its prompt is posted word for word." if job.task.plain else ""
    if job.runs_once:
        return f"It runs once: {times}{plain}"
    return f"Next runs: {times} It repeats {described(job, zone)}.{plain}"


def ends(slots: Sequence[float], zone: tzinfo) -> str:
    return f"Runs left: {len(slots)}, the last on {local(slots[-1], zone)}."


def in_the_past(now: float, zone: tzinfo) -> str:
    return f"That time has passed. It is now {local(now, zone)} ({zone})."


def too_far(first: float, zone: tzinfo) -> str:
    return f"Its first run must be within ten years, and would be on {local(first, zone)}."


def too_often(gap: int) -> str:
    return f"That is too often: a job's runs must be at least {gap // 60} minutes apart."


def too_many(most: int) -> str:
    return ngettext(
        "This chat has its limit of {count} job. Delete one first.",
        "This chat has its limit of {count} jobs. Delete one first.",
        most,
    ).format(count=most)


def no_such_job(name: str) -> str:
    return gettext("There is no job {name}.").format(name=glimpse(name))


def not_yours(job: Job) -> str:
    if job.maker:
        return gettext("Only its maker or an admin can change the job {id}.").format(id=job.id)
    return gettext("Only an admin can change the job {id}.").format(id=job.id)


def runs_elsewhere(job: Job) -> str:
    if not job.maker:
        return gettext("The job {id} is run by the daemon, not by this one.").format(id=job.id)
    told = gettext("The job {id} is run by the process that serves {chat}, not by this one.")
    return told.format(id=job.id, chat=job.session_id)


def is_configured(job: Job) -> str:
    told = gettext("The job {id} is in the configuration. Remove it there, or pause it here.")
    return told.format(id=job.id)


def is_over(job: Job) -> str:
    return gettext("The job {id} has no runs left.").format(id=job.id)


def is_running(job: Job) -> str:
    return f"The job {job.id} is running already."


def deleted(job: Job) -> str:
    return gettext("The job {id} is deleted.").format(id=job.id)


def paused(job: Job) -> str:
    return gettext("The job {id} is paused. /jobs resume {id} starts it again.").format(id=job.id)


def resumed(job: Job, slot: float, zone: tzinfo) -> str:
    if job.when.trigger:
        return gettext("The job {id} is on, and takes calls again.").format(id=job.id)
    told = gettext("The job {id} is on. Next run: {time} ({zone}).")
    return told.format(id=job.id, time=local(slot, zone), zone=zone)


def reminder(text: str) -> str:
    """A text of several lines may open with a list or a heading, which needs its line."""
    return f"⏰\n{text}" if "\n" in text else f"⏰ {text}"


def unanswered_reminder(job: Job, pause: bool) -> str:
    """The prompt in place of the model's answer. It may be a task, which was then not done."""
    note = gettext("(I can't use the model just now, so this is only the text that was scheduled.)")
    return _pausing(f"{reminder(job.task.prompts[0])}\n\n{note}", job, pause)


def snooze_choices(run: int) -> tuple[Button, ...]:
    # Translators: three buttons, which fit side by side with 30 characters in all.
    labels = gettext("💤 10 min"), gettext("💤 1 hour"), gettext("💤 Tomorrow")
    waits = zip(labels, ("10m", "1h", "tomorrow"), strict=True)
    return tuple(Button(label, f"/snooze {wait} run:{run}") for label, wait in waits)


def snoozed(job: Job, zone: tzinfo, now: float) -> str:
    told = gettext("💤 Snoozed until {time} ({zone}), as the job {id}.")
    return told.format(time=_soon(job.when.at or now, zone, now), zone=zone, id=job.id)


def timed_out(seconds: float) -> str:
    return lazy("It took longer than {duration} and was stopped.", duration=span(seconds))


def shut_out(job: Job) -> str:
    return lazy("Its maker {person} may no longer use this bot.", person=job.maker)


def _pausing(told: str, job: Job, pause: bool) -> str:
    return f"{told}\n{paused(job)}" if pause else told


def unschedulable(job: Job) -> str:
    return gettext(
        "⚠️ The job {id}, for {chat}, is paused: its times cannot be worked out from its schedule, "
        "{schedule}. Delete it, and make it again."
    ).format(id=job.id, chat=job.session_id, schedule=schedule(job.when))


def not_run(job: Job, reason: str, pause: bool) -> str:
    told = gettext("⚠️ The job {id}, for {chat}, was not run. {reason}")
    return _pausing(told.format(id=job.id, chat=job.session_id, reason=reason), job, pause)


def capped(job: Job, cap: Gauge) -> str:
    """A one-off has no later run to wait for."""
    return failed(job, cap_reached(cap), False) if job.runs_once else job_capped(job.id, cap)


def failed(job: Job, reason: str, pause: bool, payload: str = "") -> str:
    """It quotes a chat's prompt or a call's payload, so that people know what was not done."""
    told = gettext("⚠️ The scheduled job {name} failed. {reason}").format(name=job.id, reason=reason)
    if job.maker:
        told += "\n" + gettext("It was: {prompt}").format(prompt=job.task.prompts[0])
    if payload.strip():
        start = payload.strip()[:_PAYLOAD_CHARS] + "…" * (len(payload.strip()) > _PAYLOAD_CHARS)
        told += "\n" + gettext("It was called with: {data}").format(data=start)
    return _pausing(told, job, pause)


def keeps_failing(job: Job, times: int, reason: str, pause: bool) -> str:
    told = ngettext(
        "⚠️ The job {id}, for {chat}, has failed {count} time in a row. {reason}",
        "⚠️ The job {id}, for {chat}, has failed {count} times in a row. {reason}",
        times,
    ).format(id=job.id, chat=job.session_id, count=times, reason=reason)
    return _pausing(told, job, pause)


def undelivered(job: Job, reason: str, pause: bool) -> str:
    told = gettext("⚠️ The job {id} ran, but {chat} did not take its message: {reason}")
    return _pausing(told.format(id=job.id, chat=job.session_id, reason=reason), job, pause)


def your_zone(zone: tzinfo, now: float) -> str:
    told = gettext("Your time zone is {zone}, where it is {time}.")
    return f"{told.format(zone=zone, time=local(now, zone))} {_ZONE_USAGE}"


def zone_set(zone: tzinfo, now: float) -> str:
    return gettext(
        "Your time zone is now {zone}, where it is {time}. "
        "Jobs that you made earlier keep their times."
    ).format(zone=zone, time=local(now, zone))


def unknown_zone(words: str, hint: str) -> str:
    told = gettext("I know no time zone called {name}.").format(name=glimpse(words))
    return f"{told}{hint} {_ZONE_USAGE}"


def nearest_zone(name: str) -> str:
    return " " + gettext('Did you mean "{name}"?').format(name=name)
