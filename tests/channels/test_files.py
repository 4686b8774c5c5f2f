from contextlib import AsyncExitStack

import pytest

from channels.base import SendRefused
from channels.console import ConsoleChannel
from channels.files import plain_name
from channels.outbox.delivery import Delivery
from channels.settings import TelegramSettings
from channels.telegram.channel import TelegramChannel
from runtime.messages import File, Outbound
from runtime.store.sql.store import SqliteStore
from tests.fakes.clock import FakeClock
from tests.fakes.telegram_api import FakeTelegram


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ("../../a.txt", "a.txt"),
        ("C:\\x\\a.jsonl.gz", "a.jsonl.gz"),
        ('a"\r\nb', "a___b"),
        ("..", "file"),
        ("é" * 300 + ".txt", "é" * 100 + ".txt"),
    ],
)
def test_a_name_is_made_plain(given, used):
    assert plain_name(given) == used


async def test_the_console_saves_a_file_privately_and_overwrites_nothing(tmp_path, capsys):
    folder = tmp_path / "downloads"
    console = ConsoleChannel("main", FakeClock(), None, folder)
    for data in (b"1", b"2"):
        await console.send_file("console:main", File("../a.txt", data), "Here.", key="k")
    assert capsys.readouterr().out == f"Here.\n{folder}/a.txt\nHere.\n{folder}/2-a.txt\n"
    assert [(folder / name).read_bytes() for name in ("a.txt", "2-a.txt")] == [b"1", b"2"]
    assert (folder / "a.txt").stat().st_mode & 0o077 == 0


async def test_the_console_refuses_a_file_that_it_cannot_save(tmp_path):
    (tmp_path / "taken").touch()
    console = ConsoleChannel("main", FakeClock(), None, tmp_path / "taken")
    with pytest.raises(SendRefused, match="cannot save"):
        await console.send_file("console:main", File("a", b"1"), "", key="k")


async def test_a_file_in_the_outbox_is_retried_and_keeps_its_place(tmp_path):
    clock = FakeClock()
    async with FakeTelegram() as tg, AsyncExitStack() as stack:
        channel = TelegramChannel(TelegramSettings(**tg.settings), clock)
        stack.push_async_callback(channel.close)
        store = await SqliteStore.open(tmp_path / "db", clock)
        stack.push_async_callback(store.close)
        file = Outbound("telegram:1001", "", file=File("a.txt", b"1"))
        await store.accept([], [file, Outbound("telegram:1001", "after")])
        tg.fail(429, retry_after=7)
        delivery = Delivery([channel], store, clock)
        await delivery.start()
        await delivery.workers.idle()
        assert [(sent.text, sent.file) for sent in tg.sent] == [
            ("", ("a.txt", b"1")),
            ("after", None),
        ]
        assert max(clock.sleeps) >= 7
        assert await store.unsent() == []
