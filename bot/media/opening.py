"""What each kind of file adds to one message, within the room that its chat has."""

import asyncio
import logging
from collections.abc import Callable
from datetime import datetime
from functools import partial

from bot.config.settings import Settings
from bot.media.budget import excerpt, share_out
from bot.media.fitting import fitted
from bot.media.isolation import IsolatedConverter
from bot.media.saving import safe_name, save, save_photo
from bot.texts import media as texts
from runtime.chats.chat import Chat
from runtime.errors import Unreadable
from runtime.media import formats
from runtime.media.images import SMALL_IMAGE, image_of
from runtime.media.isolation import can_run
from runtime.media.reader import Document, read_document, render_scans
from runtime.media.refusals import ConversionRefused
from runtime.messages import Attachment, Inbound, Media
from runtime.store.ledger import Payer, Purpose
from runtime.tokens import IMAGE_TOKENS, estimate_tokens
from runtime.tools.workspace import OutsideWorkspace, WorkspaceFull

log = logging.getLogger(__name__)


class OpenedAttachments:
    """Collects the text, images and problems of one message's files, for `AttachmentReader`.

    `check` and `add` raise `Unreadable` with a cause from `bot.texts.media`.
    """

    def __init__(
        self, message: Inbound, chat: Chat, settings: Settings, isolation: IsolatedConverter
    ) -> None:
        self.images = list(message.images)
        self.problems: list[str] = []
        self._parts = [message.text]
        self._message, self._chat, self._converter = message, chat, isolation
        self._settings, self._models = settings.media, settings.data_dir / "models"
        # The other half is for the history, and for reading on with a tool.
        self._tokens = chat.limits.room(chat.limits.budget) // 2
        tokens = self._tokens - estimate_tokens(message.text)
        self._photos_to_come = sum(item.kind is Media.PHOTO for item in message.attachments)
        self._sees = chat.setup.agent.model.info.vision
        self._budget = share_out(message.attachments, tokens, settings.media.excerpt_tokens)

    @property
    def text(self) -> str:
        return "\n\n".join(part for part in self._parts if part.strip())

    def report(self, problem: str) -> None:
        self.problems.append(problem)
        self._parts.append(texts.sender_was_told(problem))

    async def check(self, attachment: Attachment) -> None:
        """Refuse what there is no point in downloading."""
        if meter := self._chat.setup.agent.model.meter:  # transcribing costs too
            await meter.check(Payer(self._chat.id, Purpose.TURN, self._message.sender))
        if attachment.kind is Media.PHOTO:
            self._photos_to_come -= 1
            self._check_image()
        elif attachment.kind is Media.VOICE:
            self._check_speech()

    async def add(self, attachment: Attachment, data: bytes) -> None:
        if attachment.replied_to:
            self._parts.append(texts.came_with_the_quote(texts.english_label(attachment)))
        kind = formats.sniff(data)
        heard = attachment.kind is Media.VOICE or attachment.media_type.startswith("audio/")
        if not data:
            raise Unreadable(texts.EMPTY)
        if kind in formats.IMAGES + formats.OTHER_IMAGES:
            await self._add_image(attachment, data, kind)
        elif kind in formats.AUDIO or (heard and kind in formats.AUDIO_OR_VIDEO):
            await self._add_speech(attachment, data, kind)
        elif kind not in ("", "pdf"):
            raise Unreadable(texts.unsupported(kind))
        else:
            try:
                await self._add_file(attachment, data, kind)
            except ConversionRefused as refusal:
                raise Unreadable(texts.refused(refusal.reason)) from None

    def _check_image(self) -> None:
        """With words beside it, an image is worth keeping even for a model that cannot see."""
        if not (self._sees or self._message.text.strip()):
            raise Unreadable(texts.BLIND)

    def _check_speech(self) -> None:
        kind = self._settings.voice.kind
        if kind == "off":
            raise Unreadable(texts.VOICE_OFF)
        if kind == "local" and not can_run("speech"):
            raise Unreadable(texts.DEAF)

    async def _add_image(self, attachment: Attachment, data: bytes, kind: str) -> None:
        self._check_image()
        if self._sees and len(self.images) < self._budget.images:
            most, seconds = self._budget.image_bytes, self._settings.timeout
            self.images.append(image_of(*await fitted(data, kind, most, self._converter, seconds)))
        else:
            cause = texts.too_many_images(self._budget.images) if self._sees else texts.BLIND
            self.report(texts.unopened(texts.label(attachment), cause))
        message = self._message
        zone = self._chat.caller(message.sender, message.in_group).zone
        at = datetime.fromtimestamp(message.at, zone)
        store = partial(save_photo, self._chat.workspace, attachment.name, data, kind, at)
        if path := await self._save(store, texts.photo_unsaved):
            self._parts.append(texts.photo(texts.english_label(attachment), path))

    async def _add_speech(self, attachment: Attachment, data: bytes, kind: str) -> None:
        self._check_speech()
        voice = self._settings.voice
        if voice.kind == "openai":
            from bot.media.speech import transcribe

            text = await transcribe(data, kind, voice, self._chat.services.clock)
        else:
            written = await self._converter.run(
                "speech",
                data,
                voice.timeout,
                model=voice.model_name,
                folder=str(self._models),
                language=voice.language,
                seconds=voice.max_duration,
                threads=voice.threads,
            )
            text = written.decode()
        if not (text := text.strip()):
            raise Unreadable(texts.NO_SPEECH)
        if (
            attachment.kind is Media.VOICE
            and estimate_tokens(text) <= self._budget.transcript_tokens
        ):
            self._parts.append(texts.spoken(text))
        else:
            name = safe_name(attachment.name, "audio") + ".transcript.txt"
            await self._add_document(attachment, name, text.encode(), text, heard=True)

    async def _add_file(self, attachment: Attachment, data: bytes, kind: str) -> None:
        document = await read_document(data, attachment.name, seconds=self._settings.timeout)
        if document.only_scans and not self._sees:
            raise Unreadable(texts.REFUSALS["scanned"])
        default = f"document.{kind}".rstrip(".") if document.converted else "text.txt"
        name = safe_name(attachment.name, default)
        path = await self._add_document(attachment, name, data, document.text)
        if document.scans:
            await self._add_scans(attachment, data, document, path)

    async def _add_document(
        self, attachment: Attachment, name: str, data: bytes, text: str, *, heard: bool = False
    ) -> str:
        """Keep the file, with its text beside it unless it is UTF-8; return its path."""
        plain = text.encode()
        contents = {"": data} if plain == data else {"": data, ".txt": plain}
        store = partial(save, self._chat.workspace, name, contents)
        path = await self._save(store, partial(texts.unsaved, texts.label(attachment)))
        paths = [path + suffix for suffix in contents if path]
        label, start = texts.english_label(attachment), excerpt(text, self._budget.excerpt_tokens)
        self._parts.append(texts.document(label, paths, start, len(text), heard=heard))
        return path

    async def _add_scans(
        self, attachment: Attachment, data: bytes, document: Document, path: str
    ) -> None:
        """The first scanned pages, in the room that the message's text and photos leave."""
        label, scans = texts.label(attachment), document.scans
        if not self._sees:
            self.report(texts.scans_unseen(label, len(scans)))
            return
        fitting = max(1, (self._tokens - estimate_tokens(self.text)) // IMAGE_TOKENS)
        room = min(self._budget.images, fitting) - len(self.images) - self._photos_to_come
        if shown := scans[: max(0, room)]:
            most = min(SMALL_IMAGE, self._budget.image_bytes)
            pages = await render_scans(data, shown, most, self._settings.timeout)
            self._parts.append(texts.scans_shown([s.page for s in shown], len(self.images) + 1))
            self.images += [image_of(page, "jpeg") for page in pages]
        if left := scans[len(shown) :]:
            self.report(texts.scans_left_out(label, len(shown), len(scans)))
            if path:
                self._parts.append(texts.further_scans(path, left[0].offset))

    async def _save(self, store: Callable[[], str], unsaved: Callable[..., str]) -> str:
        """The file's path. If it was not stored, "", and the sender gets `unsaved`'s words."""
        try:
            return await asyncio.to_thread(store)
        except (WorkspaceFull, OutsideWorkspace, OSError) as error:
            log.warning("%s: an attachment was not saved: %s", self._chat.id, error)
            self.report(unsaved(full=isinstance(error, WorkspaceFull)))
            return ""
