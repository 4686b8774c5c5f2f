from typing import Protocol


class Index(Protocol):
    """The full-text index of each session's transcript."""
