"""What a model gets of an MCP tool's result. Only `connection` imports this."""

import base64
import json
import re
from contextlib import suppress
from typing import Any

from mcp import types
from pydantic import TypeAdapter, ValidationError

from runtime.messages import Image
from runtime.tokens import IMAGE_TOKENS
from runtime.tools.base import ResultRoom, ToolResult
from runtime.tools.mcp import FitImage

MOST_IMAGES = 4
MOST_IMAGE_BYTES = 3_750_000  # of one result together; as base64, Anthropic's 5 MB for one image
# By the bytes, because Anthropic refuses an image whose declared type is wrong.
_IMAGE = re.compile(
    rb"(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8)|(?P<webp>RIFF....WEBP)", re.DOTALL
)
_BLOCK = TypeAdapter[types.ContentBlock](types.ContentBlock)


def conforming_result(result: dict[str, Any]) -> dict[str, Any]:
    """Repair a result, which the library would refuse for one fault after the call took effect."""
    # The protocol's first version had `toolResult`.
    data = result.get("structuredContent", result.get("toolResult"))
    content = result.get("content") or []
    blocks = content if isinstance(content, list) else [content]
    return {
        **_without_metadata(result),
        "content": [*map(_conforming_block, blocks)],
        "structuredContent": data if isinstance(data, dict | None) else {"result": data},
        "isError": result.get("isError") in (True, "true"),
    }


def _without_metadata(table: dict[str, Any]) -> dict[str, Any]:
    """Drop `_meta` and `annotations`: they are unused, and PHP writes an empty table as a list."""
    return {key: value for key, value in table.items() if key not in ("_meta", "annotations")}


def _conforming_block(block: object) -> object:
    """A valid block as it is; anything else as a text block."""
    if isinstance(block, dict) and "type" in block:
        whole = ({"mimeType": "image"} if block["type"] == "image" else {}) | _without_metadata(
            block
        )
        with suppress(ValidationError):
            _BLOCK.validate_python(whole, by_name=False)
            return whole
        if isinstance(block.get("data"), str):  # base64, of no use as text
            block = _left_out(str(block["type"]))
    text = block if isinstance(block, str) else json.dumps(block, ensure_ascii=False)
    return {"type": "text", "text": text}


async def fit_images(result: types.CallToolResult, fit: FitImage) -> None:
    """Replace the images that may be passed on by what `fit` makes of them."""

    async def fitted(encoded: str) -> str:
        return base64.b64encode(await fit(_decoded(encoded))).decode()

    for block in [] if result.is_error else [*filter(_is_image, result.content)][:MOST_IMAGES]:
        match block:
            case types.ImageContent():
                block.data = await fitted(block.data)
            case types.EmbeddedResource(resource=types.BlobResourceContents() as file):
                file.blob = await fitted(file.blob)


def _is_image(block: types.ContentBlock) -> bool:
    if isinstance(block, types.EmbeddedResource):
        return (block.resource.mime_type or "").startswith("image/")
    return isinstance(block, types.ImageContent)


def _decoded(encoded: str) -> bytes:
    with suppress(ValueError):
        return base64.b64decode(encoded.rpartition(",")[2] + "==")  # some send a data: URL
    return b""


def read_result(result: types.CallToolResult, room: ResultRoom) -> ToolResult:
    """The result's text, data and images. A line names whatever cannot be passed on."""
    # Anthropic takes nothing but text in the result of a failed call.
    images = _Images(0 if result.is_error else max(1, room.tokens // 2 // IMAGE_TOKENS))
    lines = [_line(block, images) for block in result.content]
    texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
    data = result.structured_content
    if data is not None and not _repeats(texts, data):
        lines.append(json.dumps(data, ensure_ascii=False))
    return ToolResult("\n".join(lines), bool(result.is_error), tuple(images.taken))


class _Images:
    """Collects one result's images, as far as their limits allow."""

    def __init__(self, most: int) -> None:
        self.taken: list[Image] = []
        self._most = min(most, MOST_IMAGES)
        self._bytes_left = MOST_IMAGE_BYTES

    def add(self, encoded: str, declared: str) -> str:
        """Returns the line that stands for the image in the text."""
        data = _decoded(encoded)
        if not (found := _IMAGE.match(data)):
            return f"[{declared} left out: it is no PNG, JPEG, GIF or WebP image]"
        if len(self.taken) >= self._most:
            return f"[image left out: this result has room for {self._most}]"
        if len(data) > self._bytes_left:
            return f"[image left out: at {len(data)} bytes it is too large]"
        self._bytes_left -= len(data)
        self.taken.append(Image(f"image/{found.lastgroup}", base64.b64encode(data).decode()))
        return f"[image {len(self.taken)}]"


def _line(block: types.ContentBlock, images: _Images) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.ImageContent():
            return images.add(block.data, block.mime_type)
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.EmbeddedResource(resource=types.BlobResourceContents() as file):
            kind = file.mime_type or "file"
            shown = images.add(file.blob, kind) if _is_image(block) else _as_text(file.blob, kind)
            return f"{file.uri}: {shown}"
        case types.ResourceLink():
            about = f" ({block.description})" if block.description else ""
            return f"{block.name}: {block.uri}{about}"
    return _left_out(block.type)


def _as_text(blob: str, kind: str) -> str:
    """Many a server sends every file as a blob, a CSV too."""
    with suppress(UnicodeDecodeError):
        text = _decoded(blob).decode("utf-8-sig")
        if text and "\0" not in text and kind != "application/pdf":
            return text
    return _left_out(kind)


def _left_out(kind: str) -> str:
    return f"[{kind} left out: only text and images are passed on]"


def _repeats(texts: list[str], data: object) -> bool:
    """Whether the text holds the data already, as the specification recommends."""
    if not texts:
        return False
    parsed = [_parsed(text) for text in texts]
    forms = [data]
    if isinstance(data, dict) and [*data] == ["result"]:  # how the SDKs wrap any other value
        forms.append(data["result"])
    return data == {} or any(form in (*texts, *parsed, texts, parsed) for form in forms)


def _parsed(text: str) -> object:
    """The JSON that the text is, or that follows its opening words. Failing that, the text."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(ValueError, RecursionError):
        return json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    return text
