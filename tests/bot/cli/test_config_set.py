"""`longthread config set`, `unset` and `get`."""

import asyncio
import stat
import tomllib

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from bot.cli import main
from bot.config.document import ConfigFile
from bot.config.paths import value_at
from runtime.store.lock import exclusive
from tests.process import logged, spawned
from tests.world import MEMBER, STRANGER

KEY, TOKEN = "sk-or-0123456789", "123:abcdefghijklmnop"
FILE = f"""\
# Ours.
data_dir = "data"
timezone = "UTC"  # for now
limits.jobs_per_chat = 5

[providers.main]
preset = "openrouter"
model = "old"  # the cheap one
api_key = "{KEY}"
headers = {{ X-Org = "the-org-secret" }}

# The family's bot.
[channels.telegram]
token = "{TOKEN}"
allow_from = [
    1001,  # Ana
    1002,  # Ben
]

[providers.spare]
kind = "local"

[[jobs]]
name = "digest"
every = "90m"
prompt = "News"
deliver_to = "telegram:1001"
"""


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "config.toml").write_text(FILE)
    return path


def config(path, *words, stdin=None):
    arguments = ["config", *words, "--config", str(path)]
    return CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)


@pytest.mark.parametrize(
    ("key", "typed", "place", "value"),
    [
        ("timezone", "Europe/Lisbon", None, "Europe/Lisbon"),
        ("language", '"de"', None, "de"),
        ("providers.main.model", "3.10", None, "3.10"),
        ("providers.main.model", "qwen3:8b", None, "qwen3:8b"),
        ("providers.main.vision", "No", None, False),
        ("providers.main.context_window", "32_000", None, 32000),
        ("providers.main.stall_timeout", "5m", None, "5m"),
        ("providers.main.prices", "{input = 1, output = 2.5}", None, {"input": 1, "output": 2.5}),
        ("providers.main.extra_body.top_k", "20", None, 20),
        ("providers.main.headers.X-Id", "77", None, "77"),
        (
            "providers.new",
            '{"preset": "vllm", "model": "m"}',
            None,
            {"preset": "vllm", "model": "m"},
        ),
        ("limits.daily_tokens", "9", None, 9),
        (
            "agents.default.system_prompt",
            '[Be "brief", é # 1]\nOK',
            None,
            '[Be "brief", é # 1]\nOK',
        ),
        ("admins", "telegram:1, discord:2", None, ["telegram:1", "discord:2"]),
        ("admins", "[telegram:1]", None, ["telegram:1"]),
        ("admins", '["telegram:1"]', None, ["telegram:1"]),
        ("admins", "", None, []),
        ("channels.telegram.allow_chats", "-100500", None, ["-100500"]),
        ("channels.telegram.allow_from", "7,1001,1002,8", None, ["7", "1001", "1002", "8"]),
        ('chats."telegram:1".notices', "false", ("chats", "telegram:1", "notices"), False),
        ("chats.telegram:-1.notices", "off", ("chats", "telegram:-1", "notices"), False),
        ("jobs[1].prompt", "Weather", ("jobs", 0, "prompt"), "Weather"),
        ("jobs.digest.every", "2h", ("jobs", 0, "every"), "2h"),
    ],
)
def test_a_value_is_taken_as_typed_and_every_comment_stays(path, key, typed, place, value):
    result = config(path, "set", key, typed)
    assert (result.exit_code, "No daemon is running" in result.output) == (0, True), result.output
    text = path.read_text()
    assert value_at(tomllib.loads(text), place or tuple(key.split("."))) == value
    assert "\n\n# The family's bot.\n[channels.telegram]" in text
    for comment in ("# Ours.", "# for now", "# the cheap one", "# Ana", "# Ben"):
        assert comment in text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_nothing_else_of_the_file_changes(path, encoding, newline):
    def saved(text):
        return text.replace("\n", newline).encode(encoding)

    path.write_bytes(saved(FILE))
    path.chmod(0o640)
    (link := path.with_name("link.toml")).symlink_to(path)
    assert config(link, "set", "providers.main.model", "new").exit_code == 0
    assert path.read_bytes() == saved(FILE.replace('"old"', '"new"'))
    assert (stat.S_IMODE(path.stat().st_mode), link.is_symlink()) == (0o640, True)
    assert sorted(path.parent.iterdir()) == [path, link]


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (("timezone", "Europe/Lisbn"), 'Did you mean "Europe/Lisbon"?'),
        (("providers.main.modle", "x"), 'Did you mean "model"?'),
        (("limits.daily_tokens", "many"), "must be a whole number"),
        (("language", "de", "agents.default.provider", "nope"), "there is no [providers.nope]"),
        (("providers.main.api_key", f"{KEY} x"), "holds a space"),
        (("providers.main.api_key_file", KEY), "cannot be read"),
        ((KEY, "providers.main.api_key"), "unknown key"),
        ((f"providers.main.api_key={KEY}",), "Give a VALUE after each KEY"),
        (("timezone.x", "1"), "is a value"),
        (("jobs[2].prompt", "x"), "has no such item"),
        (("a..b", "x"), "A key looks like"),
        (("providers", "x"), "must be a table"),
        (("providers.main.extra_body", '{"a": null}'), "TOML has no null"),
        (("providers.main.preset", "groq"), "would be sent to https://api.groq.com"),
    ],
)
def test_a_bad_change_is_named_without_a_secret_and_not_written(path, words, says):
    result = config(path, "set", *words)
    assert (result.exit_code, path.read_text()) == (2, FILE)
    assert says in result.output
    assert KEY not in result.output


def test_a_provider_moves_to_another_vendor_with_a_key_from_standard_input(path):
    words = "providers.main.preset", "groq", "providers.main.api_key", "-"
    result = config(path, "set", *words, stdin="gsk-the-new-key\n")
    assert (result.exit_code, "gsk-" in result.output) == (0, False)
    assert 'api_key = "gsk-the-new-key"' in path.read_text()


def test_a_secrets_file_replaces_the_secret(path):
    path.with_name("key").write_text("from-a-file")
    assert config(path, "set", "providers.main.api_key_file", "key").exit_code == 0
    assert KEY not in path.read_text()
    assert config(path, "get", "providers.main.api_key_file").output == "key\n"


def test_a_removed_table_leaves_the_next_ones_comment(path):
    assert config(path, "unset", "providers.main").exit_code == 0
    assert "= 5\n\n# The family's bot.\n[channels.telegram]" in path.read_text()


def test_the_last_job_leaves_no_empty_list(path):
    assert config(path, "unset", "jobs.digest").exit_code == 0
    assert "jobs" not in tomllib.loads(path.read_text())


def test_a_broken_file_can_be_mended(path):
    path.write_text(f"timezon = 1\n{FILE}")
    assert config(path, "unset", "timezon").exit_code == 0
    assert path.read_text() == FILE
    assert "is not in the file" in config(path, "unset", "timezon").output


def test_only_the_usual_file_is_made(tmp_path, monkeypatch):
    assert "is not a file" in config(tmp_path / "slip.toml", "set", "language", "de").output
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("LONGTHREAD_CONFIG")
    CliRunner().invoke(main, ["config", "set", "language", "de"])
    made = tmp_path / ".config" / "longthread" / "config.toml"
    assert (made.read_text(), stat.S_IMODE(made.stat().st_mode)) == ('language = "de"\n', 0o600)


@pytest.mark.parametrize(
    ("key", "code", "shows"),
    [
        ("providers.main.model", 0, "old\n"),
        ("providers.main.base_url", 0, "https://openrouter.ai/api/v1\n"),
        ("providers.main.api_key", 0, "<hidden>\n"),
        ("providers", 0, 'X-Org = "<hidden>"'),
        ("channels", 0, 'token = "<hidden>"'),
        ("channels.telegram.allow_from", 0, '["1001", "1002"]\n'),
        ("jobs.digest.every", 0, "90m\n"),
        ("jobs", 0, 'name = "digest"'),
        ("providers.main.vision", 0, "true\n"),
        ("limits.messages_per_minute", 0, "30\n"),
        ("providers.main.proxy", 1, "is not set"),
        ("limits.daily_cots", 2, 'Did you mean "daily_cost"?'),
    ],
)
def test_get_shows_the_value_in_force_and_no_secret(path, key, code, shows):
    result = config(path, "get", key)
    assert (result.exit_code, shows in result.output) == (code, True), result.output
    assert not any(secret in result.output for secret in (KEY, TOKEN, "the-org-secret"))


def test_a_variable_that_overrides_the_key_is_named_and_hides_no_bad_value(path, monkeypatch):
    monkeypatch.setenv("LONGTHREAD_TIMEZONE", "Asia/Tokyo")
    assert config(path, "set", "timezone", "Mars").exit_code == 2
    assert "LONGTHREAD_TIMEZONE, in this shell" in config(path, "set", "timezone", "UTC").output
    assert "LONGTHREAD_" not in config(path, "set", "language", "de").output
    shown = config(path, "get", "timezone")
    assert (shown.stdout, "LONGTHREAD_TIMEZONE" in shown.stderr) == ("Asia/Tokyo\n", True)


def test_a_process_that_takes_no_requests_is_left_alone(path):
    with exclusive(path.parent / "data", "daemon"):
        assert "Restart it" in config(path, "set", "language", "de").output


@given(st.lists(st.sampled_from([1001, 1002, "1001", "1002", "7"]), max_size=6), st.text())
def test_any_list_and_any_text_come_back_from_the_file(tmp_path_factory, ids, text):
    (path := tmp_path_factory.mktemp("file") / "config.toml").write_text(FILE)
    file = ConfigFile(path)
    file.put(("channels", "telegram", "allow_from"), ids)
    file.put(("agents", "a b", "system_prompt"), text)
    read = tomllib.loads(file.text())
    assert read["channels"]["telegram"]["allow_from"] == ids
    assert read["agents"] == {"a b": {"system_prompt": text}}


async def test_a_running_daemon_takes_the_change_or_says_why_not(world, monkeypatch):
    async def told(*words, file=None):
        return (await asyncio.to_thread(config, file or path, "set", *words)).output

    path = world.config_file()
    monkeypatch.setenv("LONGTHREAD_LANGUAGE", "en")
    async with spawned("run", "--config", path) as process:
        await logged(process, "connected as")
        monkeypatch.delenv("LONGTHREAD_LANGUAGE")
        assert "has reloaded" in await told("channels.telegram.allow_from", f"{MEMBER},{STRANGER}")
        assert await world.ask("hi", user=STRANGER) == "re: hi"
        assert "LONGTHREAD_LANGUAGE, in the daemon's environment" in await told("language", "de")
        assert await told("providers.main.model", "other") == (
            f"Set providers.main.model in {path}.\nThe running daemon has reloaded.\n"
        )
        assert "other" in await world.ask("/status")
        said = await told("limits.retention_days", "9")
        assert ("Restart the daemon" in said, "has reloaded" in said) == (True, False)
        (copy := path.with_name("copy.toml")).write_text(path.read_text())
        assert "reads another file" in await told("language", "fr", file=copy)
        monkeypatch.setenv("GROQ_API_KEY", "only-in-this-shell")
        said = await told("providers.groq", '{preset = "groq", model = "m"}')
        assert ("keeps its configuration" in said, "GROQ_API_KEY" in said) == (True, True)
        process.kill()
        await process.wait()
    assert "No daemon is running" in await told("language", "es")
