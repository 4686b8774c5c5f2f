"""Channels from other packages."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from channels.base import Channel, Incoming, MenuItem, Piece, Receive, SendLater, SendRefused, Span
from channels.outbox.splitting import split_text
from channels.settings import BaseChannelSettings
from runtime.address import API, CONSOLE, JOB, Address, PersonId
from runtime.errors import StartError
from runtime.messages import Button, File, Inbound
from runtime.plugins import PluginGroup, PluginRefused, subclass_of
from runtime.system.clock import Clock
from runtime.system.section import Section

S = TypeVar("S", bound=BaseChannelSettings)


class PluginChannel(ABC, Generic[S]):
    """The base of a plug-in's channel: a `Channel` that lacks only `run` and `deliver`.

    `build_channels` makes one if `[channels.<name>]` is configured, and gives it that table as an
    instance of `settings_class`. It should open nothing before `run`.
    """

    settings_class: type[S]
    longest_message = 4000  # a longer reply is split; in UTF-16 units
    problem: str | None = None  # while it is set, /healthz fails and shows it

    def __init__(self, name: str, settings: S, clock: Clock, menu: Sequence[MenuItem]) -> None:
        self.name = name
        self.settings = settings
        self.clock = clock
        self.menu = menu

    @abstractmethod
    async def run(self, receive: Receive) -> None:
        """Pass messages to `receive` until cancelled, riding out outages.

        Raises `StartError` for what only an admin can mend, such as a rejected token.
        """

    @abstractmethod
    async def deliver(self, to: Address, text: str, key: str) -> None:
        """Send one piece of a reply. `key` is the same on every try of that piece.

        Raises `SendLater` or `OSError` to be called again, and `SendRefused` to give up.
        """

    async def close(self) -> None:  # most have nothing to release
        """Release everything, after the last `deliver`."""

    def incoming(
        self,
        message_id: str,
        chat: str,
        user: str,
        text: str,
        *,
        speaker: str = "",
        topic: str = "",
        in_group: bool = False,
        addressed: bool = True,
    ) -> Incoming:
        """A person's message, for `receive`, which drops it if the chat has just had its id."""
        if ":" in chat:
            raise ValueError("a chat's id must not hold a colon, which starts the topic")
        session_id, sender = str(Address(self.name, chat, topic)), str(PersonId(self.name, user))
        key, now = f"{session_id} {message_id}", self.clock.now()
        said = Inbound(key, session_id, sender, speaker or user, text, now, addressed, in_group)
        return Incoming(said, places=(chat,))

    def owns(self, session_id: str) -> bool:
        return Address.parse(session_id).platform == self.name

    def split(self, text: str) -> list[str]:
        return split_text(text, self.longest_message)

    def render(self, markdown: str) -> list[Piece]:
        return [Piece(text) for text in self.split(markdown)]

    async def send(
        self,
        session_id: str,
        text: str,
        *,
        silent: bool,
        key: str,
        spans: Sequence[Span] = (),
        buttons: Sequence[Button] = (),
        reply_to: str = "",
    ) -> None:
        try:
            await self.deliver(Address.parse(session_id), text, key)
        except OSError as error:
            raise SendLater(repr(error)) from error

    async def send_file(self, session_id: str, file: File, caption: str, *, key: str) -> None:
        raise SendRefused(f"{self.name} takes no files")


class BrokenChannel(PluginChannel[BaseChannelSettings]):
    """Stands in for a configured plug-in that could not be loaded or made, and holds the reason.

    The daemon treats it as any channel that cannot start. It owns no session, so messages and
    replies stay stored until the plug-in is mended.
    """

    reason = ""

    async def run(self, receive: Receive) -> None:
        raise StartError(self.reason)

    async def deliver(self, to: Address, text: str, key: str) -> None:
        raise SendLater(self.reason)

    def owns(self, session_id: str) -> bool:
        return False


def _accept(name: str, found: object) -> type[PluginChannel[Any]]:
    channel: type[PluginChannel[Any]] = subclass_of(PluginChannel, found)
    settings = getattr(channel, "settings_class", None)
    if not (isinstance(settings, type) and issubclass(settings, BaseChannelSettings)):
        raise PluginRefused("its settings_class is not a subclass of BaseChannelSettings")
    settings.model_rebuild()  # a field that pydantic cannot check would fail the whole file
    return channel


_TAKEN = {
    *("telegram", "discord", CONSOLE, API, JOB),
    # /healthz and the supervisor list these beside the channels.
    *("store", "scheduler", "retention", "embeddings", "indexing", "knowledge"),
    *("configured", *dir(Section)),  # the name becomes an attribute of the model of `[channels]`
}
CHANNEL_PLUGINS = PluginGroup("channel", _TAKEN, _accept)


def build_plugin_channel(
    name: str, settings: BaseChannelSettings, clock: Clock, menu: Sequence[MenuItem]
) -> Channel:
    plugin = CHANNEL_PLUGINS[name]
    broken = BrokenChannel(name, settings, clock, menu)
    broken.reason = str(plugin)
    try:
        return plugin.value(name, settings, clock, menu) if plugin.value else broken
    except Exception as error:
        broken.reason = str(plugin.failed(error))
        return broken
