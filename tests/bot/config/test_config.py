import re
from pathlib import Path

import pytest

from bot.config.files import ConfigError
from bot.config.keys import all_keys
from bot.config.load import load_settings
from bot.config.settings import Settings

EXAMPLE = Path(__file__).parents[3] / "config.example.toml"
SECRET = "123456:very-secret-token"
TELEGRAM = f'[channels.telegram]\ntoken = "{SECRET}"\n'
JOB = TELEGRAM + '[[jobs]]\nname = "j"\nprompt = "p"\ndeliver_to = "telegram:1"\n'


@pytest.fixture
def load(tmp_path):
    def load(text="", encoding="utf-8"):
        (tmp_path / "config.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "config.toml")

    return load


def test_the_example_loads_as_it_is():
    assert load_settings(EXAMPLE).providers["main"].kind == "local"


def test_the_example_loads_with_its_settings_switched_on(load):
    settings = load(re.sub(r"(?m)^#(?=[\[a-z])", "", EXAMPLE.read_text()))
    assert list(settings.channels.configured()) == ["telegram", "discord"]
    assert settings.jobs


def test_the_example_names_every_key():
    words = set(re.findall(r"\w+", EXAMPLE.read_text()))
    assert [key for key in all_keys(Settings) if key.rpartition(".")[2] not in words] == []


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (
            TELEGRAM + "alow_from = [1]",
            'channels.telegram.alow_from: unknown key. Did you mean "allow_from"?',
        ),
        ("alow_from = [1]", "alow_from: unknown key. Did you mean channels.telegram.allow_from"),
        (
            "[limits]\nallow_from = [1]",
            "channels.telegram.allow_from or channels.discord.allow_from",
        ),
        ("[runtime_profiles.a.compaction]\nrecent_kep = 1", 'Did you mean "recent_keep"?'),
        ("[providers.a]\ntimeout = 1", 'Did you mean "stall_timeout"?'),
        ("[channel.telegram]", 'Did you mean "channels"?'),
        (JOB + 'evry = "1h"', 'jobs[1].evry: unknown key. Did you mean "every"?'),
        ('_env_file = "x"', "_env_file: unknown key"),
        (
            f'[limits]\nmax_concurrent_turns = "{SECRET}"',
            "max_concurrent_turns: must be a whole number",
        ),
        ("[limits]\nmax_concurrent_turns = true", "not true or false"),
        ("[limits]\nmax_concurrent_turns = -1", "greater than or equal to 0"),
        ("limits = 3", "limits: must be a table"),
        ("[jobs]", "[[jobs]]"),
        ('[providers.a]\nkind = "antropic"', 'Did you mean "anthropic"?'),
        ('[providers.a]\nkind = "openai"\nmodel = "m"', "providers.a: api_key is missing"),
        (
            '[agents.default]\nprovider = "mian"',
            'agents.default.provider: there is no [providers.mian]. Did you mean "main"?',
        ),
        ('[agents.default]\nruntime_profile = "big"', "there is no [runtime_profiles.big]"),
        (TELEGRAM + 'agent = "x"', "channels.telegram.agent: there is no [agents.x]"),
        ('[chats."telegram:1"]\nagent = "x"', 'chats."telegram:1".agent: there is no'),
        ("[chats.-100]", "numeric id"),
        ("admins = [1001]", 'such as "telegram:1001"'),
        (TELEGRAM + 'allow_from = ["@ana"]', "a name cannot stand in"),
        ('timezone = "Europe/Lisbn"', 'Did you mean "Europe/Lisbon"?'),
        ("[channels.discord]", "DISCORD_BOT_TOKEN"),
        (f'[channels.discord]\ntoken_file = "{SECRET}"', "token_file: the file cannot be read"),
        (TELEGRAM + 'token_file = "t"', "keep one"),
        (JOB, "exactly one of cron, every and at"),
        (JOB + "every = 30", 'such as "90s"'),
        (JOB + 'cron = "0 0 8 * * *"', "five fields"),
        (JOB + 'cron = "0 0 30 2 *"', "not a schedule that can fire"),
        (JOB.replace('"telegram:1"', '"discord:1"') + 'every = "1h"', "no [channels.discord]"),
        (f"[channels.telegram]\ntoken = “{SECRET}”", "curly quotes"),
        (f"[channels.telegram]\ntoken = {SECRET}", "line 2"),
        ('data_dir = "C:\\Users\\me"', "single quotes"),
        (r'data_dir = "C:\temp\new"', "data_dir: holds a control character, since a backslash"),
        (r"data_dir = 'C:\temp\new'", "data_dir: is a Windows path"),
        ('data_dir = "C:/temp"', "data_dir: is a Windows path"),
        ("[channels.telegram]\n" + r'token_file = "D:\bot\token"', "token_file: holds a control"),
        ('[providers.a]\nkind = "local"\n' + r"model = 'm\a.gguf'", "a.model: is a Windows path"),
        ("```toml\n```", "Markdown code fence"),
        (JOB.replace('"j"', '"a b"') + 'every = "1h"', "jobs[1].name: must be a name of"),
        ('data_dir = ""', "data_dir: is empty"),
        ('admins = ["@ana"]', "admins[1]: needs a numeric id"),
        ('admins = ["telegram:@ana"]', "an @name cannot stand in"),
        ("admins = [@ana]", "line 1, is not valid TOML: Invalid value. An @name"),
        ('[chats."telegram:@club"]', 'chats."telegram:@club": needs a numeric id'),
        (JOB.replace("telegram:1", "@ana") + 'every = "1h"', "deliver_to: needs a numeric id"),
        ("[chats.telegram:1]", "A name with a colon needs quotes"),
        (
            'timezone = "UTC”\n\n',
            "line 1, is not valid TOML: Illegal character '\\n'. The line has",
        ),
        ("timezone = 'UTC’\n\nadmins = []", "line 1, is not valid TOML"),
        ("timezone = UTC # Ana’s", "Text needs quotes"),
        (f'[channels.telegram]\ntoken = "“{SECRET}”"', "curly quotes"),
        (f'[channels.telegram]\n"{SECRET}" = 1', "unknown key"),
        (f'["{SECRET}"]\n["{SECRET}"]', "already set"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("\n" + "a." * 400_000 + "a = 1", "line 2, is nested too deeply: the limit is 16"),
        (f'admins = "{"[" * 50_000}"', "nested too deeply"),
        ("#" * 1_000_001, "larger than 1000000 bytes"),
        ("".join(f"key{n} = 1\n" for n in range(50_000)), "There are more"),
        (f'[agents.default]\npersona_dir = "{"a" * 300}"', "too long"),
    ],
    ids=lambda text: text[-40:],
)
def test_a_fault_is_named_and_no_secret_shown(load, text, says):
    with pytest.raises(ConfigError) as raised:
        load(text)
    assert says in str(raised.value)
    assert "very-secret" not in str(raised.value)


def test_a_missing_file_is_an_error(tmp_path):
    with pytest.raises(ConfigError, match=r"nothing\.toml cannot be read: No such file"):
        load_settings(tmp_path / "nothing.toml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_the_file_as_windows_saves_it(load, encoding):
    text = '[channels.telegram]\r\ntoken = " 1:a "\r\nallow_from = [1, "2"]\r\n'
    telegram = load(text, encoding).channels.telegram
    assert (telegram.token.get_secret_value(), telegram.allow_from) == ("1:a", {"1", "2"})


def test_paths_count_from_the_files_folder(load, tmp_path):
    (tmp_path / "token").write_text(f"{SECRET}\n")
    settings = load('data_dir = "data"\n[channels.telegram]\ntoken_file = "token"')
    assert settings.data_dir == tmp_path / "data"
    assert list(settings.secrets()) == [SECRET]


def test_variables_override_the_file_key_by_key(load, monkeypatch):
    monkeypatch.setenv("LONGTHREAD_CHANNELS__TELEGRAM__ALLOW_FROM", "1, 2")
    monkeypatch.setenv("LONGTHREAD_ADMINS", "telegram:1,discord:2")
    monkeypatch.setenv("LONGTHREAD_RUNTIME_PROFILES__BIG__MAX_HISTORY_MESSAGES", "80")
    monkeypatch.setenv("LONGTHREAD_TIMEZONE", "")
    monkeypatch.setenv("LONGTHREAD_SERVICE_HOST", "set by a container platform")
    settings = load(f'timezone = "Asia/Tokyo"\n{TELEGRAM}[runtime_profiles.Big]\ntrim_headroom = 0')
    assert settings.channels.telegram.allow_from == {"1", "2"}
    assert settings.admins == {"telegram:1", "discord:2"}
    big = settings.runtime_profiles["Big"]
    assert (big.raw_cap, big.trim_headroom, settings.timezone.key) == (80, 0, "Asia/Tokyo")


@pytest.mark.parametrize(
    "name", ["LONGTHREAD_DATADIR", "LONGTHREAD_GATEWAY__PROT", "LONGTHREAD_X__Y"]
)
def test_a_mistyped_variable_is_refused(load, monkeypatch, name):
    monkeypatch.setenv(name, "1")
    with pytest.raises(ConfigError, match="unknown"):
        load()


def test_the_usual_variables_are_enough(monkeypatch):
    monkeypatch.setenv("DISCORD_BOT_TOKEN", "a.b.c")
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", " ")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-key")
    settings = load_settings(None)
    assert list(settings.channels.configured()) == ["discord"]
    assert settings.channels.discord.allow_from == set()
    assert settings.providers["main"].kind == "anthropic"


def test_a_vendors_key_goes_to_no_other_address(load, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-key")
    other = '[providers.a]\nkind = "openai"\nmodel = "m"\nbase_url = "http://127.0.0.1:1/v1"'
    assert list(load(other).secrets()) == []


def test_ids_are_read_as_the_platform_spells_them(load):
    settings = load('admins = [" Telegram: 01001 "]\n[chats."Telegram:-100"]\nnotices = false')
    assert (settings.admins, list(settings.chats)) == ({"telegram:1001"}, ["telegram:-100"])


def test_brackets_dots_and_backslashes_in_text_are_only_text(load):
    text = "[{." * 50 + "C:\\temp"
    settings = load(f"# {text}\n[agents.default]\nsystem_prompt = '''\n{text}'''")
    assert settings.agents["default"].system_prompt == text


def test_variables_as_an_env_file_gives_them(load, monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", f'"{SECRET}"\r')
    monkeypatch.setenv("ANTHROPIC_API_KEY", "'sk-key'")
    monkeypatch.setenv("LONGTHREAD_CHANNELS__TELEGRAM__ALLOW_FROM", '"1,2,"\r')
    settings = load()
    assert set(settings.secrets()) == {SECRET, "sk-key"}
    assert settings.channels.telegram.allow_from == {"1", "2"}


@pytest.mark.parametrize(
    ("variables", "says"),
    [
        ({"DATA_DIR": "C:\\temp"}, "data_dir: is a Windows path"),
        ({"GATEWAY": "1", "GATEWAY__PORT": "2"}, "gateway: must be a table"),
        ({"AGENTS" + "__A" * 2000: "1"}, "nested too deeply"),
    ],
)
def test_a_bad_variable_is_named(load, monkeypatch, variables, says):
    for name, value in variables.items():
        monkeypatch.setenv(f"LONGTHREAD_{name}", value)
    with pytest.raises(ConfigError, match=says):
        load()
