"""The sign-ins that were ended before their cookies ran out."""

import json
import logging
from pathlib import Path

from runtime.errors import StartError

log = logging.getLogger(__name__)


class SignOuts:
    """Their ids, for `Authenticator`. They are in a file, as it serves before the store opens."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._until: dict[str, float] = {}
        try:
            if path and path.exists():
                self._until = dict(json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise StartError(
                f"Cannot read {path}: {error}. Delete it, and change the gateway's token so that "
                "everyone is signed out."
            ) from None

    def __contains__(self, sign_in: str) -> bool:
        return sign_in in self._until

    def add(self, sign_in: str, now: float, until: float) -> None:
        self._until = {old: end for old, end in self._until.items() if end > now} | {sign_in: until}
        if not self._path:
            return
        try:
            draft = self._path.with_suffix(".new")
            draft.touch(mode=0o600)
            draft.write_text(json.dumps(self._until))
            draft.replace(self._path)
        except OSError as error:
            log.error("A sign-out holds only until the next start. %s: %s", self._path, error)
