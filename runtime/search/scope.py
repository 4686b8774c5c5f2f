"""Which part of a transcript a search may look at."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class SearchScope:
    """The entries with `after < id <= through`, less the rewound and the skipped."""

    session_id: str
    after: int
    through: int
    rewound: tuple[tuple[int, int], ...] = ()  # first and last ids
    skip: frozenset[int] = frozenset()
    place: str = ""  # a linked chat's platform; empty for the chat that searches

    def covers(self, entry_id: int) -> bool:
        """Whether the entry is in range and not rewound. Unlike `holds`, this ignores `skip`."""
        is_rewound = self.rewound and any(a <= entry_id <= b for a, b in self.rewound)
        return self.after < entry_id <= self.through and not is_rewound

    def holds(self, entry_id: int) -> bool:
        return entry_id not in self.skip and self.covers(entry_id)
