"""An agent's folder, which both bots lay out alike: persona files, skills and notes."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

from bot.config.files import read_text
from bot.migration.old_bot import OldBot
from bot.migration.source import NotCarried
from runtime.agents.prompt import PERSONA_FILES
from runtime.context.notes import one_line
from runtime.messages import Entry, Kind

_UNNEEDED = ("node_modules", "__pycache__")
_READ_ELSEWHERE = ("heartbeat.md", "cron", "sessions", "skills", "memory", "memory.md")
_PLACEHOLDER = re.compile(r"[_*]?\(.*\)[_*]?|\*[^*]+\*|_[^_]+_")


def text_of(path: Path) -> str:
    """Empty if the file is missing. Raises `NotCarried`."""
    try:
        return read_text(path) if path.exists() else ""
    except ValueError as error:
        raise NotCarried(f"it {error}") from None


def add_persona(
    old: OldBot, agent: str, workspace: Path, skills: Iterable[Path], is_on: Callable[[str], bool]
) -> None:
    """Of two skills with one name, the earlier folder's is taken."""
    target = Path(f"{old.name.lower()}-{'persona' if agent == 'default' else agent}")
    if not workspace.is_dir():
        old.leave(f"the workspace {workspace}", "there is no such folder")
    old.folders.append(workspace)
    found = sorted(workspace.glob("*"))
    by_name = {path.name.lower(): path for path in reversed(found)}
    for name in PERSONA_FILES:
        with old.carrying(str(path := by_name.get(name.lower(), workspace / name))):
            if (text := text_of(path)).strip():
                old.files[target / name] = old.masked(text)
    taken = set()
    for skill in (skill for folder in skills for skill in sorted(folder.glob("[!.]*/"))):
        if not is_on(skill.name):
            old.leave(f"the skill {skill.name}", "it is turned off")
        elif skill.name in taken:
            old.leave(f"the skill {skill}", "the workspace has its own of that name")
        elif skill.is_dir():
            taken.add(skill.name)
            old.files |= {target / "skills" / name: file for name, file in _files(old, skill)}
    if any(path.parts[0] == target.name for path in old.files):
        old.put(("agents", agent, "persona_dir"), target.name, target.name)
        old.advice.append(
            f"Read the files in {target}. Every chat of the agent gets them, USER.md too, and "
            f"they may speak of tools and files that only {old.name} has."
        )
    why = "each of Longthread's chats has its own files; see knowledge_dirs for shared ones"
    old.leave_files(workspace, (*_READ_ELSEWHERE, *PERSONA_FILES), why)


def _files(old: OldBot, skill: Path) -> Iterator[tuple[Path, Path]]:
    for folder, inner, names in os.walk(skill):
        for name in sorted([*inner, *names]):
            path = Path(folder, name)
            is_hidden = name.startswith(".") or name in _UNNEEDED
            if is_hidden or path.is_symlink() or not (path.is_file() or path.is_dir()):
                why = "a skill's links, hidden files and installed packages are not copied"
                old.leave(str(path), why)
                with suppress(ValueError):
                    inner.remove(name)
            elif path.is_file():
                yield path.relative_to(skill.parent), path


def add_notes(old: OldBot, workspace: Path) -> None:
    """MEMORY.md gives notes. It and the files in `memory/` are also kept whole, for search."""
    files = [*workspace.glob("[Mm][Ee][Mm][Oo][Rr][Yy].md"), *workspace.glob("memory/**/*.md")]
    for path in sorted(files):
        with old.carrying(str(path)):
            text = text_of(path)
            facts = [*_facts(text)]
            if path.name.lower() == "memory.md":
                old.notes += facts
            if facts or not re.search("(?m)^## ", text):
                old.shared += passages(f"{old.name}'s {path.name}", text, _date(path))


def passages(source: str, text: str, at: float) -> list[Entry]:
    """A text as entries of a chat's past, one for each of its sections."""
    pieces = re.split(r"\n(?=#+ )", text)
    return [Entry(Kind.CONTEXT, p.strip(), at=at, speaker=source) for p in pieces if p.strip()]


def _date(path: Path) -> float:
    try:
        return datetime.fromisoformat(f"{path.name[:10]}T12:00").timestamp()
    except ValueError:
        return path.stat().st_mtime


def _facts(text: str) -> Iterator[str]:
    """Each list item and paragraph, under its heading. A template's filler is none."""
    tokens = MarkdownIt().parse(text)
    has_sections = any(token.tag == "h2" for token in tokens)
    heading, parents = "", list[str]()
    for before, token in pairwise(tokens):
        if token.type != "inline":
            continue
        line, depth = one_line(token.content), token.level // 2
        if before.type == "heading_open":
            heading = "" if before.tag == "h1" else line
        elif line and not _PLACEHOLDER.fullmatch(line) and (heading or depth or not has_sections):
            parents[max(depth - 1, 0) :] = [line.rstrip(":")]
            if not line.endswith(":"):
                yield ": ".join(filter(None, [heading, *parents[:-1], line]))
