"""`[logging]`."""

from typing import Literal

from runtime.system.section import Section

SHORTEST_SECRET = 6  # a shorter key is a local server's placeholder; masking it garbles the log


class LogSettings(Section):
    format: Literal["text", "json"] = "text"
    level: Literal["debug", "info", "warning", "error"] = "info"
