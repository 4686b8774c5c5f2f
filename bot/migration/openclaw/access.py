"""OpenClaw's channels: who it answers, where, and with which agent."""

from bot.migration.channels import OTHER_PLATFORM, PLATFORMS, Access, add_channel, people
from bot.migration.old_bot import OldBot
from bot.migration.openclaw.agents import OldAgent
from bot.migration.openclaw.state import State
from bot.migration.source import Keys, NotCarried
from bot.migration.workspace import text_of
from channels.settings import EVERYONE

_GROUP_LIST = "accessGroup:"


def add_channels(old: OldBot, state: State, agents: list[OldAgent]) -> None:
    channels = state.config.table("channels")
    usual = channels.table("defaults").text("groupPolicy", "allowlist")
    for platform, root in channels.tables().items():
        if platform == "defaults":
            continue
        with old.carrying(f"the channel {platform}"):
            try:
                if platform not in PLATFORMS:
                    raise NotCarried(OTHER_PLATFORM)
                _Channel(old, state, platform, root, usual).add(agents)
            except NotCarried:
                root.skip()
                raise


def _both(first: set[str], second: set[str]) -> set[str]:
    return second if EVERYONE in first else first if EVERYONE in second else first & second


class _Channel:
    """One platform's default account. Where Longthread cannot say the same, it admits fewer."""

    def __init__(self, old: OldBot, state: State, platform: str, root: Keys, usual: str) -> None:
        self.old, self.state, self.platform, self.root = old, state, platform, root
        accounts = root.table("accounts").tables()
        has_own = any(map(root.has, ("botToken", "token", "tokenFile"))) or "default" in accounts
        first = "default" if has_own else next(iter(accounts), "default")
        self.name = root.text("defaultAccount", first)
        self.account = accounts.get(self.name, Keys({}))
        for name in accounts.keys() - {self.name}:
            old.leave(f"the {platform} account {name}", "a daemon has one bot on each platform")
            accounts[name].skip()
        self.policy = self.holder("groupPolicy").text("groupPolicy", usual)

    def holder(self, key: str) -> Keys:
        """The account's own key wins over the platform's."""
        if self.account.has(key):
            self.root.skip(key)
        return self.account if self.account.has(key) else self.root

    def people(self, keys: Keys, key: str) -> set[str]:
        entries = []
        for entry in keys.texts(key):
            group = self.state.config.table("accessGroups", entry.removeprefix(_GROUP_LIST))
            if entry.startswith(_GROUP_LIST) and group.has("members"):
                members = group.table("members")
                named = [*members.texts(EVERYONE), *members.texts(self.platform)]
                entries += [member for member in named if member != EVERYONE]
            else:
                entries.append(entry)
        return people(self.old, keys.named(key), entries)

    def add(self, agents: list[OldAgent]) -> None:
        if not (self.root.flag("enabled", True) and self.account.flag("enabled", True)):
            raise NotCarried("it is turned off")
        older = self.holder("dm").table("dm")
        listed = self.people(self.holder("allowFrom"), "allowFrom")
        if not self.holder("allowFrom").has("allowFrom"):
            listed = self.people(older, "allowFrom")
        elif EVERYONE in listed and self.account.has("allowFrom") and self.root.texts("allowFrom"):
            listed = _both(listed, self.people(self.root, "allowFrom"))
        policy = self.holder("dmPolicy").text("dmPolicy", older.text("policy", "pairing"))
        policy = policy if older.flag("enabled", True) else "disabled"
        access = Access({*listed} if policy in ("pairing", "allowlist", "open") else set())
        access.pairing = policy == "pairing"
        if access.pairing:
            paired = self.state.paired(self.platform, self.name)
            access.direct |= people(self.old, "the approved pairings", paired) - {EVERYONE}
        keys: dict[str, object] = {"token": self._token()}
        keys["proxy"] = self.holder("proxy").text("proxy")
        if self.platform == "telegram":
            keys["api_base_url"] = self.holder("apiRoot").text("apiRoot")
            self._close_direct_chats(access)
            self._telegram_groups(access, listed)
        else:
            keys["allow_roles"] = self._discord_servers(access)
        routes = self._routes(access, {agent.id: agent.name for agent in agents})
        keys["agent"] = routes.pop("", None)
        add_channel(self.old, self.platform, keys, access)
        for chat, agent in routes.items():
            self.old.put(("chats", f"{self.platform}:{chat}", "agent"), agent, agent)

    def _token(self) -> str:
        key = "botToken" if self.platform == "telegram" else "token"
        if file := self.holder("tokenFile").text("tokenFile"):
            return text_of(self.state.path(file)).strip()
        token = self.state.secret(self.holder(key), key).removeprefix("Bot ")
        return token or self.state.variable(f"{self.platform.upper()}_BOT_TOKEN")

    def _close_direct_chats(self, access: Access) -> None:
        for person, keys in self.holder("direct").table("direct").tables().items():
            narrows = keys.text("dmPolicy") == "disabled" or keys.has("allowFrom")
            if narrows or not keys.flag("enabled", True):
                others = set() if EVERYONE in (person, *access.direct) else access.direct - {person}
                access.direct = others
                self.old.leave(keys.path, "Longthread has no such rule, so these chats are closed")

    def _telegram_groups(self, access: Access, listed: set[str]) -> None:
        senders = self.holder("groupAllowFrom")
        usual = self.people(senders, "groupAllowFrom") if senders.has("groupAllowFrom") else listed

        def admitted(keys: Keys, policy: str, otherwise: set[str]) -> set[str]:
            policy = keys.text("groupPolicy", policy)
            if policy not in ("open", "allowlist") or not keys.flag("enabled", True):
                return set()
            if keys.has("allowFrom"):
                return self.people(keys, "allowFrom")
            return {EVERYONE} if policy == "open" else otherwise

        groups = self.holder("groups").table("groups").tables()
        if not groups and self.policy == "open":
            access.groups[EVERYONE] = {EVERYONE}
        for chat, keys in groups.items() if self.policy != "disabled" else ():
            if not self._is_id(chat, keys):
                continue
            allowed = admitted(keys, self.policy, usual)
            for topic in keys.table("topics").tables().values():
                inherited = self.people(keys, "allowFrom") if keys.has("allowFrom") else usual
                has_rule = any(map(topic.has, ("allowFrom", "groupPolicy", "enabled")))
                own = admitted(topic, keys.text("groupPolicy", self.policy), inherited)
                if has_rule and _both(allowed, own) != allowed:
                    allowed = _both(allowed, own)
                    why = "Longthread admits by group, so this topic's limit holds for all of it"
                    self.old.leave(topic.path, why)
            access.groups[chat] = allowed
            if keys.has("requireMention"):
                access.needs_mention[chat] = keys.flag("requireMention", True)

    def _discord_servers(self, access: Access) -> list[str]:
        """Returns the roles whose holders may talk in all of their server."""
        servers, roles = self.holder("guilds").table("guilds").tables(), []
        if not servers and self.policy == "open":
            access.groups[EVERYONE] = {EVERYONE}
        for server, keys in servers.items() if self.policy in ("open", "allowlist") else ():
            if not self._is_id(server, keys):
                continue
            channels = keys.table("channels").tables()
            members = self._members(keys, {EVERYONE})
            access.groups[server] = set() if channels else members
            if keys.has("requireMention"):
                access.needs_mention[server] = keys.flag("requireMention", True)
            if keys.texts("roles") and (channels or server == EVERYONE):
                self.old.leave(keys.named("roles"), "allow_roles would open every channel")
            else:
                roles += sorted(people(self.old, keys.path, keys.texts("roles")) - {EVERYONE})
            for channel, own in channels.items():
                if not self._is_id(channel, own):
                    continue
                is_on = own.flag("enabled", True) and own.flag("allow", True)
                is_all = channel == EVERYONE
                if is_all and not all(name.isdigit() for name in channels.keys() - {EVERYONE}):
                    continue  # it would open a channel that is closed by its name
                place = server if is_all else channel
                access.groups[place] = self._members(own, members) if is_on else set()
                if own.has("requireMention"):
                    access.needs_mention[place] = own.flag("requireMention", True)
                if own.texts("roles"):
                    self.old.leave(own.named("roles"), "allow_roles would open every channel")
        if not all(name.isdigit() for name in servers.keys() - {EVERYONE}):
            access.groups.pop(EVERYONE, None)  # it would lift the limits of a named server
        return roles

    def _members(self, keys: Keys, otherwise: set[str]) -> set[str]:
        return (
            self.people(keys, "users") if keys.texts("users") or keys.texts("roles") else otherwise
        )

    def _is_id(self, name: str, keys: Keys) -> bool:
        if not (is_id := name == EVERYONE or name.removeprefix("-").isdigit()):
            self.old.leave(keys.path, "Longthread knows a place by its numeric id, not its name")
            keys.skip()
        return is_id

    def _routes(self, access: Access, names: dict[str, str]) -> dict[str, str]:
        """Longthread's agent for each bound chat, and under "" for the others."""
        routes: dict[str, str] = {}
        for binding in self.state.config.rows("bindings"):
            match, agent = binding.table("match"), names.get(binding.text("agentId").lower())
            is_mine = match.text("accountId", "default") in (self.name, EVERYONE)
            if not (agent and is_mine and match.text("channel") == self.platform):
                continue
            peer = match.table("peer")
            chat = (peer.text("id") or match.text("guildId")).replace(":topic:", ":")
            is_direct = self.platform == "discord" and peer.text("kind") in ("direct", "dm")
            if not (is_direct or match.texts("roles") or chat == EVERYONE):
                routes.setdefault(chat, agent)
                continue
            # Those whom it was for would otherwise reach an agent that they could not reach.
            if is_direct or peer.text("kind") in ("direct", "dm"):
                access.direct = (
                    set() if EVERYONE in (chat, *access.direct) else access.direct - {chat}
                )
            else:
                access.groups = {}
            why = "Longthread chooses an agent by a chat's id, so these chats are closed"
            self.old.leave(binding.path, why)
        is_strict = self.state.config.table("agents").text("ownership") == "explicit"
        if is_strict and len(names) > 1 and "" not in routes:
            bound = {chat.split(":")[0] for chat in routes}  # it answered no other chat
            access.direct = _both(access.direct, {chat for chat in bound if chat[0] != "-"})
            access.groups = {group: ids for group, ids in access.groups.items() if group in bound}
        return routes
