"""The examples in docs/api.md, run as they are written but for the port."""

import asyncio
import json
import os
import re
import shutil
import sys
import tomllib
from asyncio.subprocess import PIPE

import pytest

from tests.bot.gateway.caller import TOKEN
from tests.fakes.waiting import until
from tests.process import ROOT, ended
from tests.world import ADMIN, everything

PAGE = (ROOT / "docs" / "api.md").read_text()
needs_programs = pytest.mark.skipif(
    not (shutil.which("curl") and shutil.which("openssl")), reason="needs curl and openssl"
)


def examples(language, words=""):
    return [b for b in re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL) if words in b]


async def run(world, program, example):
    code = example.replace(":8642/", f":{world.port}/")
    env = os.environ | {"TOKEN": TOKEN, "no_proxy": "127.0.0.1"}
    process = await asyncio.create_subprocess_exec(
        program, "-c", code, stdout=PIPE, stderr=PIPE, cwd=world.folder, env=env
    )
    result = await ended(process)
    assert result.code == 0, result.err
    return result.out


@needs_programs
async def test_the_completion_with_curl(api, world):
    await api.start()
    [example] = examples("sh", "/v1/chat/completions")
    answer = json.loads(await run(world, "sh", example))
    assert answer["choices"][0]["message"]["content"] == "re: Hello"


async def test_the_conversation_with_the_client(api, world):
    await api.start()
    [example] = examples("python")
    lines = (await run(world, sys.executable, example)).splitlines()
    assert lines == ["['default']", "re: My cat is called Miso.", "re: What is my cat called?"]
    assert "Miso" in everything(world.last)


@needs_programs
async def test_the_triggers(api, world, monkeypatch):
    [config] = examples("toml")
    await run(world, "sh", config.partition("# ")[2].splitlines()[0])
    monkeypatch.chdir(world.folder)
    await api.start(**tomllib.loads(config))
    for example in examples("sh", "/v1/triggers/"):
        assert json.loads(await run(world, "sh", example)) == {"job": "alert", "status": "accepted"}
    await until(lambda: len(world.telegram.texts(ADMIN)) == 2)
    plain, signed = map(everything, world.model.requests)
    assert '> {"host": "db1"' in plain
    assert "event workflow_run" in signed
