"""Skills, in layers: a line in the prompt, then the body on request, then the files it names."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from runtime.tools.base import READ_ONLY, Arguments, Tool, ToolContext, ToolError
from runtime.tools.builtin.paging import text_page

SKILL_FILE = "SKILL.md"
MOST_FILES = 50


@dataclass(frozen=True, slots=True)
class Skill:
    """A folder with a SKILL.md.

    The prompt lists its description, and `load_skill` gives its body.
    """

    name: str
    description: str
    body: str
    folder: Path
    place: str = ""  # the folder's path under `skills`, which names the skill too


class LoadSkillArguments(Arguments):
    name: str
    file: str = Field("", description="one of the skill's further files")
    offset: int = Field(0, ge=0)


def listing(skills: Sequence[Skill]) -> str:
    lines = [f"- {skill.name}: {skill.description}" for skill in skills]
    opening = "When a task matches one of these skills, call load_skill first and follow it:"
    return "\n".join([opening, *lines]) if skills else ""


def skill_tool(skills: Sequence[Skill], read: Callable[[Path], str]) -> Tool[LoadSkillArguments]:
    """`read` gives a file's text, or raises ValueError with the reason."""
    named = [(name, skill) for skill in skills for name in (skill.place, skill.name) if name]
    by_name = {name.lower(): skill for name, skill in named} | dict(named)

    def load(arguments: LoadSkillArguments) -> str:
        asked = arguments.name.strip()
        if not (skill := by_name.get(asked) or by_name.get(asked.lower())):
            raise ToolError(f"There is no such skill. Skills: {', '.join(s.name for s in skills)}.")
        files = _further_files(skill.folder)
        listed = f"Further files: {', '.join([*files][:MOST_FILES]) or 'none'}."
        if (name := arguments.file.removeprefix("./")) in ("", SKILL_FILE):
            return f"{skill.body}\n\n{listed}" if files else skill.body
        if name not in files:
            raise ToolError(f"The skill has no such file. {listed}")
        try:
            return read(files[name])
        except ValueError as error:
            raise ToolError(f"{name} {error}.") from None

    async def run(arguments: LoadSkillArguments, context: ToolContext) -> str:
        text = await asyncio.to_thread(load, arguments)
        return text_page(text, arguments.offset, context.room, "load_skill")

    return Tool("load_skill", "Read a skill.", LoadSkillArguments, run, READ_ONLY)


def _further_files(folder: Path) -> dict[str, Path]:
    """The skill's other files, except links and hidden files such as a script's `.env`."""
    root = folder.resolve()
    found = {str(path.relative_to(root)): path for path in sorted(root.rglob("*"))}
    return {
        name: path
        for name, path in found.items()
        if name != SKILL_FILE
        and "/." not in f"/{name}"
        and path.is_file()
        and path.resolve() == path
    }
