"""The public names of a checkout, one per line. At a release, from the checkout's root:

python tests/released/surface.py > tests/released/COMMIT.txt
"""

import ast
import enum
import inspect
import sys
from importlib import import_module
from pathlib import Path

from pydantic import BaseModel

PACKAGES = ("bot", "channels", "runtime")
_MARKS = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}


def parameters(thing):
    """In order. `name=` has a default, and `+name` can be given by keyword only."""
    if inspect.isclass(thing) and issubclass(thing, BaseModel) and not thing.__pydantic_complete__:
        thing.model_rebuild()  # its fields are not in its signature until it is first used
    try:
        found = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):
        return None
    return [
        _MARKS.get(p.kind, "+" * (p.kind is p.KEYWORD_ONLY))
        + p.name
        + "=" * (p.default is not p.empty)
        for p in found
    ]


def _line(path, thing, called=True):
    found = parameters(thing) if called else None
    return path if found is None else f"{path}({' '.join(found)})"


def _defined(body):
    for node in body:
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield name, node
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name), value=ast.AST()):
                yield name, node


def _public(body):
    return {name: node for name, node in _defined(body) if not name.startswith("_")}


def surface(root):
    for file in sorted(file for package in PACKAGES for file in (root / package).rglob("*.py")):
        if file.stem == "__main__" or "compat" in file.parts:
            continue
        name = ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        module = import_module(name)
        yield name
        for member, node in _public(ast.parse(file.read_text()).body).items():
            thing, is_class = getattr(module, member), isinstance(node, ast.ClassDef)
            called = inspect.isfunction(thing) or (is_class and not issubclass(thing, enum.Enum))
            if member != "log":
                yield _line(f"{name}:{member}", thing, called)
            for method in _public(node.body) if is_class else ():
                if found := getattr(thing, method, None):
                    yield _line(f"{name}:{member}.{method}", found, inspect.isroutine(found))


if __name__ == "__main__":
    sys.path.insert(0, str(Path.cwd()))
    print("\n".join(surface(Path.cwd())))
