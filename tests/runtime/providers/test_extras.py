"""`headers`, `extra_body` and the cache key, from the configuration to the wire."""

import pytest

from bot.config.files import ConfigError
from bot.config.load import settings_from
from runtime.providers.base import Fault
from runtime.providers.form import Plain
from runtime.providers.settings import ProviderSettings
from tests.fakes.openai_api import FakeOpenAI
from tests.fakes.responses_api import FakeResponses
from tests.runtime.providers.chat import ask, failure

WORKSPACE = "anthropic-workspace-id"


def watch_headers(model):
    """The headers of every request, look-ups included."""
    seen, usual = [], model.authorise
    model.authorise = lambda headers: (seen.append(headers), usual(headers))
    return seen


def take_fields(model, *names):
    """Let the emulator take these fields too. Returns what each call held of them."""
    taken, usual = [], model.parse

    def parse(body):
        taken.append({name: body.pop(name) for name in names if name in body})
        return usual(body)

    model.parse = parse
    return taken


def loaded(folder=None, **keys):
    main = {"kind": "openai", "model": "m", "base_url": "http://127.0.0.1:1/v1", **keys}
    return settings_from({"providers": {"main": main}}, folder).providers["main"]


def plain(headers):
    return {name: value.get_secret_value() for name, value in headers.items()}


async def test_headers_go_with_every_request_and_replace_ours_in_any_case(model, connect):
    seen = watch_headers(model)
    own = {"AUTHORIZATION": f"Bearer {model.api_key}", "X-API-KEY": model.api_key}
    headers = {WORKSPACE: "wrkspc_1", "user-agent": "mine", **own}
    provider = connect(model, api_key="sk-wrong", headers=headers)
    await provider.start()
    assert (await ask(provider)).text == "echo: hello"
    assert len(seen) >= 2
    for sent in seen:
        assert {name: sent.getall(name) for name in headers} == {n: [v] for n, v in headers.items()}


async def test_a_quoted_header_stays_out_of_the_error(model, connect):
    provider = connect(model, headers={"X-Gate": "Token gate-0123456789", "X-Id": "org-77"})
    model.fail(401, "gate-0123456789 is no token of org-77")
    assert str(await failure(provider)) == "HTTP 401: [key] is no token of [key]"


async def test_an_everyday_word_in_a_header_does_not_hide_a_servers_demand(stack, connect):
    model = await stack.enter_async_context(FakeOpenAI(like="gpt-5.6"))
    keys = {"headers": {"X-Title": "Family tool"}, "max_tokens_field": "max_completion_tokens"}
    assert (await ask(connect(model, **keys))).text == "echo: hello"


async def test_extra_fields_keep_their_types_and_stay_in_the_plainest_form(model, connect):
    extra = {"top_k": 20, "provider": {"Order": ["a", "b"], "allow-fallbacks": False}}
    taken = take_fields(model, *extra)
    provider = connect(model, extra_body=extra)
    await ask(provider)
    await ask(provider, form=frozenset(Plain))
    assert taken == [extra, extra]


async def test_an_extra_table_joins_ours_and_another_value_replaces_it(stack, connect):
    model = await stack.enter_async_context(FakeOpenAI())
    await ask(connect(model, extra_body={"stream_options": {"more": 1}, "max_tokens": 7}))
    [seen] = model.requests
    assert (seen.body["stream_options"], seen.max_tokens) == ({"include_usage": True, "more": 1}, 7)


async def test_extra_fields_about_tools_never_break_a_call_that_must_end_in_text(model, connect):
    auto = {"type": "auto"} if model.kind == "anthropic" else "auto"
    taken = take_fields(model, "parallel_tool_calls")
    provider = connect(model, extra_body={"tool_choice": auto, "parallel_tool_calls": False})
    for options in ({}, {"allow_tool_calls": False}, {"tools": ()}):
        await ask(provider, **options)
    assert [seen.tools_allowed for seen in model.requests] == [True, False, False]
    assert model.requests[0].body["tool_choice"] == auto
    assert [bool(fields) for fields in taken] == [True, False, False]


async def test_an_extra_field_that_the_server_refuses_is_named(model, connect):
    error = await failure(connect(model, extra_body={"top_kk": 1}))
    assert error.fault is Fault.REJECTED and "top_kk" in str(error)


@pytest.mark.parametrize(
    "text",
    [
        "X-Org: a=b: c\nX-Version: 2\n",
        "\ufeff# the gateway's\r\nX-Org:a=b: c\r\n\r\n  X-Version : 2",
        'X-Org=a=b: c\nX-Version="2"',
        'X-Org = "a=b: c"\nX-Version = 2',
        '{"X-Org": "a=b: c", "X-Version": 2}',
    ],
)
def test_a_file_of_headers_in_any_usual_form(text, tmp_path):
    (tmp_path / "headers").write_bytes(text.encode())
    headers = loaded(tmp_path, headers_file="headers").headers
    assert plain(headers) == {"X-Org": "a=b: c", "X-Version": "2"}


def test_a_header_may_be_written_as_a_number_or_a_switch():
    assert plain(loaded(headers={"A": 2, "B": True}).headers) == {"A": "2", "B": "true"}


def test_variables_can_give_both(monkeypatch):
    monkeypatch.setenv("LONGTHREAD_PROVIDERS__MAIN__HEADERS", '{"X-Org": "acme"}')
    monkeypatch.setenv("LONGTHREAD_PROVIDERS__MAIN__EXTRA_BODY", '{"topK": 20, "think": false}')
    keys = loaded()
    assert {name.lower(): value for name, value in plain(keys.headers).items()} == {"x-org": "acme"}
    assert keys.extra_body == {"topK": 20, "think": False}


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"headers": {"X Org": "hunter2"}}, "has a name with a space"),
        ({"headers": {"X-Org": "hunter2\nX-More: 1"}}, "X-Org is empty, or holds a line break"),
        ({"headers": {"Content-Length": "5"}}, "cannot set Content-Length"),
        ({"headers": "hunter2"}, "must be a table"),
        ({"extra_body": {"messages": []}}, "cannot set messages"),
        ({"extra_body": {"a": {"b": float("inf")}}}, "put it in quotes"),
        ({"extra_body": "top_k"}, "must be a table"),
    ],
)
def test_what_cannot_be_sent_stops_the_start_and_is_not_quoted(keys, fault):
    with pytest.raises(ConfigError, match=fault) as caught:
        loaded(**keys)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("model", [FakeOpenAI, FakeResponses], indirect=True)
async def test_openai_alone_gets_a_cache_key_for_each_chat(model, connect, monkeypatch):
    await ask(connect(model), chat="telegram:1001")  # the emulator refuses unknown fields
    monkeypatch.setattr(ProviderSettings, "talks_to_vendor", True)
    taken, provider = take_fields(model, "prompt_cache_key"), connect(model)
    for chat in ("telegram:1001", "telegram:1001", "job:" + "朝" * 64):
        await ask(provider, chat=chat)
    await ask(provider)
    await ask(provider, chat="telegram:1001", form=frozenset({Plain.NO_CACHE_FIELDS}))
    first, again, other, *none = (fields.get("prompt_cache_key") for fields in taken)
    assert first == again != other and none == [None, None]
    assert "1001" not in first and len(other) <= 64
