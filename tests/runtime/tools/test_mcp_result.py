"""What a model gets of a result."""

import base64

import pytest
from mcp import types

from runtime.tools.base import ResultRoom
from runtime.tools.mcp.result import MOST_IMAGE_BYTES, read_result


def read(*content, room=None, **fields):
    blocks = [{"type": "text", "text": c} if isinstance(c, str) else c for c in content]
    result = types.CallToolResult.model_validate({"content": blocks, **fields})
    return read_result(result, room or ResultRoom())


def image(data=b"\x89PNG", kind="image/png"):
    return {"type": "image", "data": base64.b64encode(data).decode(), "mimeType": kind}


@pytest.mark.parametrize(
    ("content", "data", "text"),
    [
        (["Found 1 row."], {"rows": ["é"]}, 'Found 1 row.\n{"rows": ["é"]}'),
        ([], {"rows": []}, '{"rows": []}'),
        (["5"], {"result": 5, "unit": "kg"}, '5\n{"result": 5, "unit": "kg"}'),
        (['{\n  "b": 2, "a": 1\n}'], {"a": 1, "b": 2}, '{\n  "b": 2, "a": 1\n}'),
        (['Here: {"a":1}.'], {"a": 1}, 'Here: {"a":1}.'),
        (["5"], {"result": "5"}, "5"),
        (["1", "2"], {"result": [1, 2]}, "1\n2"),
    ],
)
def test_the_data_is_passed_on_once(content, data, text):
    assert read(*content, structuredContent=data).text == text


def test_an_image_goes_by_its_bytes_and_may_be_a_resource():
    file = {"uri": "file:///a.gif", "mimeType": "image/gif", "blob": image(b"GIF89a")["data"]}
    result = read(image(b"\xff\xd8\xff"), {"type": "resource", "resource": file})
    assert [each.media_type for each in result.images] == ["image/jpeg", "image/gif"]
    assert result.text == "[image 1]\nfile:///a.gif: [image 2]"


@pytest.mark.parametrize(
    ("block", "named"),
    [
        (image(b"<svg/>", "image/svg+xml"), "image/svg+xml left out"),
        (image() | {"data": "é"}, "image/png left out"),
        (image(b"\x89PNG" + bytes(MOST_IMAGE_BYTES)), "too large"),
        ({"type": "audio", "data": "", "mimeType": "audio/wav"}, "audio left out"),
        (
            {"type": "resource", "resource": {"uri": "file:///a.zip", "blob": ""}},
            "a.zip: [file left",
        ),
    ],
    ids=["svg", "broken", "large", "audio", "file"],
)
def test_what_cannot_be_passed_on_is_named(block, named):
    result = read(block)
    assert (named in result.text, result.images) == (True, ())


def test_a_blob_of_text_is_read_and_a_link_keeps_its_description():
    def file(data):
        return {"type": "resource", "resource": {"uri": "file:///a", "blob": image(data)["data"]}}

    link = {"type": "resource_link", "uri": "file:///b", "name": "b", "description": "May"}
    text, binary, linked = read(file("é,1".encode()), file(b"PK\0"), link).text.split("\n")
    assert (text, linked) == ("file:///a: é,1", "b: file:///b (May)")
    assert "left out" in binary


def test_images_are_bounded_by_the_room_and_a_failure_has_none():
    many = [image()] * 6
    assert len(read(*many).images) == 4
    small = read(*many, room=ResultRoom(tokens=1200))
    assert (len(small.images), small.text.count("left out")) == (1, 5)
    assert read(*many, isError=True).images == ()
