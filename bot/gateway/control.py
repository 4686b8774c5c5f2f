"""The methods for jobs, pairing and spend."""

from dataclasses import asdict
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from bot.gateway.reading import PAGE
from bot.gateway.rpc import RpcError
from bot.jobs.registry import JobRefused
from bot.jobs.states import why_orphaned
from runtime.tools.base import Caller

if TYPE_CHECKING:
    from bot.app.app import App

MOST_DAYS = 90
CHATS_A_DAY = 10


async def jobs(backend: "App", offset: int = 0) -> object:
    listed = await backend.job_registry.overview(backend.people)
    return {"jobs": listed[offset : offset + PAGE], "total": len(listed)}


async def run_job(backend: "App", name: str) -> object:
    """Run the job now, and return its run once that has ended."""
    try:
        return await backend.scheduler.run_now(name)
    except LookupError as error:
        raise RpcError(404, str(error.args[0]) if error.args else "There is no such job.") from None


async def pause_job(backend: "App", name: str) -> object:
    return await _change_job(backend, "pause", name)


async def resume_job(backend: "App", name: str) -> object:
    return await _change_job(backend, "resume", name)


async def _change_job(backend: "App", action: str, name: str) -> object:
    registry = backend.job_registry
    try:
        job = await registry.find(name)
        if action == "resume" and (why := await why_orphaned(job, backend.people)):
            raise JobRefused(why)
        await registry.change(Caller(job.session_id, admin=True), action, job.id, anywhere=True)
    except LookupError as error:
        raise RpcError(404, str(error.args[0])) from None
    except JobRefused as refusal:
        raise RpcError(409, str(refusal)) from None
    return next((row for row in await registry.overview(backend.people) if row.id == job.id), None)


async def pairings(backend: "App") -> object:
    return await backend.pairing.all()


async def approve(backend: "App", code: str) -> object:
    if not (pairing := await backend.pairing.approve(code)):
        raise RpcError(404, "No request with that code is waiting. A code lasts an hour.")
    return pairing


async def revoke(backend: "App", person: str) -> object:
    """Given a code in place of a person, it declines that request and revokes nobody."""
    requests = backend.pairing
    if pairing := await requests.revoke(person):
        return asdict(pairing) | {"admitted_by": await backend.access.admitted_by(pairing.person)}
    if paired := await requests.approved_under(person):
        raise RpcError(409, f"That request was already approved, and {paired.person} stays paired.")
    raise RpcError(404, "That person is not paired, and has no request waiting.")


async def usage(backend: "App", days: int = 14) -> object:
    """Spend per day. Each day is a query of its own, so that the chats' commits get in between."""
    if not 1 <= days <= MOST_DAYS:
        raise RpcError(400, f"days must be from 1 to {MOST_DAYS}.")
    services, zone = backend.services, backend.settings.timezone
    today = datetime.fromtimestamp(services.clock.now(), zone).date()
    dates = [today - timedelta(days=back) for back in reversed(range(days))]
    return [{"day": day, **await services.store.ledger.daily(day, CHATS_A_DAY)} for day in dates]
