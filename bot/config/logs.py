"""`[logging]`."""

from typing import Literal

from runtime.system.section import Section


class LogSettings(Section):
    format: Literal["text", "json"] = "text"
    level: Literal["debug", "info", "warning", "error"] = "info"
