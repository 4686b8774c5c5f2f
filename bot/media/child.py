"""A process that opens one untrusted file, and may hang or crash doing so.

It is run as a script and imports nothing of ours. The file comes on standard input, the result goes
to standard output, and a refusal is a line on standard error with the status `REFUSED`.
"""

import io
import json
import logging
import resource
import signal
import sys
from pathlib import Path
from typing import Any

REFUSED = 3
_MEMORY = 1 << 30
_RATE = 16_000  # Whisper's, in samples a second
_SIDE = 2000  # pixels; providers scale larger images down themselves


class ConversionRefused(Exception):
    """Its arguments are a key of `bot.texts.media.REFUSALS`, then any details for the log."""


def pdf(data: bytes, most_chars: int) -> bytes:
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):  # many only forbid printing or copying
        raise ConversionRefused("encrypted")
    pages, size, found = [], 0, False
    for number, page in enumerate(reader.pages, 1):
        text = page.extract_text().strip()
        pages.append(f"[Page {number}]\n{text[:most_chars] or '[No text; it may be a scan.]'}")
        size, found = size + len(pages[-1]), found or bool(text)
        if size > most_chars:
            pages[-1] = f"[Too long: the text from page {number} on was not extracted.]"
            break
    if not found:
        raise ConversionRefused("scanned")
    return "\n\n".join(pages).encode(errors="replace")


def image(data: bytes, most_bytes: int) -> bytes:
    from PIL import Image, ImageOps

    formats = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
    with Image.open(io.BytesIO(data), formats=formats) as original:
        original.thumbnail((_SIDE, _SIDE))
        upright = ImageOps.exif_transpose(original).convert("RGBA")
    flat = Image.new("RGB", upright.size, "white")
    flat.paste(upright, mask=upright)
    while True:
        flat.save(jpeg := io.BytesIO(), "JPEG", quality=85)
        if jpeg.tell() <= most_bytes:
            return jpeg.getvalue()
        flat = ImageOps.scale(flat, 0.75)


def speech(
    data: bytes, model: str, folder: str, language: str | None, seconds: float, threads: int
) -> bytes:
    from faster_whisper import WhisperModel

    samples, model = _samples(data, seconds), str(Path(model).expanduser())
    options = {"compute_type": "int8", "cpu_threads": threads, "download_root": folder}
    try:
        try:  # a model that is there needs no network
            whisper = WhisperModel(model, "cpu", local_files_only=True, **options)
        except (OSError, RuntimeError):
            whisper = WhisperModel(model, "cpu", **options)
    except Exception as error:  # Hugging Face's download errors have no common base
        raise ConversionRefused("model", error) from None
    # Without the filter, Whisper finds words in silence.
    segments, _ = whisper.transcribe(samples, language=language, vad_filter=True)
    return "".join(segment.text for segment in segments).encode()


def _samples(data: bytes, seconds: float) -> Any:
    """Stops at the limit, since a small file can hold hours."""
    import av
    import numpy as np

    # A playlist is a format too, and would have FFmpeg open whatever it names.
    only = {"format_whitelist": "ogg,mp3,wav,flac,aac,mov,matroska", "protocol_whitelist": "none"}
    resampler, chunks, count = av.AudioResampler("flt", "mono", _RATE), [], 0
    with av.open(io.BytesIO(data), "r", options=only, metadata_errors="ignore") as container:
        for frame in container.decode(audio=0):
            for part in resampler.resample(frame):
                chunks.append(part.to_ndarray()[0])
                count += part.samples
            if count > seconds * _RATE:
                raise ConversionRefused("long")
    return np.concatenate(chunks)


def main() -> None:
    name, timeout, options = json.loads(sys.argv[1])
    # The kernel enforces the timeout inside any library call, and even once the daemon is gone.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, timeout)
    logging.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if name != "speech" and sys.platform == "linux":  # a model's size is the admin's choice
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
    jobs: dict[str, Any] = {"pdf": pdf, "image": image, "speech": speech}
    try:
        sys.stdout.buffer.write(jobs[name](sys.stdin.buffer.read(), **options))
    except ConversionRefused as refusal:
        cause, *details = refusal.args
        print(f"\n{cause} {details!r:.500}", file=sys.stderr)
        sys.exit(REFUSED)


if __name__ == "__main__":
    main()
