"""What a provider's refusals have taught us, kept across restarts."""

import json
import logging
from dataclasses import dataclass

from runtime.providers.base import ModelInfo
from runtime.providers.form import USUAL, Form, Plain
from runtime.store.base import Store, StoreError

log = logging.getLogger(__name__)

LIFETIME = 86_400.0  # seconds; servers get upgraded, and relearning costs few refused calls


@dataclass(frozen=True, slots=True)
class Quirks:
    """The simplifications and the window that a server turned out to need. Kept by `Model`."""

    form: Form = USUAL
    window: int | None = None  # found by probing, where the server does not report it
    since: float = 0.0

    def is_valid_at(self, now: float) -> bool:
        return now < self.since + LIFETIME


def _mark(provider: str) -> str:
    return f"provider:{provider}"


def _identity(info: ModelInfo) -> str:
    return f"{info.model} at {info.server}"


async def read_quirks(store: Store, provider: str, info: ModelInfo) -> Quirks:
    """The stored quirks, unless the provider's name now stands for another model or server."""
    try:
        marks = await store.marks(_mark(provider))
    except StoreError as error:
        log.warning("Provider %s: what was learnt of it could not be read: %s", provider, error)
        return Quirks()
    stored = json.loads(marks.get(_mark(provider), "{}"))
    if stored.get("of") != _identity(info):
        return Quirks()
    form = frozenset(plain for plain in Plain if plain in stored["form"])
    return Quirks(form, stored["window"], stored["since"])


async def write_quirks(store: Store, provider: str, info: ModelInfo, quirks: Quirks) -> None:
    values = {"form": sorted(quirks.form), "window": quirks.window, "since": quirks.since}
    try:
        await store.set_marks({_mark(provider): json.dumps({"of": _identity(info), **values})})
    except StoreError as error:
        log.warning("Provider %s: what was learnt of it was not stored: %s", provider, error)
