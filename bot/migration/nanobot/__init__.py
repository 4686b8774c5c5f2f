"""Reading nanobot's folder, usually `~/.nanobot`."""

from pathlib import Path
from urllib.parse import quote

from tzlocal import get_localzone_name

from bot.migration import tools
from bot.migration.channels import OTHER_PLATFORM, PLATFORMS, Access, add_channel, people
from bot.migration.nanobot.chats import add_chats, add_jobs
from bot.migration.nanobot.models import add_models
from bot.migration.old_bot import Choices, OldBot
from bot.migration.schedules import add_heartbeat
from bot.migration.source import Keys, NotCarried, locate, read_state, variables_of
from bot.migration.workspace import add_notes, add_persona, text_of
from channels.settings import EVERYONE

CONFIG = "config.json"


def read(path: Path, choices: Choices, now: float) -> OldBot:
    folder = path.parent
    config = Keys(read_state(path), variables_of(folder))
    old = OldBot("nanobot", choices, [folder], secrets={*config.secrets()})
    agent = config.table("agents", "defaults")
    workspace = locate(agent.text("workspace", "workspace"), folder, ".nanobot")
    add_models(old, config)
    with old.carrying("the time zone"):
        zone = agent.text("timezone")
        if agent.text("timezoneMode") == "auto" or not zone:
            zone = get_localzone_name()
        old.put(("timezone",), zone, zone)
    disabled = agent.texts("disabledSkills")
    add_persona(old, "default", workspace, [workspace / "skills"], lambda s: s not in disabled)
    add_notes(old, workspace)
    add_chats(old, folder, workspace)
    paired = Keys(read_state(folder / "pairing.json")).table("approved")
    for platform, keys in config.table("channels").tables().items():
        with old.carrying(f"the channel {platform}"):
            _add_channel(old, platform, keys, paired.texts(platform))
    _add_tools(old, config.table("tools"))
    add_jobs(old, folder, workspace, now)
    if (beat := config.table("gateway", "heartbeat")).flag("enabled", True):
        with old.carrying("the heartbeat"):
            every = f"{beat.number('intervalS') or 1800:.0f}s"
            add_heartbeat(old, text_of(workspace / "HEARTBEAT.md"), every, None)
    beat.skip("intervalS")
    old.leave_unread(config)
    known = path.name, "sessions", "cron", "pairing.json"
    old.leave_files(folder, known, "these are nanobot's own records, downloads and add-ons")
    return old


def _add_channel(old: OldBot, platform: str, keys: Keys, paired: list[str]) -> None:
    try:
        if not keys.flag("enabled", False):
            if keys.raw("token"):
                raise NotCarried("it is turned off")
            keys.skip()
            return
        if platform not in PLATFORMS:
            raise NotCarried(OTHER_PLATFORM)
        proxy = keys.text("proxy")
        if user := keys.text("proxyUsername"):
            login = f"{quote(user, '')}:{quote(keys.text('proxyPassword'), '')}"
            proxy = proxy.replace("://", f"://{login}@", 1)
        allowed = people(old, keys.named("allowFrom"), [*keys.texts("allowFrom"), *paired])
        access = Access(allowed, {EVERYONE: allowed})
        if places := keys.texts("allowChannels"):
            # The list shuts out direct chats too, since Discord gives each an id of its own.
            groups = people(old, keys.named("allowChannels"), places) - {EVERYONE}
            access = Access(set(), dict.fromkeys(sorted(groups), allowed), pairing=False)
        access.needs_mention[EVERYONE] = keys.text("groupPolicy") != "open"
        if keys.text("mode") == "webhook":
            old.leave("Telegram's webhook", "Longthread polls until you give it a webhook table")
        add_channel(old, platform, {"token": keys.text("token"), "proxy": proxy}, access)
    except NotCarried:
        keys.skip()
        raise


def _add_tools(old: OldBot, keys: Keys) -> None:
    limits, web = tools.ToolLimits(), keys.table("web")
    if not keys.table("file").flag("enable", True):
        limits.deny += [*tools.READING, *tools.WRITING]
    if not web.flag("enable", True):
        limits.deny += tools.WEB
    elif search := web.table("search"):
        with old.carrying("web search"):
            key = search.text("apiKey")
            service = search.text("provider", "brave" if key else "")
            tools.add_search(old, service, key, search.text("baseUrl"))
    if keys.table("exec").flag("enable", True):
        old.leave("the shell tool", tools.SHELL)
    keys.skip("exec")
    servers = keys.table("mcpServers").tables()
    offered = {
        name: [t.removeprefix(f"mcp_{name}_") for t in server.texts("enabledTools")]
        for name, server in servers.items()
        if server.has("enabledTools") and "*" not in server.texts("enabledTools")
    }
    if offered:
        limits.mcp = [p for n in servers for p in tools.tool_patterns(n, offered.get(n, ["*"]))]
    tools.add_limits(old, "default", limits)
    for name, server in servers.items():
        with old.carrying(f"the MCP server {name}"):
            tools.add_server(old, name, server, server.number("toolTimeout"), name in offered)
        server.skip()
