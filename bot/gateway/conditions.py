"""What keeps a healthy daemon from answering: a provider that is down, a cap that is reached."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bot.app.app import App


def providers(backend: "App") -> list[dict[str, Any]]:
    if not (health := backend.meter.health):
        return []
    configured = backend.settings.providers.items()
    return [asdict(health.of(name)) | {"model": keys.model} for name, keys in configured]


async def caps(backend: "App") -> list[dict[str, Any]]:
    return [
        asdict(gauge)
        | {
            "key": gauge.key,
            "scope": gauge.scope.name.lower(),
            "resets_at": gauge.resets_at.timestamp(),
            "timezone": str(gauge.resets_at.tzinfo),
        }
        for gauge in await backend.meter.reached()
    ]
