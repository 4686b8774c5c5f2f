"""A script that reads audio on standard input, and writes it as Ogg Opus to standard output."""

import io
import sys

_RATE = 48_000
_BITS_A_SECOND = 32_000


def main() -> None:
    import av

    # A playlist is a format too, and would have FFmpeg open whatever it names.
    only = {"format_whitelist": "ogg,mp3,wav,flac,aac,mov,matroska", "protocol_whitelist": "none"}
    given, encoded = io.BytesIO(sys.stdin.buffer.read()), io.BytesIO()
    with av.open(given, "r", options=only) as source, av.open(encoded, "w", "ogg") as target:
        stream = target.add_stream("libopus", _RATE, layout="mono", bit_rate=_BITS_A_SECOND)
        for frame in source.decode(audio=0):
            frame.pts = None  # the encoder resamples, and counts the time itself
            target.mux(stream.encode(frame))
        target.mux(stream.encode(None))
    sys.stdout.buffer.write(encoded.getvalue())


if __name__ == "__main__":
    main()
