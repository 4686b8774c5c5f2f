"""A loopback Discord, REST and gateway, that refuses what the real one refuses."""

import re
from dataclasses import dataclass

from aiohttp import web

from tests.fakes.discord_gateway import DIRECT_MESSAGES, GUILD_MESSAGES, MESSAGE_CONTENT
from tests.fakes.discord_rest import Rest
from tests.fakes.discord_server import LONG_AGO
from tests.fakes.waiting import until

_VOICE = 1 << 13


@dataclass
class Interaction:
    """A press or a slash command. Without an `answer`, Discord would show that it failed."""

    id: int
    token: str
    chat: int
    message: int | None  # the one whose button was pressed
    answer: dict | None = None


@dataclass
class Fault:
    kind: int | str
    times: float
    retry_after: float


class FakeDiscord(Rest):
    """What a test does as a member, and what it sees. `Server` lists what is recorded."""

    async def __aenter__(self):
        self._runner = web.AppRunner(self._app(), access_log=None, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        host = self._host = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.settings = {
            "token": self.token,
            "api_base_url": f"http://{host}/api/v10",
            "gateway_url": f"ws://{host}/gateway",
        }
        return self

    async def __aexit__(self, *exc_info):
        self.disconnect()
        await self._runner.cleanup()

    def texts(self, chat):
        return [sent.text for sent in self.sent if sent.chat == chat]

    def visible(self, chat):
        """The bot's messages as they stand now, after its edits and deletions."""
        return [sent for sent in self._visible.values() if sent.chat == chat]

    async def say(
        self,
        text,
        user=2001,
        channel=None,
        roles=(),
        *,
        name=None,
        reply_to=None,
        wait=True,
        files=(),
        voice=False,
        **raw,
    ):
        """Post a message and return its channel's id.

        `reply_to` is one of `sent`, or an id such as `said`. `files` are (name, bytes, media type).
        `raw` are fields of the message, and win. With `wait=False`
        it is said even if no client is connected, for a resume or the history to deliver.
        """
        if wait:
            await until(lambda: self.connected)
        channel = self.dm(user) if channel is None else channel
        direct = channel in self._dms
        message = self._message(channel, self._user(user, name), text)
        message["mentions"] = self._mentions(text)
        mentioned = [int(user["id"]) for user in message["mentions"]]
        message["attachments"] = [self._attach(*file, voice=voice) for file in files]
        message["flags"] = _VOICE * voice
        if not direct:
            self.members[user] = roles
            message["member"] = self._member(roles)
            message["mention_roles"] = re.findall(r"<@&(\d+)>", text)
            message["mention_everyone"] = "@everyone" in text
            await self._create_roles([*roles, *message["mention_roles"]])
        if reply_to:
            number = getattr(reply_to, "id", reply_to)
            message |= {
                "type": 19,
                "message_reference": {"message_id": str(number), "channel_id": str(channel)},
                "referenced_message": self._find(number),
            }
        self._keep(channel, message | raw)
        self.said = int((message | raw)["id"])
        intents = self._session.intents if self._session else 0
        if not (direct or intents & MESSAGE_CONTENT or self.bot_id in mentioned):
            message |= {"content": "", "attachments": []}
        if intents & (DIRECT_MESSAGES if direct else GUILD_MESSAGES):
            await self.push("MESSAGE_CREATE", message | raw)
        return channel

    async def forward(self, text, *, files=(), **where):
        """Pass on a message. Discord does not say whose it was."""
        inner = {"type": 0, "content": text, "timestamp": LONG_AGO, "edited_timestamp": None}
        inner |= {"embeds": [], "attachments": [self._attach(*file) for file in files]}
        inner["mentions"] = self._mentions(text)
        source = {"type": 1, "message_id": "1", "channel_id": str(self.other_channel)}
        snapshots = [{"message": inner}]
        return await self.say("", message_reference=source, message_snapshots=snapshots, **where)

    async def post(self, title, text, *, wait=True, **who):
        """Start a post in the forum, and return its id."""
        if wait:
            await until(lambda: self.connected)
        post = self._next_id()
        self.threads[post], self._titles[post] = self.forum, title
        created = {"guild_id": str(self.guild), "newly_created": True}
        await self.push("THREAD_CREATE", self._thread(post, self.forum) | created)
        return await self.say(text, channel=post, wait=wait, id=str(post), **who)

    async def press(self, label, user=2001, roles=()):
        """Press the newest visible button with this label, once there is one."""

        def newest():
            shown = reversed(self._visible.values())
            return next(((s, b[1]) for s in shown for b in s.buttons if b[0] == label), None)

        sent, custom_id = await until(newest)
        data = {"component_type": 2, "custom_id": custom_id}
        return await self._interact(3, data, user, sent.chat, roles, sent.id)

    async def slash(self, name, words="", user=2001, channel=None, roles=()):
        """Use a command of the slash menu, once it is there."""
        command = await until(lambda: self.commands.get(name))
        data = {"id": "1", "type": 1, "name": name}
        if words:
            [option] = command["options"]
            data["options"] = [{"type": 3, "name": option["name"], "value": words}]
            data["resolved"] = {"users": {user["id"]: user for user in self._mentions(words)}}
        return await self._interact(2, data, user, channel or self.dm(user), roles)

    def expire_links(self):
        """Void every attachment's link, as a day does. A message read again has new ones."""
        self._signature += 1
        for message in (message for kept in self.history.values() for message in kept):
            inner = [snapshot["message"] for snapshot in message.get("message_snapshots", ())]
            for file in (file for m in (message, *inner) for file in m.get("attachments", ())):
                file["url"] = self._link(file["id"])

    async def _interact(self, kind, data, user, channel, roles, message=None):
        await until(lambda: self.connected)
        await self._create_roles(roles)
        number = self._next_id()
        made = self._interactions[number] = Interaction(number, f"token-{number}", channel, message)
        event = {"id": str(number), "application_id": str(self.bot_id), "token": made.token}
        event |= {"type": kind, "data": data, "channel_id": str(channel), "version": 1}
        event["locale"] = self.locales.get(user, "en-US")
        if channel in self._dms:
            event |= {"user": self._user(user), "channel": {"id": str(channel), "type": 1}}
        else:
            parent = self.threads.get(channel)
            event["channel"] = (
                self._thread(channel, parent) if parent else self._channel(channel, "")
            )
            event["member"] = self._member(roles) | {"user": self._user(user)}
            event["guild_id"] = str(self.guild)
        if message:
            event["message"] = dict(self._find(message))
        await self.push("INTERACTION_CREATE", event)
        return made

    async def _create_roles(self, roles):
        for role in {*map(int, roles)} - self._roles - {self.bot_role}:
            self._roles.add(role)
            created = {"guild_id": str(self.guild), "role": self._role(role)}
            await self.push("GUILD_ROLE_CREATE", created)

    def fail(self, kind, times=1, *, on="send", retry_after=60):
        """Fail the next calls of `on`: "send", "login", "gateway", "history", "member", "dm",
        "edit", "delete", "typing", "message", "commands", "callback" or "cdn".

        `times` may be `math.inf`.

        `kind` is a status, "blocked", "page" (a proxy's 403), "banned" (a proxy's 429),
        "drop" (hang up first) or "lost" (do the work, then hang up). discord.py really sleeps
        through 500, 502, 504 and a 429 of up to 30 seconds, so quick tests use 503.
        """
        self._faults[on] = Fault(kind, times, retry_after)

    def heal(self):
        self._faults.clear()
