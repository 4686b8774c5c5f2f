"""`[[jobs]]`."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BeforeValidator, SecretStr, model_validator

from bot.config.fields import Destination, Name, Text, Zone
from runtime.system.recurrence.start import anchored, check_fires
from runtime.system.recurrence.text import parse_rule
from runtime.system.section import Count, Duration, Section

HEARTBEAT = "heartbeat"
CATCH_UP = 3600.0
TIMEOUT = 900.0
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def cron_expression(text: str) -> str:
    expression = _SHORTHANDS.get(text.strip().lower(), text)
    # cronsim would take a sixth field for seconds, and run "0 8 * * * *" every hour.
    if len(expression.split()) != 5:
        raise ValueError('must have five fields (minute hour day month weekday), as "0 8 * * 1-5"')
    try:
        CronSim(expression, _LONG_AGO)
    except CronSimError as error:
        raise ValueError(f"is not a schedule that can fire: {str(error).lower()}") from None
    return expression


def _recurrence_rule(text: str) -> str:
    # A rule with no start of its own is tried from long ago, so that a passed UNTIL is no error.
    rule = parse_rule(text)
    zone = ZoneInfo(rule.zone or "Etc/GMT-14")  # the job's is not known here; this one is earliest
    check_fires(anchored(rule, zone, _LONG_AGO.timestamp()), zone)
    return text


def _moment(value: object) -> datetime:
    try:
        return datetime.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError("must be a date and time, such as 2027-01-04T09:00:00") from None


def _one_line(secret: SecretStr) -> SecretStr:
    """Unlike a provider's key, this secret is made up by a person, and may be a phrase."""
    if not (text := secret.get_secret_value().strip()):
        raise ValueError("is empty; fill it in")
    if not text.isprintable():
        raise ValueError("holds a line break or an invisible character; copy it again")
    return SecretStr(text)


class TriggerSettings(Section):
    """A job's `trigger`: who may call `POST /v1/triggers/<name>`, and how often."""

    secret: Annotated[SecretStr, AfterValidator(_one_line)]
    calls_per_minute: Count = 30


class JobSettings(Section):
    name: Name
    cron: Annotated[str, AfterValidator(cron_expression)] | None = None
    every: Duration | None = None
    at: Annotated[datetime, BeforeValidator(_moment)] | None = None
    rrule: Annotated[str, AfterValidator(_recurrence_rule)] | None = None
    prompt: Text | None = None
    steps: tuple[Text, ...] = ()
    deliver_to: Destination
    timezone: Zone | None = None
    agent: str = "default"
    history: Literal["fresh", "persistent"] = "fresh"
    catch_up: Duration = CATCH_UP
    timeout: Duration = TIMEOUT
    trigger: TriggerSettings | None = None

    @property
    def session_id(self) -> str:
        return f"job:{self.name}"

    @property
    def prompts(self) -> tuple[str, ...]:
        return (self.prompt,) if self.prompt else self.steps

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        timings = self.cron, self.every, self.at, self.rrule, self.trigger
        if sum(when is not None for when in timings) != 1:
            raise ValueError(
                "needs exactly one of cron, every and at, or an rrule or a trigger in their place"
            )
        if self.trigger and self.catch_up != CATCH_UP:
            raise ValueError("catch_up does not go with trigger: a call runs however late")
        if bool(self.prompt) == bool(self.steps):
            raise ValueError("needs either prompt or steps")
        return self


class HeartbeatSettings(Section):
    """A job that checks something regularly, and mostly has nothing to say."""

    prompt: Text
    deliver_to: Destination
    every: Duration | None = None  # unset: an hour with an Anthropic auth_token, else 30 minutes
    agent: str = "default"
    history: Literal["fresh", "persistent"] = "fresh"

    def as_job(self, usual_interval: float) -> JobSettings:
        return JobSettings.model_construct(
            name=HEARTBEAT,
            every=self.every or usual_interval,
            prompt=f"{self.prompt}\n\nIf there is nothing to report, answer NO_REPLY.",
            deliver_to=self.deliver_to,
            agent=self.agent,
            history=self.history,
        )
