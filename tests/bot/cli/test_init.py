"""`longthread init`: by options, and on a terminal."""

import asyncio
import os
import pty
import stat
import sys
import termios
import tomllib
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

import click
import discord
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from bot.cli import main
from bot.cli.model_choice import choose_model
from bot.cli.wizard import SetupWizard
from bot.config.files import ConfigError
from bot.config.load import load_settings
from bot.config.starter import render
from tests.fakes.waiting import until
from tests.process import ROOT


def addresses(world):
    return [
        *("--telegram-url", world.telegram.url),
        *("--discord-url", world.discord.settings["api_base_url"]),
        *("--discord-gateway-url", world.discord.settings["gateway_url"]),
        *("--base-url", world.model.base_url),
        *("--data-dir", str(world.data), "--port", str(world.port)),
    ]


def answers(world):
    return [
        *addresses(world),
        *("--telegram-token", world.telegram.token, "--discord-token", world.discord.token),
        *("--provider", world.model.kind, "--model", world.model.model),
        *("--api-key", world.model.api_key),
    ]


async def init(path, *options):
    """In a thread, where it can have an event loop of its own."""
    return await asyncio.to_thread(
        CliRunner().invoke, main, ["init", "--config", str(path), *options], catch_exceptions=False
    )


async def test_options_alone_give_a_private_file_with_every_token_tried(any_world):
    world, path = any_world, any_world.folder / "new" / "config.toml"
    extra = "--timezone", "Europe/Lisbon", "--admin", "telegram:1001"
    result = await init(path, *answers(world), *extra)
    assert result.exit_code == 0, result.output
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(path.parent.iterdir()) == [path]
    settings = load_settings(path)
    secrets = {world.telegram.token, world.discord.token, world.model.api_key}
    assert set(settings.secrets()) == secrets
    assert (settings.timezone.key, settings.admins) == ("Europe/Lisbon", {"telegram:1001"})
    assert not any(secret in result.output for secret in secrets)
    assert "https://t.me/longthread_bot" in result.output
    assert f"http://127.0.0.1:{world.port}, with the token in {world.data}/" in result.output
    assert "To be an admin" not in result.output
    assert (len(world.model.requests), world.model.refused) == (2, [])
    assert (world.telegram.polls, world.discord.identifies) == ([], 0)


async def test_the_invite_asks_for_both_scopes_and_a_missing_intent_is_a_next_step(world):
    world.discord.message_content = False
    result = await init(world.folder / "config.toml", *answers(world))
    link = next(word for word in result.output.split() if "oauth2/authorize" in word)
    needed = discord.Permissions(
        view_channel=True,
        send_messages=True,
        send_messages_in_threads=True,
        attach_files=True,
        read_message_history=True,
    )
    assert parse_qs(urlsplit(link).query) == {
        "client_id": [str(world.discord.bot_id)],
        "scope": ["bot applications.commands"],
        "permissions": [str(needed.value)],
    }
    assert "1. Message Content Intent is off" in result.output


@pytest.mark.parametrize(
    ("option", "value", "code", "says"),
    [
        ("--telegram-token", "1:not-the-token", 1, "Telegram rejected the token. Copy it again"),
        ("--discord-token", "not-the-token", 1, "Discord rejected the token. Use Reset Token"),
        ("--api-key", "not-the-token", 1, "Check the key"),
        ("--telegram-token", "not-the-token é", 2, "Telegram's token holds a space"),
        ("--timezone", "Europe/Lisbn", 2, 'Did you mean "Europe/Lisbon"?'),
        ("--admin", "@ana", 2, "admins needs a numeric id"),
        ("--base-url", "localhost:1", 2, "base_url must be an address"),
        ("--proxy", "not-the-token", 2, "proxy must be an address with a port"),
        ("--model", " ", 2, "model is missing"),
        ("--data-dir", "C:\\data", 2, "data_dir: is a Windows path"),
    ],
)
async def test_a_bad_answer_is_named_and_nothing_is_written(world, option, value, code, says):
    result = await init(world.folder / "config.toml", *answers(world), option, value)
    assert (result.exit_code, list(world.folder.iterdir())) == (code, [])
    assert says in result.output
    assert "not-the-token" not in result.output


async def test_only_force_replaces_a_file_and_then_through_its_link(tmp_path):
    real, link = tmp_path / "real.toml", tmp_path / "link.toml"
    real.write_text("# mine")
    link.symlink_to(real)
    options = "--provider", "local", "--no-check"
    assert (await init(link, *options)).exit_code == 1
    assert (await init(link, *options, "--force", "--timezone", "Mars")).exit_code == 2
    assert real.read_text() == "# mine"
    assert (await init(link, *options, "--force")).exit_code == 0
    assert link.is_symlink()
    assert (stat.S_IMODE(real.stat().st_mode), "local" in real.read_text()) == (0o600, True)
    assert "is not a file" in (await init(tmp_path, *options, "--force")).output


async def test_a_vendors_key_is_taken_for_that_vendor_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
    await init(tmp_path / "a", "--no-input", "--no-check")
    assert 'api_key = "sk-for-openai"' in (tmp_path / "a").read_text()
    other = "--provider", "openai", "--base-url", "http://127.0.0.1:1/v1", "--model", "m"
    await init(tmp_path / "b", *other, "--no-check")
    assert "sk-for-openai" not in (tmp_path / "b").read_text()
    assert "need --provider" in (await init(tmp_path / "c", "--api-key", "k", "--no-check")).output


def interview(monkeypatch, typed, **given):
    """The tables that come of these lines, typed on a terminal."""
    lines = iter(typed)
    for prompt in ("visible_prompt_func", "hidden_prompt_func"):
        monkeypatch.setattr(click.termui, prompt, lambda _: next(lines))
    options = dict.fromkeys(option.name for option in main.commands["init"].params)
    return SetupWizard(options | {"admin": ()} | given, asks=True, checks=False).tables()


@pytest.mark.parametrize("option", ["proxy", "telegram_url", "discord_url", "discord_gateway_url"])
def test_an_option_that_no_question_could_mend_is_refused_before_the_first(monkeypatch, option):
    with pytest.raises(ConfigError, match="must be an address"):
        interview(monkeypatch, [], **{option: "nowhere"})


def test_a_second_try_can_mend_the_address_and_sends_no_other_vendors_key_to_it(monkeypatch):
    typed = ["", "", "anthropic", "http://127.0.0.1:1", "k", "m", ""]
    tables = interview(monkeypatch, typed, provider="anthropic", base_url="localhost:1")
    assert tables["providers.main"]["base_url"] == "http://127.0.0.1:1"
    typed = ["", "", "", "", "anthropic", "sk-for-anthropic", "", "", ""]  # at first, with no model
    tables = interview(monkeypatch, typed, provider="openai", base_url="http://127.0.0.1:1/v1")
    assert tables["providers.main"].keys() == {"kind", "model", "api_key"}


def test_a_preset_is_offered_when_its_key_is_at_hand_and_takes_no_other(monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "for-groq")
    tables = interview(monkeypatch, ["", "", "", "m", ""])
    assert tables["providers.main"] == {"preset": "groq", "api_key": "for-groq", "model": "m"}
    tables = interview(monkeypatch, ["", "", "LM Studio", "", "", "m", ""])
    assert tables["providers.main"] == {"preset": "lmstudio", "model": "m"}


@pytest.mark.parametrize(("answer", "cap"), [("y", 200), ("", None)])
def test_a_large_window_brings_the_offer_of_more_history(monkeypatch, answer, cap):
    tables = interview(monkeypatch, ["", "", "anthropic", "k", "", answer, ""])
    assert tables["runtime_profiles.default"].get("max_history_messages") == cap


async def test_a_servers_only_model_is_taken_and_the_cap_stays_unless_asked(world):
    world.model.window, path = 131_072, world.folder / "config.toml"
    options = "--preset", "vLLM", "--base-url", world.model.base_url
    options += "--api-key", world.model.api_key, "--force"
    assert "--history roomy chooses it" in (await init(path, *options)).output
    settings = load_settings(path)
    assert settings.providers["main"].model == world.model.model
    assert settings.runtime_profiles["default"].structured_cap == 50
    await init(path, *options, "--history", "roomy")
    assert load_settings(path).runtime_profiles["default"].structured_cap == 200


@pytest.mark.parametrize(
    ("typed", "chosen"),
    [
        (["2"], "maker/model-1"),
        (["MODEL-29", "3"], "maker/model-291"),
        (["model-299", ""], "maker/model-299"),
        (["an-alias"], "an-alias"),
        (["model", "model"], "model"),
    ],
)
def test_one_of_hundreds_of_models_is_found_by_number_or_by_a_part(monkeypatch, typed, chosen):
    lines = iter(typed)
    monkeypatch.setattr(click.termui, "visible_prompt_func", lambda _: next(lines))
    assert choose_model([f"maker/model-{n}" for n in range(300)], "") == chosen


async def test_with_neither_terminal_nor_options_it_says_so(tmp_path):
    result = await init(tmp_path / "config.toml")
    assert (result.exit_code, "no terminal" in result.output) == (2, True)


@given(st.text())
def test_any_text_comes_back_from_the_file_as_it_was(text):
    table = {"model": text, "admins": [text]}
    assert tomllib.loads(render({"": table, "a.b": table})) == table | {"a": {"b": table}}


async def test_on_a_terminal_it_asks_hides_secrets_and_gives_another_try(world):
    path, screen = world.folder / "config.toml", bytearray()
    path.write_text("# mine")
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)

    def shown():
        with suppress(BlockingIOError):
            screen.extend(os.read(ours, 65536))
        return screen.decode()

    dialogue = [
        ("Replace it?", "y"),
        ("Telegram token", "1:not-the-token"),
        ("Telegram token", f' "{world.telegram.token}" '),
        ("Discord token", ""),
        ("Provider", "openai"),
        ("API key", "not-the-token"),
        ("Model", world.model.model),
        ("Provider", "openai"),
        ("Its address", ""),
        ("API key", world.model.api_key),
        (f"1  {world.model.model}", "1"),
        ("Time zone", "Lisbon"),
        ("Time zone", "Europe/Lisbon"),
    ]
    # A session of its own, or it would read secrets from the terminal that runs the tests.
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "bot", "init", "--config", path, *addresses(world)),
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        cwd=ROOT,
        start_new_session=True,
    )
    try:
        read = 0
        for question, answer in dialogue:
            hidden = "token" in question or "key" in question
            await until(lambda q=question, start=read: q in shown()[start:])
            await until(lambda h=hidden: h != bool(termios.tcgetattr(theirs)[3] & termios.ECHO))
            read = len(shown())
            os.write(ours, f"{answer}\n".encode())
        assert await process.wait() == 0
        assert shown().count("Try again.") == 3
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
        os.close(ours)
        os.close(theirs)
    assert set(load_settings(path).secrets()) == {world.telegram.token, world.model.api_key}
    for secret in ("not-the-token", world.telegram.token, world.model.api_key):
        assert secret not in screen.decode()
