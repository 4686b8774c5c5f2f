import io
import json

from runtime.context.limits import Limits
from runtime.context.profile import Profile
from runtime.exchange import export_lines
from runtime.exchange.importing import read_session

CHAT = "console:main"
PNG = "iVBORw0KGgo="


def read(data):
    return read_session(io.BytesIO(data), Limits(Profile(), 32_000, 200_000, 0), 5.0)


def lines(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values).encode()


async def exported(store):
    return b"".join([line async for line in export_lines(store.archive, CHAT)])
