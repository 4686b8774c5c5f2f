from typing import Protocol


class Archive(Protocol):
    """Whole sessions: listing, reading out and putting back."""
