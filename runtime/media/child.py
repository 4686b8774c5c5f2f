"""A process that converts one untrusted input, and may hang or crash doing so.

It is run as a script. The input comes on standard input, the result goes to standard output, and a
refusal is a line on standard error with the status `REFUSED`.
"""

import base64
import io
import json
import logging
import os
import resource
import signal
import sys
from pathlib import Path
from typing import Any

from runtime.media.office import office_text
from runtime.media.pdf import page_pictures, pdf_text
from runtime.media.readable import main_text, shown_text
from runtime.media.refusals import REFUSED, ConversionRefused, Reason

_MEMORY = 1 << 30
_RATE = 16_000  # Whisper's, in samples a second
_SIDE = 2000  # pixels; providers scale larger images down themselves


def pdf(data: bytes, most_chars: int) -> bytes:
    return pdf_text(data, most_chars).encode(errors="replace")


def scans(data: bytes, pages: list[int], most_bytes: int) -> bytes:
    jpegs = (_jpeg(picture, most_bytes) for picture in page_pictures(data, pages))
    return json.dumps([base64.b64encode(jpeg).decode() for jpeg in jpegs]).encode()


def office(data: bytes, most_chars: int, named: bool) -> bytes:
    return office_text(data, most_chars, named=named).encode(errors="replace")


def html(data: bytes, url: str, most_chars: int, whole: bool = False) -> bytes:
    text = (shown_text if whole else main_text)(data.decode(), url)
    return text[:most_chars].encode(errors="replace")


def image(data: bytes, most_bytes: int) -> bytes:
    from PIL import Image, ImageOps

    formats = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
    with Image.open(io.BytesIO(data), formats=formats) as original:
        original.thumbnail((_SIDE, _SIDE))
        upright = ImageOps.exif_transpose(original).convert("RGBA")
    flat = Image.new("RGB", upright.size, "white")
    flat.paste(upright, mask=upright)
    return _jpeg(flat, most_bytes)


def _jpeg(flat: Any, most_bytes: int) -> bytes:
    from PIL import ImageOps

    while True:
        flat.save(jpeg := io.BytesIO(), "JPEG", quality=85)
        if jpeg.tell() <= most_bytes:
            return jpeg.getvalue()
        flat = ImageOps.scale(flat, 0.75)


def chart(data: bytes) -> bytes:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # a buffer for each core would pass the memory limit
    from runtime.charts.chart import Chart
    from runtime.charts.drawing import draw

    png, key = draw(Chart(**json.loads(data)))
    return json.dumps([base64.b64encode(png).decode(), key]).encode()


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
        raise ConversionRefused(Reason.NO_SPEECH_MODEL, error) from None
    # Without the filter, Whisper finds words in silence.
    segments, _ = whisper.transcribe(samples, language=language, vad_filter=True)
    return "".join(segment.text for segment in segments).encode()


def _samples(data: bytes, seconds: float) -> Any:
    """Stops at the limit, since a small file can hold hours."""
    import av
    import numpy as np

    resampler, chunks, count = av.AudioResampler("flt", "mono", _RATE), [], 0
    with _recording(data) as container:
        for frame in container.decode(audio=0):
            for part in resampler.resample(frame):
                chunks.append(part.to_ndarray()[0])
                count += part.samples
            if count > seconds * _RATE:
                raise ConversionRefused(Reason.LONG_RECORDING)
    return np.concatenate(chunks)


def opus(data: bytes) -> bytes:
    import av

    with _recording(data) as source, av.open(encoded := io.BytesIO(), "w", "ogg") as target:
        stream = target.add_stream("libopus", 48_000, layout="mono", bit_rate=32_000)
        for frame in source.decode(audio=0):
            frame.pts = None  # the encoder resamples, and counts the time itself
            target.mux(stream.encode(frame))
        target.mux(stream.encode(None))
    return encoded.getvalue()


def _recording(data: bytes) -> Any:
    import av

    # A playlist is a format too, and would have FFmpeg open whatever it names.
    only = {"format_whitelist": "ogg,mp3,wav,flac,aac,mov,matroska", "protocol_whitelist": "none"}
    return av.open(io.BytesIO(data), "r", options=only, metadata_errors="ignore")


def _refuse_network(event: str, _: object) -> None:
    """An audit hook. anydoc has a hosted mode, and no default of its may ever turn that on."""
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise PermissionError("a converter may not use the network")


def main() -> None:
    name, timeout, options = json.loads(sys.argv[1])
    # The kernel enforces the timeout inside any library call, and even once the daemon is gone.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, timeout)
    logging.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if name != "speech":  # a speech model is downloaded, and its size is the admin's choice
        sys.addaudithook(_refuse_network)
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
    functions = pdf, scans, office, html, image, chart, speech, opus
    jobs: dict[str, Any] = {job.__name__: job for job in functions}
    try:
        sys.stdout.buffer.write(jobs[name](sys.stdin.buffer.read(), **options))
    except ConversionRefused as refusal:
        cause, *details = refusal.args
        print(f"\n{cause} {details!r:.500}", file=sys.stderr)
        sys.exit(REFUSED)


if __name__ == "__main__":
    main()
