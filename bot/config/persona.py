"""Reading an agent's `persona_dir`."""

import logging
import os
import re
from collections import Counter, deque
from dataclasses import replace
from pathlib import Path

from bot.config.files import read_text
from bot.config.settings import Settings
from bot.texts import persona as texts
from runtime.agents.prompt import PERSONA_FILES, shortened_files
from runtime.errors import StartError
from runtime.tools.builtin.skills import SKILL_FILE, Skill

log = logging.getLogger(__name__)

DESCRIPTION_CHARS = 1024
MOST_FOLDERS = 5000  # a link can lead to a whole disk
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


def read_persona(folder: Path | None) -> dict[str, str]:
    persona = {}
    for file in (folder / name for name in PERSONA_FILES) if folder else ():
        try:
            if file.exists():
                persona[file.name] = read_text(file)
        except ValueError as error:
            raise StartError(f"The persona file {file} {error}.") from None
    return persona


def persona_warnings(settings: Settings, agent: str) -> tuple[str, ...]:
    """A sentence for each file that does not reach the model whole. Raises `StartError`."""
    keys = settings.agents[agent]
    compact = settings.runtime_profiles[keys.runtime_profile].compact_context
    cut = shortened_files(read_persona(keys.persona_dir), compact=compact)
    return tuple(texts.shortened(file, chars, keys.runtime_profile) for file, chars in cut.items())


def read_skills(folder: Path | None) -> list[Skill]:
    """A skill is named after its folder, or after its path if another folder has that name.

    A skill that cannot be used is logged and left out.
    """
    if folder is None:
        return []
    skills, root = [], folder / "skills"
    for file in sorted(_skill_files(root)):
        try:
            skills.append(replace(_skill(file), place=file.parent.relative_to(root).as_posix()))
        except ValueError as error:
            log.warning("The skill %s is left out: it %s.", file, error)
    uses = Counter(skill.name.lower() for skill in skills)
    return [replace(s, name=s.place) if uses[s.name.lower()] > 1 else s for s in skills]


def _skill_files(root: Path) -> list[Path]:
    """The skill files at any depth. Links come after real folders, and no folder is read twice."""
    files, real_root = list[Path](), Path(os.path.realpath(root))
    waiting, seen = deque([root] if root.is_dir() else []), set(real_root.parents)
    links = deque[Path]()
    for _ in range(MOST_FOLDERS):
        if not (waiting or links):
            return files
        folder = (waiting or links).popleft()
        try:
            if (real := folder.resolve()) in seen:
                continue
            seen.add(real)
            children = sorted(folder.iterdir())
            named = [file for file in children if file.name.lower() == SKILL_FILE.lower()]
            if named and folder == root:
                log.warning("The skill %s is left out: it needs a folder of its own.", named[0])
            else:
                files += named[:1]  # capitals sort first
            # Such folders hold a skill's own dependencies and history.
            if folder == root or not (folder.name.startswith(".") or folder.name == "node_modules"):
                for child in filter(Path.is_dir, children):
                    (links if child.is_symlink() else waiting).append(child)
        except OSError as error:
            log.warning("The folder %s is not searched for skills: %s.", folder, error.strerror)
    log.warning("The search for skills in %s stopped after %d folders.", root, MOST_FOLDERS)
    return files


def _skill(file: Path) -> Skill:
    text = read_text(file)
    head = _FRONT_MATTER.match(text)
    if not (body := text[head.end() if head else 0 :].strip()):
        raise ValueError("has no instructions")
    description = (head and _description(head[1])) or body.splitlines()[0].lstrip("# ")
    description = " ".join(description.split())[:DESCRIPTION_CHARS]
    return Skill(file.parent.name, description, body, file.parent)


def _description(front_matter: str) -> str:
    import yaml

    try:
        return str(yaml.load(front_matter, yaml.BaseLoader)["description"])
    except (yaml.YAMLError, LookupError, TypeError):
        # Many a description holds an unquoted colon, which YAML refuses.
        line = re.search(r"(?im)^description:(.*)", front_matter)
        return line[1] if line else ""
