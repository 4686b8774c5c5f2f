"""The settings that are in force."""

from collections.abc import Iterable, Mapping, Sequence

from bot.config.settings import Settings


class Config:
    """The one live copy of the settings. Parts keep this, and read `settings` at each use."""

    def __init__(self, settings: Settings) -> None:
        self._settings = self.as_read = settings  # `as_read`: without the claimed admins
        self._claimed = frozenset[str]()
        self._parents: Mapping[str, Sequence[str]] = {}

    @classmethod
    def of(cls, settings: "Settings | Config") -> "Config":
        """A command that never reloads may hand a part plain settings."""
        return settings if isinstance(settings, Config) else cls(settings)

    @property
    def settings(self) -> Settings:
        return self._settings

    def swap(self, settings: Settings) -> None:
        """Replace the settings. A reload calls this once all that they need has been built."""
        self.as_read, admins = settings, settings.admins | self._claimed
        self._settings = settings.model_copy(update={"admins": admins}).with_parents(self._parents)

    def inherit(self, parents: Mapping[str, Sequence[str]]) -> None:
        """Have these and all later settings know the chats' parents. The mapping may grow."""
        self._parents = parents
        self.swap(self.as_read)

    def appoint(self, claimed: Iterable[str]) -> None:
        """Have these and all later settings count these people among `admins`."""
        self._claimed = frozenset(claimed)
        self.swap(self.as_read)


class Configured:
    """A part that reads the live settings."""

    def __init__(self, settings: Settings | Config) -> None:
        self._config = Config.of(settings)

    @property
    def settings(self) -> Settings:
        return self._config.settings
