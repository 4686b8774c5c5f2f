"""The small file that `longthread init` writes."""

import json
from collections.abc import Mapping
from pathlib import Path

from bot.config.load import load_settings
from bot.config.settings import Settings
from runtime.system.files import atomic_write

Table = dict[str, object]

_HEADING = """\
# Longthread's configuration. It can hold secrets, so keep it private.
# docs/configuration.md lists every key, and `longthread config check` checks your changes.
"""
_COMMENTS = {
    "admins": 'Who may approve others, as in ["telegram:1001"]. /whoami shows your id.',
    "timezone": "For times in chats and schedules.",
    "allow_from": "User ids that need no pairing code.",
    "allow_chats": "Groups or servers whose members may all talk there.",
    "preset": "A known server. It fills in the address, and what the server demands.",
    "max_history_messages": "How much of a chat the model sees at once. The default is 50.",
    "kind": '"anthropic", "openai-responses", "openai" (any compatible server) or "local".',
}


def render(tables: Mapping[str, Table]) -> str:
    """The tables as TOML. The top-level table, whose name is "", must come first."""
    lines = [_HEADING]
    for name, table in tables.items():
        lines += [f"\n[{name}]"] if name and table else []
        for key, value in table.items():
            lines += [f"# {_COMMENTS[key]}"] if key in _COMMENTS else []
            # JSON's strings and lists are TOML's, but for this one character.
            text = json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
            lines.append(f"{key} = {text}")
    return "\n".join(lines) + "\n"


def write(path: Path, text: str) -> Settings:
    """The file appears whole and private, and only if it loads."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with atomic_write(path) as draft:
        draft.write(text.encode(errors="surrogateescape"))
        draft.flush()
        return load_settings(Path(draft.name))
