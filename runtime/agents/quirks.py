"""What a provider's refusals have taught us, kept across restarts."""

import json
import logging
from dataclasses import dataclass

from runtime.providers.base import ModelInfo
from runtime.providers.form import USUAL, Form, Plain
from runtime.store.base import Store, StoreError

log = logging.getLogger(__name__)

LIFETIME = 86_400.0  # servers get upgraded, and learning a habit anew costs a few refused calls


@dataclass(frozen=True, slots=True)
class Habits:
    form: Form = USUAL
    window: int | None = None  # one that the server does not name
    since: float = 0.0

    def hold_at(self, now: float) -> bool:
        return now < self.since + LIFETIME


def _mark(provider: str) -> str:
    return f"provider:{provider}"


def _identity(info: ModelInfo) -> str:
    return f"{info.model} at {info.server}"


async def read_habits(store: Store, provider: str, info: ModelInfo) -> Habits:
    """None carry over to another model or server under the same name."""
    try:
        marks = await store.marks(_mark(provider))
    except StoreError as error:
        log.warning("Provider %s: what was learnt of it could not be read: %s", provider, error)
        return Habits()
    stored = json.loads(marks.get(_mark(provider), "{}"))
    if stored.get("of") != _identity(info):
        return Habits()
    form = frozenset(plain for plain in Plain if plain in stored["form"])
    return Habits(form, stored["window"], stored["since"])


async def write_habits(store: Store, provider: str, info: ModelInfo, habits: Habits) -> None:
    values = {"form": sorted(habits.form), "window": habits.window, "since": habits.since}
    try:
        await store.set_marks({_mark(provider): json.dumps({"of": _identity(info), **values})})
    except StoreError as error:
        log.warning("Provider %s: what was learnt of it was not stored: %s", provider, error)
