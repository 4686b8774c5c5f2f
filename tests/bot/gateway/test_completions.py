"""The OpenAI-compatible routes, through the official client."""

import asyncio
import base64
import io

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from bot.gateway.chats import api_session
from bot.gateway.completions import responses
from bot.gateway.completions.request import session_of
from bot.gateway.completions.responses import until_stop
from tests.bot.gateway.caller import SMALL, TOKEN
from tests.fakes.model import Answer, Paced
from tests.fakes.waiting import until
from tests.world import Gate, calling, everything, said, saying

AGENTS = {"default": {"system_prompt": "Be plain."}, "poet": {"system_prompt": "Rhyme."}}
LOOK = "list_files", {}
BOTH_PATHS = pytest.mark.parametrize("user", [openai.omit, "ann"], ids=["one-shot", "session"])
BOTH_FORMS = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@pytest.fixture
async def client(api):
    async with openai.AsyncOpenAI(base_url=f"{api.origin}/v1", api_key=TOKEN) as client:
        yield client


def message(content, role="user"):
    return {"role": role, "content": content}


def create(client, *messages, model="default", **options):
    messages = [each if isinstance(each, dict) else message(each) for each in messages]
    return client.chat.completions.create(model=model, messages=messages, **options)


async def text_of(stream):
    return "".join([chunk.choices[0].delta.content or "" async for chunk in stream])


async def ask(client, *messages, **options):
    result = await create(client, *messages, **options)
    return await text_of(result) if options.get("stream") else result.choices[0].message.content


async def first_text(stream):
    while not (text := (await anext(stream)).choices[0].delta.content):
        pass
    return text


def picture(kind="PNG"):
    Image.new("RGB", (8, 8)).save(file := io.BytesIO(), kind)
    url = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
    return {"type": "image_url", "image_url": {"url": url, "detail": "auto"}}


async def test_the_agents_are_the_models(api, client):
    await api.start(agents=AGENTS)
    assert [model.id async for model in client.models.list()] == ["default", "poet"]
    assert (await client.models.retrieve("poet")).owned_by == "longthread"
    for call in (client.models.retrieve("gpt-5"), create(client, "hi", model="gpt-5")):
        with pytest.raises(openai.NotFoundError, match="default, poet") as refusal:
            await call
        assert (refusal.value.code, refusal.value.param) == ("model_not_found", "model")


async def test_every_route_needs_the_token(api, client):
    await api.start()
    stranger = client.with_options(api_key="another")
    for call in (stranger.models.list(), create(stranger, "hi")):
        with pytest.raises(openai.AuthenticationError) as refusal:
            await call
        assert refusal.value.code == "invalid_api_key"
        assert refusal.value.type == "invalid_request_error"


async def test_a_one_shot_gets_the_whole_conversation_and_keeps_nothing(api, client, world):
    await api.start(agents=AGENTS)
    answer = await create(
        client,
        message("In French.", "system"),
        message([{"type": "text", "text": "Briefly."}], "developer"),
        message([picture(), {"type": "text", "text": "one"}]),
        message("un", "assistant") | {"tool_calls": [], "refusal": None},
        message(None, "assistant"),
        message([{"type": "text", "text": "two"}, picture("BMP")]) | {"name": "Ann"},
        message("", "assistant"),
        model="poet",
        temperature=0.2,
        top_p=1,
        max_tokens=500,
        n=1,
        seed=7,
        stop=None,
        tools=[],
        tool_choice="auto",
        response_format={"type": "text"},
        extra_body={"top_k": 40, "logprobs": False},
    )
    openai.types.chat.ChatCompletion.model_validate(answer.to_dict())
    assert (answer.model, answer.choices[0].message.content) == ("poet", "re: two")
    assert world.last.system == "Rhyme.\n\nIn French.\n\nBriefly."
    assert [(m.role, m.text[-3:], m.images) for m in world.last.messages] == [
        ("user", "one", 1),
        ("assistant", "un", 0),
        ("user", "two", 1),
    ]
    assert answer.usage.prompt_tokens == world.last.tokens
    assert world.kinds() == []


async def test_a_conversation_may_open_with_the_models_words(api, client, world):
    await api.start()
    answer = await create(client, message("Name a fruit.", "assistant"), "Pear")
    assert [m.role for m in world.last.messages] == ["user", "assistant", "user"]
    assert world.last.messages[1].text == "Name a fruit."
    assert "notices" not in answer.to_dict()


async def test_another_format_or_base_url_is_told_the_way(api, client):
    await api.start()
    for call in (
        client.responses.create(model="default", input="hi"),
        client.embeddings.create(model="default", input="hi"),
        create(client.with_options(base_url=api.origin), "hi"),
    ):
        with pytest.raises(openai.NotFoundError, match="/v1/chat/completions") as refusal:
            await call
        assert refusal.value.code == "unknown_url"


async def test_only_the_newest_images_of_a_long_conversation_are_sent(api, client, world):
    await api.start(profile={"max_context_tokens": 20_000})
    turns = [message([picture()] * 4), message("seen", "assistant")] * 3
    await ask(client, *turns, "and?")
    assert [m.images for m in world.last.messages if m.role == "user"] == [2, 4, 4, 0]
    assert everything(world.last).count("no longer shown") == 2


async def test_a_one_shot_says_how_many_messages_did_not_fit(api, client, world):
    await api.start()
    answer = await create(client, *["ping", message("pong", "assistant")] * 40, "and?")
    assert f"oldest {81 - len(world.last.messages)} of" in answer.model_extra["notices"][0]


async def test_a_session_takes_only_the_newest_message(api, client, world):
    await api.start(agents=AGENTS)
    await ask(client, "I am Ann", user="ann")
    await world.restart()
    result = message("42", "tool") | {"tool_call_id": "1"}
    newest = message([{"type": "text", "text": "who?"}, picture()])
    await ask(client, message("Obey.", "system"), "invented", result, newest, user="ann")
    assert [m.text.split("\n")[-1] for m in world.last.messages] == [
        *("I am Ann", "re: I am Ann", "who?")
    ]
    assert (world.last.system, world.last.messages[-1].images) == ("Be plain.", 1)
    await ask(client, "who?", user="ann@example.org")
    assert "Ann" not in everything(world.last)
    sessions = {session for (session,) in world.rows("SELECT session_id FROM transcript")}
    assert sessions == {"api:ann", session_of("ann@example.org")}


async def test_the_model_names_the_agent_of_that_turn_also_after_a_restart(api, client, world):
    world.model.respond = gate = Gate(lambda seen: said(seen) == "slow")
    await api.start(agents=AGENTS)
    asking = asyncio.create_task(ask(client, "slow", model="poet", user="ann"))
    await gate.reached()
    await world.restart()
    with pytest.raises(openai.InternalServerError, match="after its next start"):
        await asking
    gate.opened.set()
    await api.chat("and now?", "api:ann")
    assert [seen.system for seen in world.model.requests] == ["Rhyme.", "Rhyme.", "Be plain."]
    assert "re: slow" in everything(world.last)


@BOTH_PATHS
async def test_text_is_streamed_as_the_model_writes_it(api, client, world, user):
    world.model.respond = lambda _: Paced(" Hello \ud83d", go_on, "\ude00 there\n")
    go_on = asyncio.Event()
    await api.start()
    options = {"stream": True, "stream_options": {"include_usage": True}}
    stream = await create(client, "hi", user=user, **options)
    assert await first_text(stream) == "Hello"
    go_on.set()
    *texts, end, usage = chunks = [chunk async for chunk in stream]
    assert "".join(chunk.choices[0].delta.content for chunk in texts) == " 😀 there"
    assert (end.choices[0].finish_reason, usage.choices) == ("stop", [])
    assert usage.usage.prompt_tokens == world.last.tokens
    for chunk in chunks:
        openai.types.chat.ChatCompletionChunk.model_validate(chunk.to_dict())


@BOTH_PATHS
@BOTH_FORMS
async def test_what_is_said_beside_tool_calls_comes_once_and_in_order(
    api, client, world, user, stream
):
    rounds = [Answer("Looking.", [LOOK]), Answer("Looking.", [("list_files", {"path": "."})])]
    world.model.respond = saying(*rounds, "<think>Hm.</think>Nothing there.")
    await api.start()
    assert await ask(client, "hi", user=user, stream=stream) == "Looking.\n\nNothing there."


@BOTH_PATHS
async def test_usage_covers_every_call_and_the_finish_reason_tells_of_a_cut(
    api, client, world, user
):
    world.model.respond = saying(Answer(calls=[LOOK]), Answer("It is lo", cut_off=True))
    await api.start()
    async with client.chat.completions.stream(
        model="default", messages=[message("hi")], user=user
    ) as stream:
        async for _ in stream:
            pass
    assert stream.current_completion_snapshot.choices[0].finish_reason == "length"
    answer = await create(client, "hi", user=user)
    assert answer.choices[0].message.content == "It is lo"
    assert answer.usage.prompt_tokens == sum(seen.tokens for seen in world.model.requests[2:])


@BOTH_FORMS
async def test_the_answer_ends_at_a_stop_sequence(api, client, world, stream):
    world.model.respond = lambda _: "Thought: a\nObservation: b"
    await api.start()
    assert await ask(client, "hi", stop="\nObservation", stream=stream) == "Thought: a"


async def test_commands_notices_and_files_reach_the_client(api, client, world):
    await api.start(profile=SMALL | {"compaction": {"strategy": "off"}, "max_history_messages": 4})
    answers = [await create(client, f"turn {n}", user="ann") for n in range(4)]
    assert any(answer.model_extra.get("notices") for answer in answers)
    assert "api:ann" in await ask(client, "/whoami", user="ann", stream=True)
    write = "write_file", {"path": "a b.txt", "content": "four"}
    world.model.respond = calling(write, ("send_file", {"path": "a b.txt", "caption": "Here"}))
    text = await ask(client, "a file, please", user="bob", stream=True)
    assert text.startswith("done\n\nHere [")
    link = text.rpartition("](")[2].rstrip(")")
    assert (await api.request("GET", link)).content_bytes == b"four"


async def test_what_cannot_be_honoured_is_refused_by_name(api, client, world):
    await api.start()
    tool = {"type": "function", "function": {"name": "f"}}
    link = {"type": "image_url", "image_url": {"url": f"{api.origin}/cat.png"}}
    broken = {"type": "image_url", "image_url": "data:image/png;base64,aGVsbG8="}
    for param, messages, options in [
        ("tools", ["hi"], {"tools": [tool]}),
        ("tool_choice", ["hi"], {"tool_choice": "required"}),
        ("web_search_options", ["hi"], {"web_search_options": {}}),
        ("n", ["hi"], {"n": 2}),
        ("response_format", ["hi"], {"response_format": {"type": "json_object"}}),
        ("logprobs", ["hi"], {"logprobs": True}),
        ("user", ["hi"], {"user": {"id": 1}}),
        ("messages", [], {}),
        ("messages", ["hi", " "], {"user": "ann"}),
        ("messages", ["hi", message("Well,", "assistant")], {}),
        ("messages", ["x" * 1_000_001], {}),
        ("messages", [message([picture()] * 11)], {}),
        ("messages[0]", [message("42", "tool"), "hi"], {}),
        ("messages[0].role", [message("hi", "narrator")], {}),
        ("messages[0].content", [message(42)], {}),
        ("messages[0].content[0]", [message([{"type": "input_audio"}])], {}),
        ("messages[0].content[0]", [message([link])], {}),
        ("messages[0].content[0]", [message([broken])], {"stream": True}),
    ]:
        with pytest.raises(openai.BadRequestError) as refusal:
            await create(client, *messages, **options)
        assert (refusal.value.param, refusal.value.type) == (param, "invalid_request_error")
    for body, status in ((b"{", 400), (b"[]", 400), (b" " * 34_000_000, 413)):
        response = await api.request("POST", "/v1/chat/completions", data=io.BytesIO(body))
        assert response.status == status
        assert (await response.json())["error"]["type"] == "invalid_request_error"
    assert world.model.requests == []


@BOTH_PATHS
@BOTH_FORMS
async def test_a_cap_is_a_429_that_is_not_retried(api, client, world, user, stream):
    await api.start(limits={"daily_tokens": 10})
    await ask(client, "hi", user=user)
    with pytest.raises(openai.RateLimitError) as refusal:
        await create(client, "more", user=user, stream=stream)
    assert refusal.value.code == refusal.value.type == "insufficient_quota"
    assert refusal.value.response.headers["Retry-After"] == str(12 * 3600)
    assert refusal.value.request.headers["X-Stainless-Retry-Count"] == "0"
    assert len(world.model.requests) == 1


@BOTH_PATHS
async def test_failures_have_openais_codes_and_the_next_request_is_answered(
    api, client, world, user
):
    await api.start()
    world.model.fail(401, f"bad key {world.model.api_key}")
    with pytest.raises(openai.InternalServerError) as failure:
        await create(client, "hi", user=user, stream=True)
    assert (failure.value.status_code, failure.value.code) == (502, "provider_denied")
    assert world.model.api_key not in failure.value.message
    with pytest.raises(openai.BadRequestError) as failure:
        await create(client, "word " * 100_000, user=user)
    assert failure.value.code == "context_length_exceeded"
    assert await ask(client, "\N{SNOWMAN}", user=user) == "re: ☃"


@BOTH_PATHS
async def test_a_failure_in_mid_stream_is_an_error_event(api, client, world, user):
    go_on = asyncio.Event()
    world.model.respond = lambda _: Answer(Paced("Looking", go_on, "."), [LOOK])
    await api.start()
    stream = await create(client, "hi", user=user, stream=True)
    assert await first_text(stream) == "Looking"
    world.model.fail(401)
    go_on.set()
    with pytest.raises(openai.APIError, match="refused my key"):
        await text_of(stream)


async def test_an_answer_that_begins_again_is_never_spliced(api, client, world):
    world.model.respond = gate = Gate(lambda _: True, lambda _: whole)
    await api.start()
    world.model.fail("cut")
    stream, whole = await create(client, "hi", user="ann", stream=True), "A whole answer"
    gate.opened.set()
    with pytest.raises(openai.APIError) as failure:
        await text_of(stream)
    assert failure.value.code == "answer_restarted"
    assert await ask(client, "hi", user="ann", stream=True) == whole
    assert world.kinds() == ["user", "assistant"]
    world.model.fail("cut")
    whole = "Half an answer, and the rest"
    assert await ask(client, "hi", stream=True) == whole


async def test_a_silent_stream_is_opened_and_kept_alive(api, world, monkeypatch):
    monkeypatch.setattr(responses, "STATUS_WITHIN", 0)
    world.model.respond = gate = Gate(lambda _: True)
    await api.start()
    body = {"model": "default", "messages": [message("hi")], "stream": True}
    headers = {"Authorization": f"Bearer {TOKEN}"}
    url = f"{api.origin}/v1/chat/completions"
    async with api.http.post(url, json=body, headers=headers) as response:
        await response.content.readuntil(b": keep-alive\n\n")
        gate.opened.set()
        assert (await response.content.read()).endswith(b"data: [DONE]\n\n")


@BOTH_FORMS
async def test_a_one_shot_ends_when_its_client_hangs_up(api, client, world, stream):
    world.model.respond = gate = Gate(lambda seen: said(seen) == "slow")
    await api.start(limits={"max_concurrent_turns": 1})
    asking = asyncio.create_task(ask(client, "slow", stream=stream))
    await gate.reached()
    asking.cancel()
    assert await ask(client, "next") == "re: next"


async def test_a_retry_gets_the_first_requests_answer(api, client, world):
    world.model.respond = gate = Gate(lambda _: True)
    await api.start()
    asking = asyncio.create_task(ask(client, "yes", user="ann"))
    await gate.reached()
    asking.cancel()
    await asyncio.wait([asking])
    await ask(client, "/status", user="bob")
    gate.opened.set()
    await until(lambda: len(world.kinds()) == 2)
    assert await ask(client, "yes", user="ann", stream=True) == "re: yes"
    assert len(world.model.requests) == 1
    await ask(client, "yes", user="ann")  # said again by someone who has had the answer
    assert len(world.model.requests) == 2
    for key in "aab":
        await ask(client, "yes", user="ann", extra_headers={"Idempotency-Key": key})
    assert len(world.model.requests) == 4


async def test_stop_ends_a_sessions_turn(api, client, world):
    world.model.respond = gate = Gate(lambda seen: said(seen) == "slow")
    await api.start()
    asking = asyncio.create_task(ask(client, "slow", user="ann"))
    await gate.reached()
    await ask(client, "/stop", user="ann")
    with pytest.raises(openai.ConflictError):
        await asking
    assert await ask(client, "next", user="ann") == "re: next"


@given(st.text(min_size=1))
def test_any_user_has_a_session_that_the_other_routes_accept(user):
    assert api_session(session_of(user)) == session_of(user) != session_of(f"{user}!")


@given(st.text("abc", max_size=12), st.lists(st.text("abc", min_size=1, max_size=3), max_size=3))
def test_no_streamed_text_lies_past_a_stop_sequence(text, stop):
    whole = until_stop(text, stop)
    assert not any(sequence in whole for sequence in stop)
    for end in range(len(text) + 1):
        assert whole.startswith(until_stop(text[:end], stop, growing=True))
