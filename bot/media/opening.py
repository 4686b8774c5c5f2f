"""What each kind of file adds to one message, within the room that its chat has."""

import asyncio
import base64
import logging

from bot.config.settings import Settings
from bot.media.budget import excerpt, share_out
from bot.media.fitting import fitted
from bot.media.isolation import IsolatedConverter
from bot.media.saving import safe_name, save
from bot.texts import media as texts
from runtime.chats.chat import Chat
from runtime.errors import Unreadable
from runtime.media import formats
from runtime.media.isolation import can_run
from runtime.messages import Attachment, Image, Inbound, Media
from runtime.store.ledger import Payer, Purpose
from runtime.tokens import estimate_tokens
from runtime.tools.builtin.files import MAX_FILE_BYTES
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
        tokens = chat.limits.room(chat.limits.budget) // 2 - estimate_tokens(message.text)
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
            self._check_image()
        elif attachment.kind is Media.VOICE:
            self._check_speech()

    async def add(self, attachment: Attachment, data: bytes) -> None:
        if attachment.replied_to:
            self._parts.append(texts.came_with_the_quote(texts.label(attachment)))
        kind = formats.sniff(data)
        heard = attachment.kind is Media.VOICE or attachment.media_type.startswith("audio/")
        if not data:
            raise Unreadable(texts.EMPTY)
        if kind in formats.IMAGES + formats.OTHER_IMAGES:
            await self._add_image(data, kind)
        elif kind in formats.AUDIO or (heard and kind in formats.AUDIO_OR_VIDEO):
            await self._add_speech(attachment, data, kind)
        elif kind == "pdf":
            await self._add_pdf(attachment, data)
        elif kind:
            raise Unreadable(texts.unsupported(kind))
        else:
            await self._add_text(attachment, data)

    def _check_image(self) -> None:
        if not self._chat.setup.agent.model.info.vision:
            raise Unreadable(texts.BLIND)
        if len(self.images) >= self._budget.images:
            raise Unreadable(texts.too_many_images(self._budget.images))

    def _check_speech(self) -> None:
        kind = self._settings.voice.kind
        if kind == "off":
            raise Unreadable(texts.VOICE_OFF)
        if kind == "local" and not can_run("speech"):
            raise Unreadable(texts.DEAF)

    async def _add_image(self, data: bytes, kind: str) -> None:
        self._check_image()
        most, seconds = self._budget.image_bytes, self._settings.timeout
        data, kind = await fitted(data, kind, most, self._converter, seconds)
        self.images.append(Image(f"image/{kind}", base64.b64encode(data).decode()))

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

    async def _add_pdf(self, attachment: Attachment, data: bytes) -> None:
        # A character takes up to four bytes, and `read_file` must open the result.
        most = MAX_FILE_BYTES // 5
        text = await self._converter.run("pdf", data, self._settings.timeout, most_chars=most)
        name = safe_name(attachment.name, "document.pdf")
        await self._add_document(attachment, name, data, text.decode())

    async def _add_text(self, attachment: Attachment, data: bytes) -> None:
        text = await asyncio.to_thread(formats.as_text, data)
        if text is None:
            raise Unreadable(texts.unsupported(""))
        if len(text.encode()) > MAX_FILE_BYTES:
            raise Unreadable(texts.too_large(MAX_FILE_BYTES))
        await self._add_document(attachment, safe_name(attachment.name, "text.txt"), data, text)

    async def _add_document(
        self, attachment: Attachment, name: str, data: bytes, text: str, *, heard: bool = False
    ) -> None:
        """The file is kept as it came. Unless that is UTF-8, its text goes beside it."""
        label, plain = texts.label(attachment), text.encode()
        contents = {"": data} if plain == data else {"": data, ".txt": plain}
        paths: list[str] = []
        try:
            path = await asyncio.to_thread(save, self._chat.workspace, name, contents)
            paths = [path + suffix for suffix in contents]
        except (WorkspaceFull, OutsideWorkspace, OSError) as error:
            log.warning("%s: an attachment was not saved: %s", self._chat.id, error)
            self.report(texts.unsaved(label, full=isinstance(error, WorkspaceFull)))
        start = excerpt(text, self._budget.excerpt_tokens)
        self._parts.append(texts.document(label, paths, start, len(text), heard=heard))
