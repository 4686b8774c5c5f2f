"""A session's own folder."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote


class OutsideWorkspace(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Workspace:
    root: Path

    @classmethod
    def of(cls, session_id: str, workspaces: Path) -> "Workspace":
        # Percent-encoding gives distinct ids distinct names, none inside another.
        return cls(workspaces / quote(session_id, safe=""))

    def locate(self, path: str) -> Path:
        """Where a model's path leads once `..` and links are followed. It must be inside."""
        root = self.root.resolve()
        if "\0" in path or not (target := (root / path).resolve()).is_relative_to(root):
            raise OutsideWorkspace(f"{path!r} is outside the workspace. Use a relative path.")
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        return target
