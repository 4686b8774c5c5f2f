"""OpenClaw's agents: their models, workspaces and tools."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from bot.migration import tools
from bot.migration.old_bot import OldBot
from bot.migration.openclaw.state import State
from bot.migration.providers import OldModel, add_provider, choose_providers, key_variable
from bot.migration.source import Keys, NotCarried
from bot.migration.workspace import add_notes, add_persona

_KINDS = {
    "": "",
    "openai-completions": "openai",
    "openai-responses": "openai-responses",
    "anthropic-messages": "anthropic",
    "ollama": "",
    "google-generative-ai": "",
}
_ALL = ("group:openclaw",)
_MCP = ("bundle-mcp", "group:plugins")
# By Longthread's tool, the names and groups that stand for its counterpart in a policy.
_COUNTERPARTS = {
    **dict.fromkeys((*tools.READING, "send_file"), ("read", "group:fs")),
    **dict.fromkeys(("write_file", "delete_file"), ("write", "group:fs")),
    "edit_file": ("edit", "group:fs"),
    **{name: (name, "group:web", *_ALL) for name in tools.WEB},
    "schedule": ("cron", "automations", "group:automation", *_ALL),
    "subagent": ("sessions_spawn", "group:sessions", *_ALL),
}
_PROFILES = {"minimal": ["session_status"], "messaging": ["sessions_spawn", "bundle-mcp"]}


@dataclass(frozen=True, slots=True)
class OldAgent:
    id: str
    name: str  # in Longthread
    keys: Keys
    workspace: Path


def roster(state: State) -> list[OldAgent]:
    """The default agent comes first."""
    table = state.config.table("agents")
    listed = {keys.text("id"): keys for keys in table.rows("list")}
    entries = table.table("entries").tables() or listed or {"main": Keys({})}
    order = sorted(entries, key=lambda id_: not entries[id_].flag("default", False))
    usual, agents = table.table("defaults").text("workspace"), []
    for id_ in order:
        is_first = id_ == order[0]
        places = [f"{usual}/{id_}"] if usual and entries.keys() - {id_} else []
        places += [f"workspace-{id_}", *([usual or "workspace"] if is_first else [])]
        found = next((place for place in places if state.path(place).is_dir()), places[-1])
        workspace = state.path(entries[id_].text("workspace", found))
        name = "default" if is_first else "default-2" if id_ == "default" else id_
        agents.append(OldAgent(id_.lower(), name, entries[id_], workspace))
    return agents


def add_agents(old: OldBot, state: State, agents: list[OldAgent]) -> None:
    config = state.config
    servers = config.table("mcp", "servers").tables()
    for agent in agents:
        _add_models(old, state, agent)
        _add_workspace(old, state, agent)
        tools.add_limits(old, agent.name, _limits(old, config, agent, servers))
        if agent.name != "default" and all(
            key[:2] != ("agents", agent.name) for key in old.settings
        ):
            old.put(("agents", agent.name), {})  # a chat may be bound to it
    for name, keys in config.table("models", "providers").tables().items():
        if ("providers", name) not in old.settings and not any(name in w for w, _ in old.left):
            old.leave(f"the provider {name}", "no agent uses a model of it")
        keys.skip()
    limited = ("agents", "default", "tools") in old.settings
    for name, keys in servers.items():
        with old.carrying(f"the MCP server {name}"):
            if not keys.flag("enabled", True):
                raise NotCarried("it is turned off")
            timeout = (keys.number("requestTimeoutMs") or 0) / 1000
            tools.add_server(old, name, keys, timeout, limited and _holds_back_mcp(old))
        keys.skip()
    search = config.table("tools", "web", "search")
    if search.flag("enabled", True) and (search or state.variable("BRAVE_API_KEY")):
        with old.carrying("web search"):
            service = search.text("provider", "brave")
            own = config.table("plugins", "entries", service, "config", "webSearch")
            key = state.secret(own, "apiKey") or state.secret(search, "apiKey")
            key = key or state.variable("BRAVE_API_KEY")
            tools.add_search(old, service, key, own.text("baseUrl"))
    old.leave("the shell tool", tools.SHELL)


def _holds_back_mcp(old: OldBot) -> bool:
    table = old.settings["agents", "default", "tools"].value
    return "allow" in table or any("mcp_" in name for names in table.values() for name in names)


def _add_workspace(old: OldBot, state: State, agent: OldAgent) -> None:
    skills, defaults = state.config.table("skills"), state.config.table("agents", "defaults")
    chooser = next((keys for keys in (agent.keys, defaults) if keys.has("skills")), None)

    def is_on(name: str) -> bool:
        is_chosen = chooser is None or name in chooser.texts("skills")
        return skills.table("entries", name).flag("enabled", True) and is_chosen

    folders = [agent.workspace / "skills", agent.workspace / ".agents" / "skills"]
    folders += [state.folder / "skills", *map(state.path, skills.table("load").texts("extraDirs"))]
    add_persona(old, agent.name, agent.workspace, folders, is_on)
    if agent.name == "default":
        add_notes(old, agent.workspace)
    elif any(agent.workspace.glob("memory/*.md")) or (agent.workspace / "MEMORY.md").exists():
        why = "--notes-to takes only the default agent's; knowledge_dirs can name this folder"
        old.leave(f"the memory in {agent.workspace}", why)


def _add_models(old: OldBot, state: State, agent: OldAgent) -> None:
    defaults = state.config.table("agents", "defaults")
    keys = agent.keys if agent.keys.has("model") else defaults
    if isinstance(keys.values.get("model"), dict):
        named = [keys.table("model").text("primary"), *keys.table("model").texts("fallbacks")]
    else:
        named = [keys.text("model")]
    offered = defaults.table("models").tables()
    aliases = {each.text("alias").lower(): name for name, each in offered.items()}
    chosen = [aliases.get(name.lower(), name) for name in named if name]
    if not chosen:
        old.leave("the model", "none is named, and Longthread has a default of its own")
    logins, names = state.logins(agent.id), []
    for login in logins:
        old.secrets |= {*login.secrets()}
    for name in dict.fromkeys([*chosen, *(name for name in offered if "*" not in name)]):
        with old.carrying(f"the model {name}"):
            added = add_provider(old, _model(state, name, logins))
            names += [added] if name in chosen else []
    choose_providers(old, agent.name, names)


def _model(state: State, name: str, logins: list[Keys]) -> OldModel:
    server, _, model = name.partition("/") if "/" in name else ("anthropic", "", name)
    keys = state.config.table("models", "providers", server)
    entry = next((row for row in keys.rows("models") if row.text("id") == model), Keys({}))
    if (api := entry.text("api") or keys.text("api")) not in _KINDS:
        raise NotCarried("Longthread does not speak this server's API")
    key = state.secret(keys, "apiKey")
    key = state.variable(key) or key  # it may be a variable's bare name
    mine = [login for login in logins if login.text("provider") == server]
    for login in (login for login in mine if login.text("type") == "api_key"):
        key = key or login.text("key") or state.secret(login, "keyRef")
    key = key or state.variable(key_variable(server))
    if mine and not key:
        raise NotCarried("it signs in to a subscription, and Longthread takes API keys")
    address = keys.text("baseUrl")
    if api == "google-generative-ai":
        server, address = "google", ""
    sees = "image" in entry.texts("input") or not entry.has("input")
    return OldModel(
        "ollama" if api == "ollama" else server,
        model,
        key,
        address,
        _KINDS[api],
        entry.number("contextWindow"),
        more={"headers": keys.pairs("headers"), "vision": None if sees else False},
    )


def _limits(
    old: OldBot, config: Keys, agent: OldAgent, servers: dict[str, Keys]
) -> tools.ToolLimits:
    policies = [config.table("tools"), agent.keys.table("tools")]
    limits = tools.ToolLimits()
    limits.deny += [t for t, names in _COUNTERPARTS.items() if not _admitted(policies, names)]
    for tool in tools.WEB:
        if not policies[0].table("web", tool.removeprefix("web_")).flag("enabled", True):
            limits.deny.append(tool)
    only = {}
    for name, keys in servers.items():
        if not _admitted(policies, (*_MCP, f"{name}__*")):
            limits.deny += tools.tool_patterns(name, ["*"])
        denied = (each for policy in policies for each in policy.texts("deny"))
        own = [each.partition("__")[2] for each in denied if each.startswith(f"{name}__")]
        limits.deny += tools.tool_patterns(name, [*own, *keys.table("toolFilter").texts("exclude")])
        only[name] = keys.table("toolFilter").texts("include") or ["*"]
    if any(names != ["*"] for names in only.values()):
        limits.mcp = [p for name, names in only.items() for p in tools.tool_patterns(name, names)]
    scopes = [dict(config.table("channels").values), *(dict(p.values) for p in policies)]
    if any(map(_has_narrower_policy, scopes)):
        limits.admin_only = [*_COUNTERPARTS, tools.MCP]
        why = "Longthread sets tools by agent, so only admins have them until you edit admin_only"
        old.leave("the tool policies for single chats, senders or models", why)
    return limits


def _admitted(policies: list[Keys], names: tuple[str, ...]) -> bool:
    def among(patterns: list[str]) -> bool:
        return any(fnmatchcase(name, pattern.lower()) for name in names for pattern in patterns)

    profile = [policy.text("profile") for policy in policies]
    base = _PROFILES.get(profile[1] or profile[0], ["*"])
    extra = [name for policy in policies for name in policy.texts("alsoAllow")]
    lists = [base, *(policy.texts("allow") or ["*"] for policy in policies)]
    is_denied = any(among(policy.texts("deny")) for policy in policies)
    return all(among([*each, *extra]) for each in lists) and not is_denied


def _has_narrower_policy(table: object) -> bool:
    return isinstance(table, dict) and any(
        (key in ("tools", "toolsBySender", "byProvider") and bool(value))
        or _has_narrower_policy(value)
        for key, value in table.items()
    )
