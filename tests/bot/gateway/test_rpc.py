"""JSON-RPC's rules."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.gateway import rpc


async def repeat(text: str, times: int | None = None):
    return text * (times or 1)


async def fail():
    raise RuntimeError("a private detail")


async def answer(body):
    text = body if isinstance(body, str | bytes) else json.dumps(body)
    return json.loads(await rpc.answer(text, {"repeat": repeat, "fail": fail}) or "null")


def calling(method="repeat", **members):
    return {"jsonrpc": "2.0", "method": method, **members}


@pytest.mark.parametrize("number", [0, 7, 1.5, "", "a", None])
@pytest.mark.parametrize("params", [{"text": "a", "times": 2}, ["a", 2]])
async def test_an_id_comes_back_as_it_was(number, params):
    wanted = {"jsonrpc": "2.0", "id": number, "result": "aa"}
    assert await answer(calling(id=number, params=params)) == wanted


@pytest.mark.parametrize(
    ("body", "number", "code"),
    [
        *((text, None, -32700) for text in ("", "{", '{"id": NaN}', '{"id": 1e999}', b"\xff")),
        pytest.param("[" * 100_000, None, -32700, id="deep"),
        *((body, None, -32600) for body in ([], 1, {}, calling(id=True), calling(id=[]))),
        ([calling()] * 101, None, -32600),
        ({"id": 1, "method": "repeat"}, 1, -32600),
        (calling(1, id=1), 1, -32600),
        (calling(id=1, params="a"), 1, -32600),
        (calling("other", id=1), 1, -32601),
        *(
            (calling(id=1, params=params), 1, -32602)
            for params in ({}, [1], ["a", True], ["a", -1], ["a", 2**70], {"text": "a", "x": 1})
        ),
        (calling("fail", id=1), 1, -32603),
    ],
)
async def test_errors_have_their_codes(body, number, code):
    got = await answer(body)
    assert (got["id"], got["error"]["code"]) == (number, code)
    assert "private" not in got["error"]["message"]


async def test_a_notification_is_never_answered():
    for body in (calling(params=["a"]), calling("other"), calling("fail"), [calling(), calling()]):
        assert await answer(body) is None


async def test_a_batch_answers_each_call_that_has_an_id():
    first, second = await answer([calling(id=1, params=["a"]), calling(params=["b"]), 5])
    assert (first["result"], second["error"]["code"]) == ("a", -32600)


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-9, 9)
    | st.floats()
    | st.sampled_from(["2.0", "repeat"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["jsonrpc", "id", "method", "params", "text"]), inner)
    ),
)


@given(VALUES)
async def test_anything_gets_a_well_formed_answer_and_no_internal_error(body):
    got = await answer(json.dumps(body))
    for one in got if isinstance(got, list) else [got] if got else []:
        assert set(one) in ({"jsonrpc", "id", "result"}, {"jsonrpc", "id", "error"})
        assert one.get("error", {}).get("code") != rpc.INTERNAL_ERROR
