"""What the store promises, on either engine."""

import asyncio
from dataclasses import replace
from datetime import date

import pytest

from runtime.context.view import ViewRecord
from runtime.messages import Entry, File, Inbound, Kind, Outbound, Reasoning, ToolCall
from runtime.providers.base import Usage
from runtime.store.base import Change
from runtime.store.ledger import Charge, Payer, Purpose
from runtime.store.state import NoticeState, SessionState, Tally
from tests.engines import open_store

HELLO = Inbound("k1", "s", "telegram:1", "Ana", "hello", 1.0, in_group=True)
ODD_TEXTS = ["a\0b", "\ufdd00 \ufdd01 \ufdd0", "? $1 %s 'x' \"y\" {z}, \\u0000 \\", "NULL", "😀"]


@pytest.fixture
async def store(tmp_path, store_url):
    store = await open_store(tmp_path / "test.db", store_url)
    yield store
    await store.close()


async def test_a_message_is_accepted_once_even_after_it_is_done(store):
    assert await store.accept([HELLO, HELLO]) == [HELLO]
    assert await store.unfinished() == [HELLO]
    await store.commit(Change("s", done=HELLO))
    assert await store.accept([HELLO]) == await store.unfinished() == []


async def test_a_session_comes_back_as_it_was_stored(store):
    calls, reasoning = (ToolCall("c", "t", '{"\ud83d'),), Reasoning("main", "[]", True)
    entries = (
        Entry(Kind.USER, "a\0b", 1, 2.5, "telegram:1", "trace", "Ana", "[stamp] "),
        Entry(Kind.ASSISTANT, "", 2, tool_calls=calls, reasoning=reasoning),
        Entry(Kind.TOOL_RESULT, "long", 3, call_id="c", tool_name="t", is_error=True, shown="cut"),
    )
    record = ViewRecord(epoch=2, shown={3: "cut"}, left_out=frozenset({9}))
    state = SessionState(scale=1.5, notices=NoticeState(trims=Tally(5.0, 2, "message_cap")))
    await store.commit(Change("s", entries, record, state))
    loaded = await store.load("s")
    assert (loaded.view.entries, loaded.view.record, loaded.state) == (entries, record, state)
    assert (await store.load("other")).view.entries == ()


async def test_a_failing_commit_changes_nothing_and_spares_the_rest_of_its_batch(store):
    first = Entry(Kind.USER, "x", 1)
    bad = Change("s", [first, first], outbound=[Outbound("s", "lost")])
    good = Change("t", [first], outbound=[Outbound("t", "kept")])
    failed, _ = await asyncio.gather(store.commit(bad), store.commit(good), return_exceptions=True)
    assert "unique" in str(failed).lower()
    assert (await store.load("s")).last_id == 0
    assert [queued.message.text for queued in await store.unsent()] == ["kept"]


async def test_a_cancelled_commit_still_happens_and_is_announced(store):
    announced = []
    store.watch_outbox(announced.append)
    commit = asyncio.create_task(store.commit(Change("s", outbound=[Outbound("s", "reply")])))
    await asyncio.sleep(0)
    commit.cancel()
    assert [queued.message.text for queued in await store.unsent()] == ["reply"]
    assert announced == await store.unsent()


@pytest.mark.parametrize("text", ODD_TEXTS, ids=range(len(ODD_TEXTS)))
async def test_any_text_comes_back_as_it_was(store, text):
    message = replace(HELLO, key=text.replace("\0", ""), speaker=text, text=text, quoted=text)
    await store.accept([message, HELLO], [Outbound("s", text, file=File(text, b"\0\xff"))])
    await store.set_marks({"mark": text})
    assert await store.unfinished(keys=[message.key]) == [message]
    assert [(q.message.text, q.message.file) for q in await store.unsent()] == [
        (text, File(text, b"\0\xff"))
    ]
    assert await store.marks("ma") == {"mark": text}


@pytest.mark.parametrize("odd", [*ODD_TEXTS, "\ud83d", "\udc00", "\\ud83d\udc00"], ids=ascii)
async def test_odd_text_in_an_entrys_details_does_not_hide_it_from_a_search(store, odd):
    said = Entry(Kind.USER, "hello", 1, 1.0, "telegram:1", speaker="Zoë 😀", preamble=odd)
    await store.commit(Change("s", [said]))
    assert [entry.speaker for entry in await store.index.entries("s", [1])] == ["Zoë 😀"]


async def test_ids_and_times_keep_all_their_digits(store):
    said = Entry(Kind.USER, "x", 1, 1_804_075_200.123456)
    await store.commit(Change("s", [said]))
    assert await store.entries("s", 0, 2**40) == [said]
    payer, day = Payer("s", Purpose.TURN), date(2027, 3, 3)
    for _ in range(2):
        store.ledger.add(Charge(day, payer, "main", Usage(2**31, 1), 0.1))
    [total] = (await store.ledger.report(day, day))["total"]
    assert (total.input_tokens, type(total.input_tokens), total.cost) == (2**32, int, 0.2)


async def test_a_sent_messages_id_is_not_used_again(store):
    await store.accept([], [Outbound("s", "one")])
    [first] = await store.unsent()
    await store.mark_sent(first.id)
    await store.accept([], [Outbound("s", "two")])
    assert [queued.id > first.id for queued in await store.unsent()] == [True]


async def test_two_processes_that_read_and_then_write_take_turns(store, tmp_path, store_url):
    other = await open_store(tmp_path / "test.db", store_url)

    def count(db):
        (checks,) = db.execute("SELECT checks FROM health").fetchone()
        db.execute("UPDATE health SET checks = ?", (checks + 1,))

    async def count_on(each):
        for _ in range(30):
            await each._database.submit(count)

    await asyncio.gather(count_on(store), count_on(other))
    await other.close()
    assert await store._database.rows("SELECT checks FROM health") == [(60,)]
