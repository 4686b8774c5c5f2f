"""`[gateway]`."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from bot.config.fields import Text
from runtime.system.section import Count, Secret, Section, Url, as_list


class GatewaySettings(Section):
    host: Text = "127.0.0.1"
    port: Count = Field(default=8642, le=65535)
    token: Secret | None = None  # unset: generated, and kept in data_dir
    # Where browsers reach the dashboard through a proxy that changes the Host header.
    origins: Annotated[tuple[Url, ...], BeforeValidator(as_list)] = ()
