"""Reading OpenClaw's folder, usually `~/.openclaw`."""

from pathlib import Path

from tzlocal import get_localzone_name

from bot.migration.old_bot import Choices, OldBot
from bot.migration.openclaw.access import add_channels
from bot.migration.openclaw.agents import add_agents, roster
from bot.migration.openclaw.chats import add_chats, place_unclaimed
from bot.migration.openclaw.jobs import add_heartbeats, add_jobs
from bot.migration.openclaw.overheard import add_overheard
from bot.migration.openclaw.state import State, database, read_config

CONFIG = "openclaw.json"


def read(path: Path, choices: Choices, now: float) -> OldBot:
    folder, config = path.parent, read_config(path)
    old = OldBot("OpenClaw", choices, [folder], secrets={*config.secrets()})
    with database(folder / "state" / "openclaw.sqlite") as shared:
        state = State(folder, config, shared)
        with old.carrying("the time zone"):
            zone = config.table("agents", "defaults").text("userTimezone") or get_localzone_name()
            old.put(("timezone",), zone, zone)
        agents = roster(state)
        add_agents(old, state, agents)
        unclaimed = [add_chats(old, path) for path in sorted(folder.glob("agents/*/"))]
        add_overheard(old, shared)
        with database(folder / "plugin-state" / "state.sqlite") as older:
            add_overheard(old, older)
        add_channels(old, state, agents)
        for turns in unclaimed:
            place_unclaimed(old, turns)
        add_jobs(old, state, agents, now)
        add_heartbeats(old, state, agents)
    if owners := config.table("commands").texts("ownerAllowFrom"):
        why = "a Longthread admin may do more than an owner; name them in `admins`, or use /claim"
        old.leave(f"the owner's rights of {', '.join(owners)}", why)
    old.leave_unread(config)
    known = path.name, "agents", "state", "plugin-state", "cron", "credentials", "skills"
    old.leave_files(folder, known, "these are OpenClaw's own records, downloads and add-ons")
    return old
