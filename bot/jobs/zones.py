"""Time zones as people name them."""

import re
import unicodedata
from zoneinfo import available_timezones

_AREAS = ("Africa", "America", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific", "US")
# What people say that is no zone's name, or the name of one without daylight saving.
_ALSO = {
    "America/Chicago": "dallas, houston, austin, cdt",
    "America/Denver": "mst, mdt",
    "America/Los_Angeles": "san francisco, seattle, san diego, pst, pdt",
    "America/New_York": "boston, washington, miami, atlanta, philadelphia, nyc, est, edt",
    "America/Sao_Paulo": "rio de janeiro, brasilia",
    "Asia/Ho_Chi_Minh": "hanoi",
    "Asia/Kolkata": "india, delhi, new delhi, mumbai, bangalore, bengaluru, chennai",
    "Asia/Shanghai": "china, beijing, shenzhen, guangzhou",
    "Asia/Tokyo": "osaka",
    "Europe/Berlin": "munich, hamburg, frankfurt, cest",
    "Europe/Madrid": "barcelona",
    "Europe/Rome": "milan",
    "Europe/Zurich": "geneva",
}


def plain(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.casefold().replace("_", " "))
    return " ".join("".join(c for c in letters if not unicodedata.combining(c)).split())


def zone_names() -> dict[str, str]:
    """Each `plain` name, with its zone's key. It reads the disk."""
    keys = sorted(available_timezones() - {"localtime", "Factory"})
    names = {plain(key.rpartition("/")[2]): key for key in keys if key.split("/")[0] in _AREAS}
    names |= {plain(key): key for key in keys}
    return names | {name: key for key, also in _ALSO.items() for name in also.split(", ")}


def zone_key(words: str, names: dict[str, str]) -> str | None:
    name = plain(words)
    if offset := re.fullmatch(r"(?:utc|gmt)? ?([+-]) ?(\d\d?)(?::?00)?", name):
        # Etc/GMT names have the opposite sign: Etc/GMT-2 is UTC+2.
        name = f"etc/gmt{'-' if offset[1] == '+' else '+'}{int(offset[2])}"
    return names.get(name)
