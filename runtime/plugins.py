"""Finding and loading what other packages offer through entry points."""

import re
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Generic, TypeVar

from runtime.errors import StartError

T = TypeVar("T")

# A name that is valid in an environment variable, a tool call and both platforms' menus.
_NAME = re.compile(r"(?=.{1,32}$)[a-z][a-z0-9]*(_[a-z0-9]+)*")
_installed = cache(entry_points)  # one scan serves all groups


class PluginRefused(Exception):
    """An entry point breaks a rule of its group. The text says which, as a clause."""


@dataclass(frozen=True, slots=True)
class Plugin(Generic[T]):
    """One entry point after loading: what it offers, or why not. The log and `doctor` list them."""

    kind: str
    name: str
    package: str  # with its version
    value: T | None = None
    fault: str = ""

    def __str__(self) -> str:
        state = f"cannot be used: {self.fault}" if self.fault else "is loaded"
        return f"{self._title} {state}."

    def failed(self, error: Exception) -> StartError:
        """What to raise when the plug-in's own code raised `error` as it started."""
        cause = str(error) if isinstance(error, StartError) else f"{_described(error)}."
        return StartError(f"{self._title} cannot start: {cause}")

    @property
    def _title(self) -> str:
        return f"The {self.kind} plug-in {self.name} of {self.package}"


class PluginGroup(Generic[T]):
    """The entry points of `longthread.<kind>s`. Each is imported at most once, when first needed.

    The modules that own tools, commands, providers and channels hold one each. `accept` takes an
    entry point's name and object, and returns what to use or raises `PluginRefused`.
    """

    def __init__(
        self, kind: str, built_in: Container[str], accept: Callable[[str, object], T]
    ) -> None:
        self._kind = kind
        self._built_in = built_in
        self._accept = accept

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names that a configuration may use, those of broken plug-ins too. Imports nothing."""
        return tuple(dict.fromkeys(p.name for p in self._points if not self._name_fault(p.name)))

    @cached_property
    def all(self) -> tuple[Plugin[T], ...]:
        """Every plug-in. Of two with one name, the package first in the alphabet keeps it."""
        plugins: list[Plugin[T]] = []
        for point in self._points:
            holder = next((p.package for p in plugins if p.name == point.name), None)
            fault = self._name_fault(point.name) or (f"{holder} has that name" if holder else "")
            value, fault = (None, fault) if fault else self._load(point)
            plugins.append(Plugin(self._kind, point.name, _package(point), value, fault))
        return tuple(plugins)

    @property
    def working(self) -> dict[str, T]:
        return {plugin.name: plugin.value for plugin in self.all if plugin.value is not None}

    def __getitem__(self, name: str) -> Plugin[T]:
        """The plug-in that holds one of `names`."""
        return {plugin.name: plugin for plugin in reversed(self.all)}[name]

    @cached_property
    def _points(self) -> list[EntryPoint]:
        points = _installed().select(group=f"longthread.{self._kind}s")
        return sorted(points, key=lambda point: (point.name, _package(point)))

    def _name_fault(self, name: str) -> str:
        if name in self._built_in:
            return "Longthread itself uses that name"
        if not _NAME.fullmatch(name):
            return "its name must be up to 32 of a-z and 0-9, a letter first, with single _ between"
        return ""

    def _load(self, point: EntryPoint) -> tuple[T | None, str]:
        try:
            return self._accept(point.name, point.load()), ""
        except PluginRefused as refusal:
            return None, str(refusal)
        except (Exception, SystemExit) as error:  # a module may call `sys.exit` as it is imported
            return None, f"loading {point.value} raised {_described(error)}"


def subclass_of(base: type, found: object) -> Any:
    """`found`, if it is a subclass that can be instantiated. Raises `PluginRefused`."""
    if not (isinstance(found, type) and issubclass(found, base)):
        raise PluginRefused(f"it is not a subclass of {base.__name__}")
    if missing := sorted(getattr(found, "__abstractmethods__", ())):
        raise PluginRefused(f"it does not define {' or '.join(missing)}")
    return found


def _described(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split()).rstrip(":.")


def _package(point: EntryPoint) -> str:
    return f"{point.dist.name} {point.dist.version}" if point.dist else "an unknown package"
