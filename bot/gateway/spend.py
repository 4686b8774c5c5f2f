"""What the Spend page shows: the sums of `longthread usage`, with names."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Any

from bot.gateway.control import MOST_DAYS
from bot.gateway.rpc import RpcError
from runtime.search.terms import fold
from runtime.store.ledger import Ledger, UsageLine

if TYPE_CHECKING:
    from bot.app.app import App

RANKED = 20  # people, chats and jobs; the rest of each are summed
_SUMS = [column.name for column in fields(UsageLine) if column.name != "name"]

Sums = Mapping[str, float]


def _total(lines: Iterable[Sums]) -> Sums:
    total = Counter(dict.fromkeys(_SUMS, 0))
    for line in lines:
        total.update(line)
    return total


def _sums(line: UsageLine) -> Sums:
    return {column: getattr(line, column) for column in _SUMS}


def _rank(line: Mapping[str, Any]) -> tuple[float, float]:
    return -line["cost"], -line["input_tokens"] - line["output_tokens"]


@dataclass
class _Period:
    """Some days' totals, and their sums by split (such as "people") and id."""

    days: dict[date, Sums] = field(default_factory=dict)
    splits: dict[str, dict[str, Sums]] = field(default_factory=lambda: defaultdict(dict))

    async def add(self, ledger: Ledger, day: date) -> None:
        report = await ledger.daily(day, 0) | await ledger.report(day, day)
        self.days[day] = _total(map(_sums, report.pop("total")))
        for title, lines in report.items():
            split = self.splits[title]
            for line in lines:
                split[line.name] = _total([split.get(line.name, {}), _sums(line)])

    def copy(self) -> "_Period":
        splits = {title: dict(split) for title, split in self.splits.items()}
        return _Period(dict(self.days), defaultdict(dict, splits))


class SpendReports:
    """Serves `usage/report` to one socket. It keeps the days before today, which cannot change."""

    def __init__(self, backend: "App") -> None:
        self._backend = backend
        self._past = _Period()

    async def report(self, days: int = 30, search: str = "") -> object:
        if not 1 <= days <= MOST_DAYS:
            raise RpcError(400, f"days must be from 1 to {MOST_DAYS}.")
        services, zone = self._backend.services, self._backend.settings.timezone
        period = await self._period(datetime.fromtimestamp(services.clock.now(), zone).date(), days)
        archive, splits = services.store.archive, period.splits
        people = await archive.names_of_people([*splits["people"]])
        chats = await archive.names_of_chats([*splits["chats"], *splits["jobs"]])
        return {
            "timezone": str(zone),
            "days": [{"day": day, **sums} for day, sums in period.days.items()],
            "total": _total(period.days.values()),
            "providers": _ranked(splits["providers"], {}),
            "purposes": _ranked(splits["purposes"], {}),
            "people": _ranked(splits["people"], people, search),
            "chats": _ranked(splits["chats"], chats, search),
            "jobs": _ranked(splits["jobs"], chats, search),
        }

    async def _period(self, today: date, days: int) -> _Period:
        """Each day is a query of its own, so that the chats' commits get in between."""
        ledger, past = self._backend.services.store.ledger, self._past
        earlier = [today - timedelta(days=back) for back in range(days - 1, 0, -1)]
        if [*past.days] != earlier:
            past = _Period()
            for day in earlier:
                await past.add(ledger, day)
            self._past = past
        period = past.copy()
        await period.add(ledger, today)
        return period


def _ranked(split: Mapping[str, Sums], names: Mapping[str, str], search: str = "") -> object:
    """The costliest lines that have every word of `search` in their name or id."""
    words = fold(search).split()
    found = [
        key for key in split if all(word in fold(f"{names.get(key, '')} {key}") for word in words)
    ]
    found.sort(key=lambda key: _rank(split[key]))
    first, rest = found[:RANKED], found[RANKED:]
    return {
        "lines": [{"id": key, "name": names.get(key, ""), **split[key]} for key in first],
        "others": {"count": len(rest), **_total(split[key] for key in rest)},
    }
