"""What a chat command is."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bot.texts.language import ENGLISH, speaking
from runtime.agents.draft import Draft
from runtime.agents.spend import Meter
from runtime.chats.chat import Chat
from runtime.chats.session import Session
from runtime.messages import Inbound, Outbound

if TYPE_CHECKING:
    from bot.app.app import App


@dataclass(frozen=True, slots=True)
class CommandCall:
    """One use of a command: who sent it, in which session, and the app to act on."""

    message: Inbound
    words: str  # what follows the command's name
    by_admin: bool
    session: Session
    meter: Meter
    _app: "App | None" = None  # only some commands need it

    @property
    def app(self) -> "App":
        assert self._app, "this command needs a running app"
        return self._app

    @property
    def may_wait(self) -> bool:
        """Whether an answer can still reach the sender after a long outage."""
        return not self.message.address.is_local

    @property
    def may_act_for_all(self) -> bool:
        """Whether the sender may change what the whole chat shares."""
        return self.by_admin or not self.message.in_group

    @contextmanager
    def turn(self) -> Iterator[Draft]:
        """The block in which the model answers. Its tools word their results in English.

        The preview's task is started before that, and so keeps the chat's language.
        """
        following = self.app.previews.following(self.session.id, key=self.message.key)
        with following as draft, speaking(ENGLISH):
            yield draft


Run = Callable[[CommandCall], Awaitable[str | Outbound | None]]  # the reply; None if it has replied


@dataclass(frozen=True, slots=True)
class Command:
    """An entry of `COMMANDS`: the function, and how the inbox and the router treat it."""

    run: Run
    at_once: bool = False  # runs ahead of the chat's queue, so it must not change the view
    shared: bool = False  # changes or exports what a group shares: in groups, admins only
    takes_words: bool = False


def worded(reply: str | Outbound) -> str | Outbound:
    """A command's reply in the language in force. It may be or hold a `LazyText`."""
    if isinstance(reply, str):
        return str(reply)
    buttons = tuple(replace(button, label=str(button.label)) for button in reply.buttons)
    return replace(reply, text=str(reply.text), buttons=buttons)


def editing(change: Callable[[CommandCall, Chat], Awaitable[str | Outbound]]) -> Run:
    """A command that changes the chat. The change and the reply are one commit."""

    async def run(call: CommandCall) -> None:
        async def reply(chat: Chat) -> str | Outbound:
            return worded(await change(call, chat))

        await call.session.edit(reply, done=call.message)

    return run
