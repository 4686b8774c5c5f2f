"""Prompts and their updates, through the whole daemon."""

import asyncio
import io

import pytest
from prometheus_client.parser import text_string_to_metric_families

from bot import texts
from bot.gateway.chats import MOST_WAITING
from bot.gateway.connection import LARGEST_BACKLOG, LARGEST_REQUEST
from bot.inbox.reception import MOST_CHARS
from bot.media.saving import FOLDER
from runtime.messages import Outbound
from tests.bot.gateway.caller import BEARER, SMALL
from tests.fakes.model import Answer, Paced
from tests.fakes.waiting import until
from tests.process import longthread
from tests.runtime.tools.test_mcp import SERVER
from tests.world import ADMIN, Gate, calling, everything, said, saying


async def hold(api, **options):
    """A socket whose first prompt the model is sitting on."""
    api.world.model.respond = gate = Gate(lambda seen: said(seen).endswith("slow"))
    await api.start(**options)
    socket = await api.connect()
    number = await socket.send("session/prompt", session_id="api:test", message="slow")
    await gate.reached()
    return gate, socket, number


async def test_a_session_is_a_real_chat_that_outlives_a_restart(api, world):
    await api.start()
    answer = await api.chat("my name is Ada")
    assert (answer["session_id"], answer["reply"]) == ("api:test", "re: my name is Ada")
    assert [(e["type"], e["outcome"]) for e in answer["events"]] == [("turn_finished", "answered")]
    await world.restart()
    await api.chat("again", "test")
    assert "Ada" in everything(world.last)
    await api.chat("hello", "api:other")
    assert "Ada" not in everything(world.last)
    assert (await api.chat("/whoami"))["reply"] == texts.whoami("api:test", "api:test")


async def test_without_a_session_nothing_is_kept_but_the_spend_is_capped(api, world):
    await api.start(limits={"daily_tokens": 10})
    answer = await api.chat("once", None)
    assert (answer["session_id"], answer["reply"], answer["events"]) == (None, "re: once", [])
    assert not world.kinds()
    await api.chat("twice", None, status=429)
    assert len(world.model.requests) == 1


async def test_a_one_shot_is_an_admins_and_has_the_tools_of_mcp_servers(api, world, monkeypatch):
    monkeypatch.setattr("bot.app.agents.MCP_WAIT", 100)  # for a busy machine
    world.model.respond = calling(("mcp_sums__add", {"a": 2, "b": 3}))
    await api.start(
        mcp={"servers": {"sums": {"command": SERVER}}},
        agents={"default": {"tools": {"admin_only": ["mcp_*"]}}},
    )
    await api.chat("add", None)
    assert world.last.messages[-1].text == "5"


async def test_a_one_shot_waits_for_a_turn_slot(api, world):
    gate, socket, _ = await hold(api, limits={"max_concurrent_turns": 1})
    number = await socket.send("session/prompt", message="once")
    await socket.call("daemon/status")
    assert len(world.model.requests) == 1
    gate.opened.set()
    assert (await socket.result(number))["reply"] == "re: once"


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"data": "{"}, 400, "not JSON"),
        ({"json": ["hi"]}, 400, "an object"),
        ({"json": {"message": " "}}, 400, "empty"),
        ({"json": {"message": 5}}, 400, "message must be a string"),
        ({"json": {"mesage": "hi"}}, 400, "It takes session_id, message"),
        ({"json": {"message": "hi", "session_id": f"telegram:{ADMIN}"}}, 400, "not prompted"),
        ({"json": {"message": "hi", "session_id": "api:../x"}}, 400, "a name of"),
        ({"json": {"message": "hi", "session_id": ""}}, 400, "a name of"),
        ({"json": {"message": "x" * (MOST_CHARS + 1)}}, 413, "longer than"),
        ({"data": io.BytesIO(b" " * (LARGEST_REQUEST + 1))}, 413, "size"),
    ],
)
async def test_bad_input_is_named_and_starts_nothing(api, world, body, status, words):
    await api.start()
    response = await api.request("POST", "/v1/chat", **body)
    assert response.status == status
    assert words in (await response.json())["error"]["message"]
    assert not world.rows("SELECT * FROM inbox")


async def test_each_of_many_callers_gets_its_own_reply_in_order(api, world):
    gate, socket, first = await hold(api)
    texts_sent = [f"question {n}" for n in range(MOST_WAITING - 1)]
    later = [await socket.send("session/prompt", session_id="test", message=m) for m in texts_sent]
    refusal = await socket.refusal("session/prompt", session_id="test", message="one too many")
    assert refusal["code"] == -32000
    gate.opened.set()
    replies = [(await socket.result(number))["reply"] for number in (first, *later)]
    assert replies == [f"re: {text}" for text in ("slow", *texts_sent)]
    assert [said(seen) for seen in world.model.requests if said(seen) in texts_sent] == texts_sent


async def test_cancel_and_status_get_ahead_of_the_queue(api):
    _, socket, first = await hold(api)
    second = await socket.send("session/prompt", session_id="api:test", message="next")
    assert "api:test" in (await api.chat("/whoami"))["reply"]
    assert (await socket.call("session/cancel", session_id="api:test"))["cancelled"]
    stopped = await socket.result(first)
    assert (stopped["reply"], stopped["events"][-1]["outcome"]) == ("", "stopped")
    assert (await socket.result(second))["reply"] == "re: next"
    assert not (await socket.call("session/cancel", session_id="api:test"))["cancelled"]
    assert (await socket.refusal("session/cancel", session_id="telegram:1"))["code"] == -32602


async def test_a_cancel_on_the_heels_of_its_prompt_stops_it(api, world):
    world.model.respond = gate = Gate(lambda _: True)
    await api.start()
    socket = await api.connect()
    number = await socket.send("session/prompt", session_id="api:test", message="slow")
    assert (await socket.call("session/cancel", session_id="api:test"))["cancelled"]
    assert (await socket.result(number))["events"][-1]["outcome"] == "stopped"
    gate.opened.set()


async def test_prompts_are_answered_after_their_socket_has_gone(api, world):
    gate, socket, _ = await hold(api)
    await socket.send("session/prompt", session_id="api:test", message="next")
    await socket.socket.close()
    gate.opened.set()
    await until(lambda: "re: next" in [message["text"] for message in world.events("message")])


async def test_a_file_that_does_not_fit_is_reported(api, world):
    await api.start(tools={"workspace_quota_mb": 1})
    await api.chat("hello")
    (folder := world.data / "workspaces/api%3Atest").mkdir(parents=True, exist_ok=True)
    (folder / "large").write_bytes(bytes(1_000_000))
    (message,) = (await api.chat("/export"))["messages"]
    assert (message["file"], message["text"][-18:]) == ("", "workspace is full.")


async def test_a_post_during_a_turn_is_not_taken_for_the_reply(api, world):
    _, socket, number = await hold(api)
    await world.daemon.app.store.accept([], [Outbound("api:test", "Time for tea", markdown=True)])
    await socket.call("session/cancel", session_id="api:test")
    answer = await socket.result(number)
    assert answer["reply"] == ""
    assert answer["messages"][0]["text"] == "Time for tea"


async def test_a_reminder_that_nobody_hears_stays_readable_until_forget(api, world):
    world.model.respond = calling(("schedule", {"action": "add", "prompt": "tea", "delay": "10m"}))
    await api.start()
    await api.chat("remind me")
    world.model.respond = lambda _: "Time for tea"
    world.clock.advance(601)
    await until(lambda: len(world.events("message")) == 3)
    await world.restart()
    socket = await api.connect()

    async def chat():
        page = await socket.call("session/messages", session_id="api:test")
        return [(message["role"], message["text"]) for message in page["events"]]

    assert (await chat())[:3] == [("user", "remind me"), ("bot", "done"), ("bot", "Time for tea")]
    (asked,) = (await api.chat("/forget"))["messages"]
    await api.chat(asked["buttons"][0]["command"])
    assert await chat() == [("bot", texts.FORGOTTEN)]


async def test_a_stop_tells_the_caller_and_the_reply_is_there_after_the_restart(api, world):
    world.model.respond = gate = Gate(lambda _: True)
    await api.start()
    asking = asyncio.create_task(api.chat("slow", status=503))
    await gate.reached()
    await world.restart()
    assert "stopping" in (await asking)["error"]["message"]
    gate.opened.set()
    assert (await api.chat("next"))["reply"] == "re: next"
    assert "re: slow" in [message["text"] for message in world.events("message")]


async def test_prompts_that_wait_at_a_stop_are_answered_after_it_each_in_its_own_turn(api, world):
    gate, socket, _ = await hold(api)
    for text in ("second", "third"):
        await socket.send("session/prompt", session_id="api:test", message=text)
    await until(lambda: len(world.rows("SELECT * FROM inbox WHERE done = 0")) == 3)
    await world.restart()
    gate.opened.set()
    assert (await api.chat("fourth"))["reply"] == "re: fourth"
    replies = [message["text"] for message in world.events("message") if message["role"] == "bot"]
    assert replies == ["re: slow", "re: second", "re: third", "re: fourth"]


async def test_the_configuration_can_give_an_api_chat_an_agent_and_a_job(api, world):
    await api.start(
        agents={"spy": {"system_prompt": "Whisper."}},
        chats={"API: 007": {"agent": "spy"}},
        jobs=[{"name": "brief", "cron": "0 8 * * *", "prompt": "news", "deliver_to": "api:007"}],
    )
    await api.chat("hello", "007")
    assert world.last.system == "Whisper."
    socket = await api.connect()
    await socket.call("session/subscribe", session_id="api:007")
    await socket.call("jobs/run", name="brief")
    assert (await until(lambda: socket.updates("message")))[0]["text"] == "re: news"


async def test_an_api_chats_export_can_be_imported(api, world):
    await api.start()
    await api.chat("my name is Ada")
    (message,) = (await api.chat("/export"))["messages"]
    export = (await api.request("GET", f"/v1/files/api:test/{message['file']}")).content_bytes
    options = "--session", "api:copy", "--config", world.config_file()
    done = await longthread("sessions", "import", "-", *options, stdin=export.decode())
    assert (done.code, done.err) == (0, "")
    await api.chat("again", "api:copy")
    assert "Ada" in everything(world.last)


async def test_a_file_is_a_download_and_no_other_file_is(api, world):
    await api.start()
    await api.chat("hello")
    (message,) = (await api.chat("/export"))["messages"]
    response = await api.request("GET", f"/v1/files/api:test/{message['file']}")
    assert b"re: hello" in response.content_bytes
    assert response.headers["Content-Disposition"].startswith("attachment")
    (world.data / "workspaces/api%3Atest" / FOLDER / "link").symlink_to(
        world.data / "longthread.db"
    )
    for name in ("link", "..%2F..%2F..%2Flongthread.db", "missing", "a%00b", "x" * 300):
        assert (await api.request("GET", f"/v1/files/api:test/{name}")).status == 404


async def test_subscribers_get_the_events_of_their_sessions_once(api, world):
    await api.start(profile={"max_history_messages": 4, "compaction": {"strategy": "off"}})
    both, other = await api.connect(), await api.connect()
    for session_id in ("*", f"telegram:{ADMIN}"):
        await both.call("session/subscribe", session_id=session_id)
    await other.call("session/subscribe", session_id="api:other")
    await world.talk(3)
    await other.call("session/subscribe", session_id="*")
    await other.call("session/unsubscribe", session_id="*")
    await world.say("one more")
    await until(lambda: len(both.updates("turn_finished")) == 4)
    trim = both.updates("history_trimmed")[0]
    assert world.events("history_trimmed")[0].items() < trim.items()
    assert {"dropped_messages", "kept_turns"} < set(trim)
    assert (trim["session_id"], trim["reason"]) == (f"telegram:{ADMIN}", "message_cap")
    await other.call("daemon/status")
    assert not other.updates("turn_finished")


async def test_a_slow_reply_is_previewed_and_the_preview_is_not_stored(api, world):
    go_on = asyncio.Event()
    world.model.respond = lambda _: Paced("Hello", go_on, " there")
    await api.start()
    socket = await api.connect()
    await socket.call("session/subscribe", session_id="api:test")
    number = await socket.send("session/prompt", session_id="api:test", message="hi")
    await until(lambda: world.clock.advance(1) or socket.updates("preview"))
    go_on.set()
    assert (await socket.result(number))["reply"] == "Hello there"
    await until(lambda: not socket.updates("preview")[-1]["text"])
    assert socket.updates("preview")[0]["text"] == "Hello"
    assert not world.events("preview")


async def test_a_socket_that_is_not_read_is_cut_off_and_stalls_nothing(api, world):
    await api.start()
    updates, store = world.daemon.app.gateway._updates, world.daemon.app.store
    async with api.http.ws_connect(f"{api.origin}/rpc", headers=BEARER) as deaf:
        await deaf.send_json({"jsonrpc": "2.0", "method": "session/subscribe", "params": ["*"]})
        await until(lambda: updates.heard("api:test"))
        for _ in range(4 * LARGEST_BACKLOG // 3_000_000):  # a face is twelve bytes in JSON
            await store.accept([], [Outbound("api:test", "😀" * 250_000)])
        assert (await api.chat("hello"))["reply"] == "re: hello"
        await until(lambda: not updates.heard("api:test"))


async def test_metrics_count_without_naming_a_chat(api, world):
    await api.start(profile=SMALL)
    await world.talk(4)
    text = (await api.request("GET", "/metrics")).content_bytes.decode()
    values = {
        (sample.name.removeprefix("longthread_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    turns = world.events("turn_finished")
    assert values["turns_total", "answered"] == 4
    assert values["tokens_total", "input"] == sum(turn["input_tokens"] for turn in turns)
    assert values["cache_turns_total", "miss"] == sum(not t["cache_read_tokens"] for t in turns)
    assert values["events_total", "compact_completed"] == values["channel_up", "telegram"] == 1
    assert values["queue_depth", "inbox"] == values["queue_depth", "outbox"] == 0
    assert values["spent_today", "tokens"] > values["tokens_total", "input"]
    assert "telegram:" not in text


async def test_the_reply_holds_what_was_said_beside_tool_calls(api, world):
    world.model.respond = saying(Answer("It is 42.", [("list_files", {})]), "Anything else?")
    await api.start()
    for session in ("api:test", None):
        assert (await api.chat("hi", session))["reply"] == "It is 42.\n\nAnything else?"
