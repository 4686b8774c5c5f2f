"""Converting in the child process, with a refusal in the words that a chat reads."""

from bot.texts import media as texts
from runtime.errors import Unreadable
from runtime.media.isolation import convert
from runtime.media.refusals import ConversionRefused


class IsolatedConverter:
    """Converts the images and recordings of attachments, and the images of tool results."""

    async def run(self, job: str, data: bytes, seconds: float, /, **options: object) -> bytes:
        """Raises `Unreadable` with the cause."""
        try:
            return await convert(job, data, seconds, **options)
        except ConversionRefused as refusal:
            extra = "voice" if job == "speech" else "documents"
            raise Unreadable(texts.refused(refusal.reason, extra)) from None
