"""What the loopback Discord holds, and the shapes in which it shows that."""

import re
import time
from collections import defaultdict

EPOCH_MS = 1_420_070_400_000
LONG_AGO = "2020-01-01T00:00:00+00:00"
_VIEW, _READ_HISTORY = 1 << 10, 1 << 16


class Server:
    """One server with two channels, a thread under the first, a forum, and the bot's own role."""

    bot_id = 900_000_000_000_000_001
    bot_role = 900_000_000_000_000_002
    guild = 800_000_000_000_000_001
    channel = 800_000_000_000_000_002
    other_channel = 800_000_000_000_000_003
    thread = 800_000_000_000_000_004
    forum = 800_000_000_000_000_005
    mention = f"<@{bot_id}>"

    def __init__(self, *, message_content=True):
        self.token = "fake.discord.token"
        self.message_content = message_content  # the switch in the Developer Portal
        self.upload_limit = 10 * 2**20
        self.may_reply = True
        self.now = time.time  # message ids hold the time
        self.latency = 0.0  # seconds between doing a send and answering it
        self.chokes = lambda body: None  # the status with which to fail a send, by its content
        self.joined_at = LONG_AGO
        self.threads = {self.thread: self.channel}  # the active ones, and their parents
        self.hidden = set()  # channels that the bot may not view
        self.no_history = set()  # channels where it lacks Read Message History
        self.members = {}  # each person's roles, as of their last message
        self.history = defaultdict(list)
        self.reads = []  # the channel of each request for history
        self.sent = []  # every message as it was first posted, previews too
        self.edits = []  # each as its message then was
        self.deleted = []  # ids
        self.typing = []  # channels
        self.commands = {}  # the slash menu, by name
        self.locales = {}  # by person, the locale that their interactions carry
        self.registrations = 0
        self.peers = set()  # one for each connection
        self.downloads = []  # the names of the files served
        self.said = None  # the id of the newest message by a person
        self._visible = {}
        self._interactions = {}
        self._titles = {}
        self._files = {}
        self._signature = 0
        self.refused = []  # the client's mistakes; injected faults are not listed
        self.identifies = 0
        self.resumes = 0
        self._dms = set()
        self._roles = set()
        self._faults = {}
        self._by_nonce = {}
        self._last_id = 0
        self._session = None
        self._transports = set()
        self.dm(2001)

    def dm(self, user):
        channel = 700_000_000_000_000_000 + user
        self._dms.add(channel)
        return channel

    def _keep(self, channel, message):
        """REST leaves out the two fields that the gateway adds."""
        kept = {key: message[key] for key in message.keys() - {"member", "guild_id"}}
        self.history[channel].append(kept)

    def _find(self, number, channel=None):
        channels = [self.history[channel]] if channel else self.history.values()
        return next(
            (m for kept in channels for m in reversed(kept) if m["id"] == str(number)), None
        )

    def _mentions(self, text):
        return [self._user(int(number)) for number in re.findall(r"<@!?(\d+)>", text)]

    def _link(self, file):
        return f"http://{self._host}/cdn/{file}?hm=signature{self._signature}"

    def _attach(self, name, data, media_type=None, *, voice=False):
        number = str(self._next_id())
        self._files[number] = name, data
        file = {"id": number, "filename": name, "size": len(data), "url": self._link(number)}
        file |= {"proxy_url": ""} | ({"content_type": media_type} if media_type else {})
        return file | ({"duration_secs": 1.0, "waveform": "AAAA"} if voice else {})

    def _next_id(self):
        self._last_id = max(self._last_id + 1, (int(self.now() * 1000) - EPOCH_MS) << 22)
        return self._last_id

    def _newest(self, channel):
        return self.history[channel][-1]["id"] if self.history[channel] else None

    def _exists(self, channel):
        return channel in {self.channel, self.other_channel, *self.threads, *self._dms}

    def _user(self, user, name=None):
        is_bot = user == self.bot_id
        name = name or ("Longthread" if is_bot else f"User{user}")
        return {"id": str(user), "username": name, "discriminator": "0", "avatar": None} | (
            {"bot": True} if is_bot else {}
        )

    def _member(self, roles):
        return {"roles": [str(role) for role in roles], "joined_at": LONG_AGO, "flags": 0}

    def _role(self, role):
        if role == self.bot_role:
            tags = {"bot_id": str(self.bot_id)}
            return {"id": str(role), "name": "Longthread", "managed": True, "tags": tags}
        if role == self.guild:
            return {"id": str(role), "name": "@everyone", "permissions": str(_VIEW | _READ_HISTORY)}
        return {"id": str(role), "name": f"Role{role}"}

    def _channel(self, channel, name):
        deny = _VIEW * (channel in self.hidden) | _READ_HISTORY * (channel in self.no_history)
        everyone = {"id": str(self.guild), "type": 0, "allow": "0", "deny": str(deny)}
        state = {"last_message_id": self._newest(channel), "permission_overwrites": [everyone]}
        return {"id": str(channel), "type": 0, "name": name, "position": 0} | state

    def _message(self, channel, author, text):
        place = {} if channel in self._dms else {"guild_id": str(self.guild)}
        ids = {"id": str(self._next_id()), "channel_id": str(channel)}
        nobody = {"mentions": [], "mention_roles": [], "mention_everyone": False}
        return ids | place | nobody | {"type": 0, "author": author, "content": text}

    def _thread(self, thread, parent):
        return {
            "id": str(thread),
            "parent_id": str(parent),
            "last_message_id": self._newest(thread),
            "owner_id": "2001",
            "name": self._titles.get(thread, "thread"),
            "type": 11,
            "message_count": 0,
            "member_count": 1,
            "thread_metadata": {
                "archived": False,
                "auto_archive_duration": 1440,
                "archive_timestamp": LONG_AGO,
            },
        }

    def _guild(self):
        channels = {self.channel: "general", self.other_channel: "other"}
        me = {"user": self._user(self.bot_id), "joined_at": self.joined_at}
        return {
            "id": str(self.guild),
            "name": "Server",
            "unavailable": False,
            "roles": [self._role(role) for role in (self.guild, self.bot_role, *self._roles)],
            "members": [self._member([self.bot_role]) | me],
            "channels": [self._channel(*named) for named in channels.items()]
            + [self._channel(self.forum, "forum") | {"type": 15}],
            "threads": [self._thread(*placed) for placed in self.threads.items()],
        }
