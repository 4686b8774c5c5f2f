"""Moving a world's clock past its jobs' slots. It starts on Wed 3 Mar 2027 at 12:00 UTC."""

from tests.fakes.waiting import until
from tests.world import ADMIN, calling, chatty

HOUR, DAY = 3600, 86_400
JOB = {"name": "digest", "deliver_to": f"telegram:{ADMIN}", "prompt": "news"}
HOURLY = JOB | {"every": "1h"}


async def start(world, *jobs, **options):
    await world.start(jobs=list(jobs), **options)
    await until(lambda: len(world.rows("SELECT 1 FROM jobs WHERE maker = ''")) >= len(jobs))


async def passing(world, seconds=0):
    """Return once all that fell due has run and has been sent."""
    world.clock.advance(seconds)
    busy = (
        "SELECT 1 FROM jobs WHERE next_at <= ? AND paused = 0"
        " UNION SELECT 1 FROM job_runs WHERE state = 'running' OR unsettled = 1"
        " UNION SELECT 1 FROM outbox WHERE refused IS NULL UNION SELECT 1 FROM inbox WHERE done = 0"
    )
    await until(lambda: not world.rows(busy, world.clock.now()))
    await world.daemon.settled()


async def down_for(world, seconds):
    await world.stop()
    world.clock.advance(seconds)
    await world.restart()
    await passing(world)


def states(world):
    return [state for (state,) in world.rows("SELECT state FROM job_runs ORDER BY id")]


async def overview(world):
    return await world.daemon.app.job_registry.overview()


async def schedule(world, where=None, **arguments):
    """Have the model call the tool, and return what the tool told it."""
    world.model.respond = calling(("schedule", {"action": "add", "prompt": "stretch"} | arguments))
    await world.say("@longthread_bot please", **where or {})
    world.model.respond = chatty
    newest = (seen.messages[-1] for seen in reversed(world.model.requests))
    return next(message.text for message in newest if message.role == "tool")
