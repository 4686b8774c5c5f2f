"""Server-sent events: bytes in, the data of each event out."""

import re

_KEEP_ALIVES = (b"ping", b"keepalive", b"keep-alive", b"heartbeat")  # their data need not be JSON
# What nearly every read holds: whole events, each a JSON object on one line.
_PLAIN_EVENTS = re.compile(
    rb"(?:(?:event: (?!%b)[a-z_.]+\n)?data: \{.*\}\n\n)+" % b"|".join(_KEEP_ALIVES)
)
_DATA = re.compile(r"data: (.*)")


class EventDecoder:
    """Decodes a stream that is split anywhere. It drops event names, which the data repeats."""

    def __init__(self) -> None:
        self._partial = bytearray()
        self._data: list[bytes] = []
        self._name = b""

    def feed(self, chunk: bytes) -> list[str]:
        between_events = not (self._partial or self._data or self._name)
        if between_events and _PLAIN_EVENTS.fullmatch(chunk):
            return _DATA.findall(chunk.decode(errors="replace"))
        self._partial += chunk
        if b"\n" not in chunk:
            return []
        *lines, self._partial = self._partial.split(b"\n")
        events = []
        for raw in lines:
            line = bytes(raw).removesuffix(b"\r").removeprefix(b"\xef\xbb\xbf")
            if line.startswith(b"data:"):
                self._data.append(line[5:].removeprefix(b" "))
            elif line.startswith(b"event:"):
                self._name = line[6:].strip()
            elif not line:
                if (data := b"\n".join(self._data).strip()) and self._name not in _KEEP_ALIVES:
                    events.append(data.decode(errors="replace"))
                self._data, self._name = [], b""
        return events

    def finish(self) -> list[str]:
        """The last event, from a server that closes without the blank line."""
        return self.feed(b"\n\n")
