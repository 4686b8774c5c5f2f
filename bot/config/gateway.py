"""`[gateway]`."""

from pydantic import Field

from bot.config.fields import Text
from runtime.section import Count, Secret, Section


class GatewaySettings(Section):
    host: Text = "127.0.0.1"
    port: Count = Field(default=8642, le=65535)
    token: Secret | None = None  # unset: generated, and kept in data_dir
