"""Keeping released import paths working after a module or a name has moved."""

import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any


class Aliases:
    """An import finder for one package's table of released names.

    `modules` maps an old module path to its new one. `names` maps a module's present path to the
    names that it once had: each leads to `name` or `module:name`, and `Class.old` to a method.
    """

    def __init__(self, modules: Mapping[str, str], names: Mapping[str, Mapping[str, str]]) -> None:
        self._modules = modules
        self._names = names

    def install(self) -> None:
        sys.meta_path.insert(0, self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self._modules:
            return ModuleSpec(name, _MovedModule(name, self._modules[name]))
        if name not in self._names:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin:
            spec.loader = _WithOldNames(name, spec.origin, self._names[name])
        return spec


class _MovedModule(SourceFileLoader):
    """Loads an old module path as the new module, whose dotted name is in `path`.

    An import returns whatever `sys.modules` holds after `exec_module`.
    """

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = import_module(self.path)


class _WithOldNames(SourceFileLoader):
    """Loads a module as usual, and then makes its old names resolve to the new ones."""

    def __init__(self, name: str, path: str, names: Mapping[str, str]) -> None:
        super().__init__(name, path)
        self._names = names

    def exec_module(self, module: ModuleType) -> None:
        def old_name(name: str) -> object:
            if name not in self._names:
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            home, _, new = self._names[name].rpartition(":")
            return getattr(import_module(home) if home else module, new)

        super().exec_module(module)
        vars(module)["__getattr__"] = old_name
        methods = defaultdict[str, dict[str, str]](dict)
        for old, new in self._names.items():
            owner, _, method = old.rpartition(".")
            if owner:
                methods[owner][method] = new
        for owner, renamed in methods.items():
            _alias_methods(getattr(module, owner), renamed)


def _alias_methods(owner: Any, renamed: Mapping[str, str]) -> None:
    """A subclass that defines a method under either name gets it under both."""

    def add_aliases(cls: type) -> None:
        for old, new in renamed.items():
            if method := vars(cls).get(old) or vars(cls).get(new):
                setattr(cls, old, method)
                setattr(cls, new, method)

    add_aliases(owner)
    owner.__init_subclass__ = classmethod(add_aliases)
