"""MCP servers, web search, and the limits on an agent's tools."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from bot.config.mcp_files import server_name, transport_at
from bot.migration.old_bot import OldBot
from bot.migration.source import Keys, NotCarried

READING = ("read_file", "list_files")
WRITING = ("write_file", "edit_file", "delete_file")
WEB = ("web_fetch", "web_search")
MCP = "mcp_*"
# What an agent keeps when an allow-list must name the tools of an MCP server.
BUILT_IN = (*READING, *WRITING, *WEB, "schedule", "subagent", "send_file", "chart")
OWN_CHAT = ("search_history", "read_history", "remember", "load_skill", "search_knowledge")
SHELL = "Longthread's is off until you set tools.exec.enabled"

_BRAVE = "https://api.search.brave.com/res/v1/web/search"


@dataclass(slots=True)
class ToolLimits:
    """An agent's `tools` table, as it is put together."""

    built_in: list[str] = field(default_factory=lambda: [*BUILT_IN])
    mcp: list[str] = field(default_factory=lambda: [MCP])  # patterns
    deny: list[str] = field(default_factory=list)
    admin_only: list[str] = field(default_factory=list)


def add_limits(old: OldBot, agent: str, limits: ToolLimits) -> None:
    deny = {*limits.deny, *BUILT_IN} - ({*limits.built_in} - {*limits.deny})
    allow = [] if limits.mcp == [MCP] else [*BUILT_IN, *OWN_CHAT, "exec", *limits.mcp]
    table = {"allow": allow, "deny": sorted(deny), "admin_only": limits.admin_only}
    if any(table.values()):
        shown = table | {"allow": [*limits.mcp, "the built-in tools"] if allow else []}
        detail = "; ".join(f"{key} {', '.join(names)}" for key, names in shown.items() if names)
        old.put(("agents", agent, "tools"), table, detail)


def tool_patterns(server: str, tools: Iterable[str]) -> list[str]:
    return [f"mcp_{server_name(server)}__{tool}" for tool in tools]


def add_server(old: OldBot, name: str, keys: Keys, timeout: float | None, limited: bool) -> None:
    """`limited`: the default agent may use only some of its tools. Raises `NotCarried`."""
    url, transport = keys.text("url"), keys.text("transport") or keys.text("type")
    if keys.text("auth") == "oauth":
        raise NotCarried("it signs in with OAuth, which Longthread does not do")
    if not keys.has("command") or not keys.text("command"):
        table: dict[str, object] = {"url": url, "headers": keys.pairs("headers") or None}
        table["transport"] = "sse" if (transport or transport_at(url)) == "sse" else None
    else:
        table = {"command": [keys.text("command")], "args": keys.texts("args")}
        table |= {"env": keys.pairs("env") or None, "cwd": keys.text("cwd")}
    if (location := ("mcp", "servers", server_name(name))) in old.settings:
        raise NotCarried("another server's name differs from it only in punctuation")
    table["timeout"] = f"{timeout:.0f}s" if timeout else None
    needs = ("agents", "default", "tools") if limited else None
    old.put(location, table, "HTTP" if "url" in table else "a program", needs)
    if any(str(folder) in str(table) for folder in old.folders):
        old.advice.append(f"The MCP server {name} uses files in {old.name}'s folder: keep them.")


def add_search(old: OldBot, service: str, api_key: str, url: str) -> None:
    """Raises `NotCarried`."""
    if service == "brave" and api_key:
        old.put(("tools", "web_search"), {"kind": service, "url": _BRAVE, "api_key": api_key})
    elif service == "searxng" and url:
        address = f"{url.rstrip('/').removesuffix('/search')}/search"
        old.put(("tools", "web_search"), {"kind": service, "url": address})
    else:
        raise NotCarried("Longthread searches with SearXNG's address or a key for Brave")
