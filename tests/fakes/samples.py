"""Real files, made on the spot: PDFs, pictures and speech."""

import io
import random
import subprocess
import zlib


def pdf(*pages, password=None):
    """A page is a line of text, or the bytes of its content stream."""
    from pypdf import PdfWriter
    from pypdf.generic import DictionaryObject, NameObject, StreamObject

    def named(**entries):
        return DictionaryObject(
            {
                NameObject(f"/{key}"): NameObject(value) if isinstance(value, str) else value
                for key, value in entries.items()
            }
        )

    writer, font = PdfWriter(), named(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
    for text in pages:
        drawn = (
            text if isinstance(text, bytes) else f"BT /F 12 Tf 72 720 Td ({text}) Tj ET".encode()
        )
        stream = StreamObject()
        stream.set_data(zlib.compress(drawn))
        stream.update(named(Filter="/FlateDecode"))
        page = writer.add_blank_page(612, 792)
        page.update(named(Resources=named(Font=named(F=font)), Contents=writer._add_object(stream)))
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file := io.BytesIO())
    return file.getvalue()


def picture(kind="PNG", size=(8, 8), **options):
    """Noise, which does not compress."""
    from PIL import Image

    noise = random.Random(1).randbytes(size[0] * size[1] * 3)
    Image.frombytes("RGB", size, noise).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def voice_note(words):
    """Ogg/Opus, as Telegram and Discord record it. With no words, a second of silence."""
    import av

    command = ["espeak-ng", "--stdout", "-v", "en-us", "-s", "140", "-a", "100" if words else "0"]
    wave = subprocess.run([*command, words or "nothing at all"], capture_output=True, check=True)
    with (
        av.open(io.BytesIO(wave.stdout)) as source,
        av.open(ogg := io.BytesIO(), "w", "ogg") as out,
    ):
        stream = out.add_stream("libopus", rate=48_000, layout="mono")
        for frame in [*source.decode(audio=0), None]:
            out.mux(stream.encode(frame))
    return ogg.getvalue()
