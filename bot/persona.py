"""Reading an agent's `persona_dir`."""

import logging
import re
from pathlib import Path

from bot.config.files import read_text
from runtime.errors import StartError
from runtime.prompt import PERSONA_FILES
from runtime.tools.skills import SKILL_FILE, Skill

log = logging.getLogger(__name__)

DESCRIPTION_CHARS = 1024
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


def read_skills(folder: Path | None) -> list[Skill]:
    """A skill is named after its folder. One that cannot be used is logged and left out."""
    skills = []
    for file in sorted(folder.glob(f"skills/*/{SKILL_FILE}")) if folder else ():
        try:
            skills.append(_skill(file))
        except ValueError as error:
            log.warning("The skill %s is left out: it %s.", file, error)
    return skills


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
