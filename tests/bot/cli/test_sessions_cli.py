"""`longthread sessions`, as real processes."""

import gzip
import json
import os

import pytest

from bot.cli.session_text import status
from runtime.context.view import ViewRecord
from runtime.messages import Entry, Kind
from tests.process import ended, longthread, spawned
from tests.world import ADMIN, MEMBER, everything

CHAT = f"telegram:{ADMIN}"


async def sessions(world, *arguments, stdin=""):
    return await longthread("sessions", *arguments, "--config", world.config_file(), stdin=stdin)


def log(turns):
    roles = ("user", "assistant")
    return json.dumps([{"role": r, "content": f"{r} {n}"} for n in range(turns) for r in roles])


async def test_a_chat_is_listed_and_shown_beside_the_daemon(world):
    await world.start(profile={"max_history_messages": 4, "compaction": {"strategy": "off"}})
    await world.talk(4, "turn {} \x1b[2J")
    [listed] = json.loads((await sessions(world, "list", "--json")).out)
    assert (listed["session_id"], listed["entries"]) == (CHAT, 8)
    shown = (await sessions(world, "show", CHAT, "--last", 7)).out
    assert all(part in shown for part in ("breadcrumb:", "[trimmed] assistant", "[in view] user"))
    assert not any(part in shown for part in ("#1 ", "\x1b"))
    entries = json.loads((await sessions(world, "show", CHAT, "--json")).out)["entries"]
    assert (entries[0]["status"], entries[-1]["status"]) == ("trimmed", "in view")
    assert "dropped_turns=1" in (await sessions(world, "events", CHAT)).out
    [event] = json.loads((await sessions(world, "events", CHAT, "--json", "--last", 1)).out)
    assert event["type"] == "turn_finished"
    unknown = await sessions(world, "show", ADMIN)
    assert unknown.code == 1
    assert f'Did you mean "{CHAT}"?' in unknown.err


async def test_an_imported_chat_makes_the_same_request_as_its_original(any_world):
    world, file = any_world, any_world.folder / "chat.jsonl.gz"
    await world.start()
    await world.talk(8, "olá {} " + "word " * 30)
    await world.say("/compact")
    assert (await sessions(world, "export", CHAT, "--output", file)).code == 0
    assert b'"kind": "summary"' in gzip.decompress(file.read_bytes())
    assert file.stat().st_mode & 0o077 == 0
    refused = await sessions(world, "import", file)
    assert (refused.code, "already has a transcript" in refused.err) == (1, True)
    assert (await sessions(world, "import", file, "--session", f"telegram:{MEMBER}")).code == 0
    for user in (ADMIN, MEMBER):
        await world.say("next", user=user, name="Ada", date=1_804_075_200)
    original, copy = world.model.requests[-2:]
    assert json.dumps(copy.body) == json.dumps(original.body)


async def test_a_long_log_starts_with_a_small_view(any_world):
    world = any_world
    report = await sessions(world, "import", "-", "--session", CHAT, stdin=log(2000))
    assert report.out.startswith(f"Imported 4000 entries into {CHAT}.\nThe oldest 3964 ")
    await world.start()
    assert await world.say("hi") == ["re: hi"]
    assert len(world.last.messages) < 50
    assert "assistant 1999" in everything(world.last)


@pytest.mark.parametrize(
    ("arguments", "stdin", "code", "said"),
    [
        (["list", "--json"], "", 0, "[]"),
        (["export", CHAT], "", 1, "no session"),
        (["import", "-"], log(1), 1, "--session"),
        (["import", "-", "--session", "main"], log(1), 1, "not a session id"),
        (["import", "-", "--session", CHAT], '{"role": "user"}\n{]', 1, "line 2"),
        (["import", "missing.jsonl"], "", 1, "No such file"),
    ],
)
async def test_reading_and_failing_create_nothing(world, arguments, stdin, code, said):
    result = await sessions(world, *arguments, stdin=stdin)
    assert result.code == code
    assert said in result.out + result.err
    assert "Traceback" not in result.err
    assert not world.data.exists()


async def test_a_reader_that_has_gone_causes_no_complaint(world):
    await sessions(world, "import", "-", "--session", CHAT, stdin=log(500))
    reader, writer = os.pipe()
    os.close(reader)
    arguments = "sessions", "export", CHAT, "--config", world.config_file()
    async with spawned(*arguments, stdout=writer) as process:
        os.close(writer)
        assert await ended(process) == (1, "", "")


async def test_an_export_never_replaces_the_database(world):
    await sessions(world, "import", "-", "--session", CHAT, stdin=log(1))
    result = await sessions(world, "export", CHAT, "--output", world.data / "longthread.db")
    assert (result.code, world.kinds()) == (1, ["user", "assistant"])


@pytest.mark.sqlite_only
async def test_damage_stops_an_import_and_the_readers_that_meet_it(world):
    await sessions(world, "import", "-", "--session", CHAT, stdin=log(1))
    [(page,)] = world.rows("SELECT rootpage FROM sqlite_master WHERE name = 'usage'")
    with (world.data / "longthread.db").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))
    assert CHAT in (await sessions(world, "list")).out
    usage = await longthread("usage", "--config", world.config_file())
    assert (usage.code, usage.out, "longthread doctor" in usage.err) == (1, "", True)
    refused = await sessions(world, "import", "-", "--session", "console:x", stdin=log(1))
    assert (refused.code, "damaged" in refused.err) == (1, True)


def test_each_entry_is_marked_with_where_it_stands():
    record = ViewRecord(
        reset_at=1,
        summarised_through=2,
        trimmed_through=3,
        rewound=((4, 4),),
        left_out=frozenset({5}),
        shown={6: ""},
    )
    marks = [status(Entry(Kind.USER, "a", id=n), record) for n in range(1, 8)]
    assert ", ".join(marks) == (
        "before /new, summarised, trimmed, rewound, left out, shortened, in view"
    )
