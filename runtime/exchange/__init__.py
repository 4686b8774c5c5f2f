"""Sessions as files: our own export format, and message logs in OpenAI's."""

from runtime.exchange.export import export_lines

__all__ = ["export_lines"]
