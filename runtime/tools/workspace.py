"""A session's own folder."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote


class OutsideWorkspace(Exception):
    pass


class WorkspaceFull(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Workspace:
    root: Path
    quota: int = 0  # in bytes; 0 is none

    @classmethod
    def of(cls, session_id: str, workspaces: Path, quota: int = 0) -> "Workspace":
        # Percent-encoding gives distinct ids distinct names, none inside another.
        return cls(workspaces / quote(session_id, safe=""), quota)

    def locate(self, path: str) -> Path:
        """Where a model's path leads once `..` and links are followed. It must be inside."""
        root = self.root.resolve()
        if "\0" in path or not (target := (root / path).resolve()).is_relative_to(root):
            raise OutsideWorkspace(f"{path!r} is outside the workspace. Use a relative path.")
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        return target

    def check_room(self, more: int) -> None:
        """Raises `WorkspaceFull` unless that many more bytes fit. It blocks."""
        if self.quota and more > 0:
            used = sum(path.lstat().st_size for path in self.root.rglob("*"))
            if used + more > self.quota:
                raise WorkspaceFull(
                    f"The workspace is full: {used} of {self.quota} bytes are used."
                )
