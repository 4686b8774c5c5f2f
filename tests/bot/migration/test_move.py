"""What holds for every move: the plan, the second run, and what is already there."""

import asyncio
import re
import stat
from functools import partial

import pytest

from bot.config.document import ConfigFile
from bot.config.load import load_settings
from bot.migration import move, storing
from runtime.store.lock import exclusive
from runtime.store.sql.store import SqlStore
from tests.bot.migration.conftest import contents
from tests.bot.migration.folders import KEY, THEN, TOKEN, iso, write
from tests.process import ROOT
from tests.world import GROUP, MEMBER, calling, everything

NOTES = "--notes-to", "telegram:1001"
MEMORY = """\
# Memory

What the agent keeps between chats.

## Health

- Ana is allergic to hazelnuts
- Doctors:
  - Dr Okafor, on Tuesdays

## Projects

(nothing yet)
"""


@pytest.fixture
def old(nanobot):
    nanobot.session("telegram:1001", "My cat is called Biscuit")
    nanobot.session("telegram:1002", "My hint is Quokka")
    nanobot.jobs({}, {"payload": {"originChatId": str(GROUP)}})
    write(nanobot.workspace / "SOUL.md", "Speak like a sailor.")
    write(nanobot.workspace / "skills" / "knots" / "SKILL.md", "Tie a bowline.")
    write(nanobot.workspace / "memory" / "MEMORY.md", MEMORY)
    summary = {
        "timestamp": iso(THEN - 9),
        "content": "A trip to Porto",
        "session_key": "telegram:1001",
    }
    write(nanobot.workspace / "memory" / "history.jsonl", [summary])
    return nanobot


def test_a_dry_run_shows_the_same_plan_and_writes_nothing(old, new, tmp_path):
    before = contents(tmp_path)
    plan = new.run(old, "--dry-run", *NOTES)
    assert contents(tmp_path) == before
    done = new.run(old, *NOTES)
    items = [
        [line for line in text.splitlines() if line[:3].strip().isalpha() and line[0] == " "]
        for text in (plan, done)
    ]
    assert items[0] == items[1]
    assert "  the chat telegram:1002: 2 messages" in items[0]


def test_the_documented_commands(old, new):
    page = (ROOT / "docs" / "moving-in.md").read_text()
    plan, real = re.findall(r"(?m)^longthread migrate nanobot \S+ ([^#\n]*)", page)
    assert "nothing was written" in new.run(old, *plan.split())
    assert "the shared memory in telegram:1001: 2 notes" in new.run(old, *real.split())


def test_a_second_run_adds_nothing(old, new):
    new.run(old, *NOTES)
    before = new.dump()
    assert "Nothing was added." in new.run(old, *NOTES)
    assert "Would be" not in new.run(old, *NOTES, "--dry-run")
    assert new.dump() == before


def test_the_file_keeps_its_comments_and_becomes_private(old, new):
    new.config.chmod(0o644)
    new.run(old)
    assert "# ours" in new.config.read_text()
    assert stat.S_IMODE(new.config.stat().st_mode) == 0o600
    assert load_settings(new.config).providers["custom"].api_key.get_secret_value() == KEY


def test_a_missing_configuration_is_created(old, new, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    new.config = tmp_path / "fresh" / "config.toml"
    new.run(old)
    assert load_settings(new.config).database.exists()


@pytest.mark.parametrize(
    ("owner", "step", "calls"),
    [
        (move, "write_file", 1),
        (ConfigFile, "save", 0),
        (storing, "append_entries", 0),
        *((SqlStore, "set_marks", calls) for calls in range(3)),
        (SqlStore, "commit", 0),
    ],
)
def test_a_run_that_was_cut_off_is_finished_by_the_next(old, new, monkeypatch, owner, step, calls):
    real, left = getattr(owner, step), iter(range(calls))

    def failing(*arguments):
        if next(left, None) is None:
            raise OSError(28, "No space left on device")
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(owner, step, failing)
        assert "No space left" in new.run(old, *NOTES, code=1)
    new.run(old, *NOTES)
    bodies = [body for (body,) in new.rows("SELECT text FROM transcript")]
    for word in ("Biscuit", "Quokka", "Porto", "hazelnuts"):
        assert sum(word in body for body in bodies) == 1
    assert len(new.rows("SELECT * FROM jobs")) == len(new.tables["jobs"]) == 1
    assert "Nothing was added." in new.run(old, *NOTES)


async def test_shared_memory_goes_only_where_the_admin_says(old, new, world):
    assert "--notes-to CHAT" in await new.move_in(old, world)
    await world.say("Is Ana allergic to hazelnuts or to anything else?")
    assert "Okafor" not in world.last.system + everything(world.last)
    await new.move_in(old, world, *NOTES)
    await world.say("Hello")
    notes = [
        line.partition("] ")[2] for line in world.last.system.splitlines() if "from nanobot" in line
    ]
    assert notes == [
        "Health: Ana is allergic to hazelnuts",
        "Health: Doctors: Dr Okafor, on Tuesdays",
    ]
    world.model.respond = calling(("search_history", {"query": "doctors Tuesdays"}))
    await world.say("Look", user=MEMBER)
    assert "Okafor" not in world.last.system + everything(world.last)


async def test_notes_that_do_not_fit_can_be_searched(old, new, world):
    facts = "".join(f"- Shelf {n} holds the jar called jar{n}x\n" for n in range(400))
    write(old.workspace / "memory" / "MEMORY.md", facts)
    assert "its notes are full" in await new.move_in(old, world, *NOTES)
    world.model.respond = calling(("search_history", {"query": "jar399x"}))
    await world.say("Look")
    assert "jar0x" in world.last.system
    assert "Shelf 399" in world.last.messages[-1].text


async def test_what_was_erased_does_not_come_back(old, new, world):
    await new.move_in(old, world, *NOTES)
    await world.say("/forget")
    await world.say("/forget confirm")
    await world.stop()
    old.session("telegram:1001", "My cat is called Biscuit", "And my dog Rufus")
    await asyncio.to_thread(new.run, old, *NOTES)
    stored = str(new.dump()[0])
    assert "Rufus" in stored
    assert not any(word in stored for word in ("Biscuit", "hazelnuts", "Porto"))


@pytest.mark.sqlite_only
async def test_a_chat_in_use_keeps_its_view_and_gains_a_past(old, new, world):
    await world.start()
    await world.say("I am new here")
    assert "to be searched and recalled" in await new.move_in(old, world)
    world.model.respond = calling(("search_history", {"query": "cat"}))
    await world.say("Look")
    assert "I am new here" in world.last.messages[0].text
    assert "Biscuit" in world.last.messages[-1].text


def test_what_differs_is_kept_until_overwrite_is_given(old, new):
    with new.config.open("a") as file:
        file.write('timezone = "Asia/Tokyo"\n[providers.mine]\npreset = "ollama"\nmodel = "q"\n')
        file.write('[channels.telegram]\ntoken = "5:another-bot"\n')
    soul = write(new.folder / "nanobot-persona" / "SOUL.md", "Mine.")
    kept = new.run(old).partition("(--overwrite replaces it):")[2].partition("\n\n")[0]
    settings = load_settings(new.config)
    assert (settings.timezone.key, soul.read_text()) == ("Asia/Tokyo", "Mine.")
    assert settings.agents["default"].provider == "mine"
    assert not settings.channels.telegram.allow_from
    assert all(name in kept for name in ("timezone", "provider", "channels.telegram", "SOUL.md"))
    new.run(old, "--overwrite")
    settings = load_settings(new.config)
    assert (settings.timezone.key, soul.read_text()) == ("Europe/Lisbon", "Speak like a sailor.")
    assert settings.agents["default"].provider == "custom"
    assert settings.channels.telegram.token.get_secret_value() == TOKEN


@pytest.mark.parametrize("token", [f'token = "{TOKEN}"', 'token_file = "token"'])
def test_the_same_bot_gains_its_allow_list(old, new, token):
    write(new.folder / "token", TOKEN)
    with new.config.open("a") as file:
        file.write(f"[channels.telegram]\n{token}\nallow_from = []\npreviews = false\n")
    new.run(old)
    channel = load_settings(new.config).channels.telegram
    assert (channel.allow_from, channel.previews) == ({"1001", "1002"}, False)
    assert "Nothing was added." in new.run(old)


def test_a_server_does_not_come_without_its_limits(old, new):
    old.configure(tools={"mcpServers": {"db": {"command": "db", "enabledTools": ["read"]}}})
    with new.config.open("a") as file:
        file.write('[agents.default.tools]\ndeny = ["chart"]\n')
    assert "mcp.servers.db: it goes with agents.default.tools" in new.run(old)
    assert "mcp" not in new.tables


def test_nothing_is_written_beside_a_daemon_or_into_the_source(old, new, tmp_path):
    refused, before = partial(new.run, old, code=1), contents(new.folder)
    with exclusive(tmp_path / "data", "daemon"):
        assert "Stop it first" in refused()
    assert contents(new.folder) == before
    new.config.write_text(f'data_dir = "{old.folder}/data"')
    assert "never changed" in refused()
    new.config = old.folder / "longthread" / "config.toml"
    assert "never changed" in refused()
    new.config = new.folder
    assert "is not a file" in refused()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"providers": {"custom": {"apiKey": ' + KEY + "}}}", "line 2, is not JSON"),
        ("[]", "should hold a JSON object"),
        ('{"channels": []}', "channels should be an object"),
        ('{"channels": {"telegram": {"enabled": "perhaps"}}}', "enabled should be true or false"),
    ],
)
def test_a_bad_configuration_names_its_fault(old, new, text, cause):
    old.config.write_text(text)
    assert cause in new.run(old, code=1)
    assert not new.database.exists()


def test_a_wrong_folder_or_chat_is_named(old, new):
    assert "has no chat 'slack:1'" in new.run(old, "--chat", "slack:1=console:a", code=1)
    assert "such as telegram:1001" in new.run(old, "--notes-to", "ana", code=2)
    old.name = "openclaw"
    assert "Is it nanobot's?" in new.run(old, code=1)
