"""From a file to its text, or to the reason why it has none."""

import asyncio
import hashlib
import re
import tomllib
from dataclasses import dataclass
from typing import NamedTuple

from bot.config.settings import Settings
from bot.knowledge.folders import Source, read_bytes
from runtime.media.isolation import can_run
from runtime.media.pdf import SCAN
from runtime.media.reader import Document, read_document
from runtime.media.refusals import ConversionRefused, Reason
from runtime.tokens import well_formed

RETRY_UNOPENED = 300.0  # seconds
RETRY_SLOW = 6 * 3600.0
_LONGEST_CONFIG = 200_000
_CUT_SHORT = re.compile(r"\[Too long: [^\n]*\]\s*\Z")


class Record(NamedTuple):
    """What the index keeps about a file, beside its passages."""

    stamp: str
    digest: str = ""  # of the bytes that its passages are from; empty if it has none
    problem: str = ""  # why it, or a part of it, was not read
    retry_at: float | None = None


@dataclass(frozen=True, slots=True)
class Reading:
    source: Source
    record: Record
    text: str | None = ""  # None if the index has these very bytes' passages


class Reader:
    """Reads the files of knowledge folders, for the indexer and for `doctor`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # Part of a refused file's stamp, so that it is read again once the cause may be gone.
        self._abilities = f" {settings.media.timeout:g} {can_run('pdf')} {can_run('office')}"

    def is_current(self, source: Source, record: Record | None, now: float) -> bool:
        if record is None or (record.retry_at is not None and record.retry_at <= now):
            return False
        return record.stamp == source.stamp + ("" if record.digest else self._abilities)

    async def read(self, source: Source, before: Record | None, now: float) -> Reading:
        def refused(problem: str, retry_after: float | None = None) -> Reading:
            retry_at = retry_after and now + retry_after
            return Reading(source, Record(source.stamp + self._abilities, "", problem, retry_at))

        try:
            data, digest = await asyncio.to_thread(self._bytes_and_digest, source)
            if before and before.digest == digest:
                return Reading(source, before._replace(stamp=source.stamp), None)
            seconds = self._settings.media.timeout
            document = await read_document(data, source.name, seconds=seconds, render_html=True)
        except OSError as error:
            return refused(error.strerror or str(error), RETRY_UNOPENED)
        except ConversionRefused as error:
            is_slow = error.reason is Reason.TOO_SLOW
            return refused(error.explanation, RETRY_SLOW if is_slow else None)
        if document.only_scans:
            return refused("it is a scan, with no text")
        if not document.text.strip():
            return refused("it holds no text")
        if _is_configuration(document.text):
            return refused("it is a configuration of Longthread")
        text = well_formed(document.text).replace(SCAN, "").replace("\0", " ")
        return Reading(source, Record(source.stamp, digest, _unread_part(document)), text)

    def _bytes_and_digest(self, source: Source) -> tuple[bytes, str]:
        data = read_bytes(source, self._settings)
        return data, hashlib.sha256(data).hexdigest()[:32]


def _is_configuration(text: str) -> bool:
    """By its content, so that a copy under any name is left out too."""
    if len(text) > _LONGEST_CONFIG:
        return False
    try:
        keys = tomllib.loads(text).keys()
    except (ValueError, RecursionError):
        return False
    return keys <= Settings.model_fields.keys() and bool(keys & {"agents", "providers", "channels"})


def _unread_part(document: Document) -> str:
    if _CUT_SHORT.search(document.text[-200:]):
        return "it is so long that its end is left out"
    if scans := document.scans:
        return f"{len(scans)} of its pages are scans with no text, from page {scans[0].page}"
    return ""
