"""/forget me: reading a chat, and applying the rules of `runtime.context.erasure` to it."""

import asyncio
import os
from contextlib import suppress
from dataclasses import replace
from functools import partial

from runtime.chats.chat import Chat
from runtime.chats.session import Session
from runtime.context.erasure.entries import Member, TranscriptErasure
from runtime.context.erasure.records import RecordErasure
from runtime.messages import Entry, Image, Inbound
from runtime.store.archive import MemberErasure
from runtime.store.base import retry_until_stored
from runtime.tools.workspace import OutsideWorkspace, Workspace

_NO_FILE = OutsideWorkspace, FileNotFoundError, NotADirectoryError, UnicodeError


async def erase_member(session: Session, command: Inbound) -> bool:
    """Erase the words of the command's sender. True if the chat's summary went with them.

    After a crash it is safe to do so again. The files go first, since only the transcript tells
    which are the member's.
    """
    summary_was_erased = False

    async def erase(chat: Chat) -> None:
        nonlocal summary_was_erased
        await session.interrupt_compaction("a member's words were erased")
        read = partial(_erasure, chat, command)
        transcript, erasure = await retry_until_stored(read, chat.services.clock)
        summary_was_erased = chat.view.record.summary_id in erasure.erased
        await asyncio.to_thread(_erase_files, chat.workspace, transcript)
        await chat.forget_member(erasure)

    await session.edit(erase, done=None)
    return summary_was_erased


async def _erasure(chat: Chat, command: Inbound) -> tuple[TranscriptErasure, MemberErasure]:
    store, record, limits = chat.services.store, chat.view.record, chat.limits
    await store.finish_deleting(chat.id)  # or retention might change an entry as it is read
    snapshot = await store.archive.snapshot(chat.id)
    entries = [_without_image_data(entry) async for entry in store.archive.entries(snapshot)]
    past = [entry async for entry in store.archive.past(snapshot)]
    checkpoints = snapshot.checkpoints
    records = [record, *(checkpoint.record for checkpoint in checkpoints)]
    person = command.sender
    member = Member(
        person,
        command.speaker,
        jobs={f"job:{job.id}" for job in await store.jobs.all(chat.id) if job.maker == person},
        pins=[pin for r in records for pin in r.pins if person in r.authors.get(pin, ())],
        notes=[*{note for r in records for note in r.note_details if note.person == person}],
        checkpoints=[c for c in checkpoints if person in c.record.authors.get(c.name, ())],
    )

    def work_out() -> tuple[TranscriptErasure, MemberErasure]:
        transcript = TranscriptErasure(entries, record, member, limits.overheard_room, past)
        views = RecordErasure(transcript, records)
        return transcript, MemberErasure(
            command,
            transcript.erased,
            transcript.changed,
            views.live(record, limits),
            [views.checkpoint(checkpoint) for checkpoint in checkpoints],
            traces={entry.trace_id for entry in transcript.theirs} - {""},
            blanked=transcript.wording.blanked,
        )

    transcript, erasure = await asyncio.to_thread(work_out)
    rewritten = [await _with_image_data(chat, entry) for entry in erasure.rewritten]
    return transcript, replace(erasure, rewritten=rewritten)


def _without_image_data(entry: Entry) -> Entry:
    """All of a chat's photos together may not fit in memory."""
    blanks = tuple(Image(image.media_type, "") for image in entry.images)
    return replace(entry, images=blanks) if blanks else entry


async def _with_image_data(chat: Chat, entry: Entry) -> Entry:
    if not entry.images:
        return entry
    [stored] = await chat.services.store.entries(chat.id, entry.id - 1, entry.id)
    return replace(entry, images=stored.images[: len(entry.images)])


def _erase_files(workspace: Workspace, transcript: TranscriptErasure) -> None:
    """The paths are a model's, so one may name nothing, or lead out of the workspace."""
    for path in transcript.files:
        with suppress(*_NO_FILE):
            if os.path.isfile(file := workspace.locate(path)):  # noqa: PTH113
                file.unlink()
    for path in transcript.shared_files:
        with suppress(*_NO_FILE):
            if os.path.isfile(file := workspace.locate(path)):  # noqa: PTH113
                text = file.read_bytes().decode()
                if (blanked := transcript.blanked_file(path, text)) != text:
                    workspace.write(file, blanked.encode(), file.stat().st_mode & 0o777)
