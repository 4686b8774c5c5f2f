"""Which language the bot's own sentences have in each chat."""

from collections.abc import Callable, Sequence

from bot.config.live import Config, Configured
from bot.config.settings import Settings
from bot.texts.language_names import language_of_tag
from channels.base import Channel, Incoming, LocalisingMenus
from runtime.address import Address
from runtime.store.base import Store

_OF_APP = "language:app:"  # a mark for each person


class ChatLanguages(Configured):
    """The choices of /language and the languages of people's apps. `People` owns it.

    A chat's language is its choice, else its setting, else in a direct chat that of its person's
    app, else the top-level setting. A choice is part of its chat's state. It is copied here for
    what is sent to a chat that is not in memory.
    """

    def __init__(
        self,
        settings: Settings | Config,
        store: Store,
        channels: Sequence[Channel],
        owner_of: Callable[[str], str],
    ) -> None:
        """`owner_of` gives a direct chat's person, and a topic's group."""
        super().__init__(settings)
        self._store = store
        self._with_menus = [each for each in channels if isinstance(each, LocalisingMenus)]
        self._owner_of = owner_of
        self._choices: dict[str, str] = {}  # by session
        self._of_apps: dict[str, str] = {}  # by mark

    async def load(self) -> None:
        self._choices = await self._store.archive.chosen_languages()
        self._of_apps = await self._store.marks(_OF_APP)

    def of(self, session_id: str, app_tag: str = "") -> str:
        """`app_tag` stands in for what is not kept: the language of a stranger's app."""
        app_tag = app_tag or self._of_apps.get(_OF_APP + self._owner_of(session_id), "")
        return self._set_for(session_id) or language_of_tag(app_tag) or self.settings.language

    def follow(self, session_id: str, choice: str) -> None:
        """Take up what a chat's state holds, which /language, /forget and an import change."""
        if self._choices.get(session_id, "") != choice:
            self._choices[session_id] = choice
            self._localise_menu(session_id, "")

    async def note(self, incoming: Incoming) -> None:
        """Keep the language of the sender's app, which not every message tells."""
        message, of_app = incoming.message, language_of_tag(incoming.language) or ""
        mark = _OF_APP + message.sender
        if incoming.language and message.addressed and self._of_apps.get(mark, "") != of_app:
            await self._store.set_marks({mark: of_app})
            self._of_apps[mark] = of_app
        self._localise_menu(message.session_id, of_app)

    def _set_for(self, session_id: str) -> str | None:
        holders = self.settings.levels(session_id)
        choices = (language_of_tag(self._choices.get(holder, "")) for holder in holders)
        return next(filter(None, choices), self.settings.chat(session_id).language)

    def _localise_menu(self, session_id: str, of_app: str) -> None:
        for channel in self._with_menus:
            if channel.owns(session_id):
                whole_chat = Address.parse(session_id).whole_chat  # its topics share one menu
                channel.localise_menu(whole_chat, self._set_for(whole_chat) or "", of_app)
