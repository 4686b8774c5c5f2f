"""The methods that change something live, other than a chat."""

from dataclasses import asdict

from bot.gateway.backend import Backend
from bot.gateway.rpc import Refused


async def run_job(backend: Backend, name: str) -> object:
    try:
        await backend.jobs.run_now(name)  # type: ignore[attr-defined]
    except LookupError as error:
        raise Refused(404, str(error.args[0]) if error.args else "There is no such job.") from None
    return {"name": name}


async def approve(backend: Backend, code: str) -> object:
    if not (pairing := await backend.dispatcher.parts.door.approve(code)):
        raise Refused(404, "No request with that code is waiting. A code lasts an hour.")
    return asdict(pairing)


async def revoke(backend: Backend, person: str) -> object:
    if not (pairing := await backend.dispatcher.parts.door.revoke(person)):
        raise Refused(404, "That person is not paired, and has no request waiting.")
    return asdict(pairing)
