"""Whether each provider answers, judged by the calls that are made anyway."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from runtime.messages import Outbound
from runtime.providers.base import Fault, ProviderError
from runtime.store.base import Store, retry_until_stored
from runtime.store.outbox import Outbox
from runtime.system.clock import Clock

log = logging.getLogger(__name__)

BLIP = 10.0  # seconds for which calls may fail before the admins are told
QUIET = 600.0  # seconds after "it is back" in which a new failure is not announced

_TOLD = "provider:told:"  # a mark for each provider: the state that the admins last heard of


class ProviderState(StrEnum):
    UNKNOWN = "unknown"
    UP = "up"
    DOWN = "down"


@dataclass(frozen=True, slots=True)
class ProviderStatus:
    """A provider's state since some time, and its last error, which outlasts a recovery."""

    name: str
    state: ProviderState = ProviderState.UNKNOWN
    since: float | None = None
    error: str = ""
    error_at: float | None = None


class ProviderHealth:
    """Keeps each provider's status, and tells the admins of an outage and of its end, once each.

    `Model` reports the answers. `Recovery` reports the failures, after it has ruled out what
    another form of the request can cure.
    """

    def __init__(
        self,
        store: Store,
        clock: Clock,
        masked: Callable[[str], str],
        notices: Callable[[ProviderStatus], Sequence[Outbound]] | None,
    ) -> None:
        """`masked` takes the secrets out of a text. Without `notices`, nobody is told."""
        self._store = store
        self._clock = clock
        self._masked = masked
        self._notices = notices
        self._statuses: dict[str, ProviderStatus] = {}
        self._suspected: set[str] = set()
        self._failing_since: dict[str, float] = {}  # the first failure since the last answer
        self._quiet_until = defaultdict[str, float](float)
        self._told: dict[str, str] | None = None

    def of(self, name: str) -> ProviderStatus:
        return self._statuses.get(name) or ProviderStatus(name)

    def suspects(self, name: str) -> bool:
        """Whether its last call failed, and only a probe can tell if the request was at fault."""
        return name in self._suspected and self.of(name).state is not ProviderState.DOWN

    async def answered(self, name: str) -> None:
        self._suspected.discard(name)
        self._failing_since.pop(name, None)
        if self._enter(name, ProviderState.UP, self._clock.now()):
            await self._tell(name)

    async def failed(self, name: str, error: ProviderError, *, certain: bool) -> None:
        """The state changes only if it is `certain` that the request was not the cause."""
        now = self._clock.now()
        self._suspected.add(name)
        certain |= self.of(name).state is ProviderState.DOWN
        if error.fault is Fault.REJECTED and not certain:
            return
        began = self._failing_since.setdefault(name, now)
        reason = self._masked(error.summary)
        self._statuses[name] = replace(self.of(name), error=reason, error_at=now)
        if not certain:
            return
        self._enter(name, ProviderState.DOWN, now)
        may_pass = error.fault is Fault.UNAVAILABLE and (error.retry_after or 0) < QUIET
        is_blip = may_pass and now - began < BLIP
        if not is_blip and now >= self._quiet_until[name]:
            await self._tell(name)

    def _enter(self, name: str, state: ProviderState, now: float) -> bool:
        """False if the provider is in that state already."""
        if is_new := self.of(name).state is not state:
            self._statuses[name] = replace(self.of(name), state=state, since=now)
        return is_new

    async def _tell(self, name: str) -> None:
        """What was told is stored, so that a restart neither repeats it nor omits its end."""
        if not self._notices:
            return
        if self._told is None:
            stored = await retry_until_stored(lambda: self._store.marks(_TOLD), self._clock)
            self._told = stored if self._told is None else self._told
        status, mark = self.of(name), _TOLD + name
        if self._told.get(mark, ProviderState.UP) == status.state:
            return
        self._told[mark] = status.state
        if status.state is ProviderState.UP:
            self._quiet_until[name] = self._clock.now() + QUIET
        log.warning("Provider %s is %s", name, status.state)
        outbox = Outbox(self._store, self._clock)
        await outbox.post_once(mark, status.state.value, self._notices(status))
