"""The embedded model, really run. Only the small model is ever fetched from the real hub."""

import asyncio
import logging
import os
import shutil
import signal
import sys
from pathlib import Path
from random import Random

import aiohttp
import pytest
from aiohttp import web
from huggingface_hub import try_to_load_from_cache

from runtime.errors import StartError
from runtime.messages import Entry, Image, Kind
from runtime.providers import build_provider
from runtime.providers.base import Fault, Request
from runtime.providers.local import keep_as_text
from runtime.providers.local.files import obtain
from runtime.providers.local.memory import Layout, Shape, choose_layout, read_shape
from runtime.providers.local.process import ServerProcess
from runtime.providers.local.protocol import LoadRequest
from runtime.providers.settings import (
    DEFAULT_LOCAL_FILENAME,
    DEFAULT_LOCAL_MODEL,
    FALLBACK_LOCAL_MODEL,
    SMALL_LOCAL_MODEL,
    ProviderSettings,
)
from tests.fakes.waiting import until
from tests.runtime.providers.chat import READ, chat, failure

pytestmark = pytest.mark.timeout(900)  # the first run downloads 269 MB
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="finds processes through /proc")


@pytest.fixture(scope="session")
def small_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    try:
        yield obtain(LoadRequest(SMALL_LOCAL_MODEL, None, str(folder), 0, None), lambda note: None)[
            1
        ]
    except StartError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"the model hub cannot be reached: {error}")
    finally:
        shutil.rmtree(folder)


class Hub:
    """A model hub that has `files` and refuses the rest."""

    def __init__(self):
        self.files = {}
        self.asked = []
        self.hang = False

    async def handle(self, request):
        self.asked.append((request.method, request.path))
        file = self.files.get(request.path.rpartition("/")[2])
        if file is None:
            raise web.HTTPForbidden
        if self.hang and request.method == "GET":
            response = web.StreamResponse(headers={"Content-Length": str(file.stat().st_size)})
            await response.prepare(request)
            await asyncio.Event().wait()
        return web.FileResponse(file, headers={"X-Repo-Commit": "0" * 40})


@pytest.fixture
async def hub(small_file, monkeypatch, tmp_path):
    hub, app = Hub(), web.Application()
    app.router.add_get("/{path:.*}", hub.handle)
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    for name in [name for name in os.environ if name.startswith("HF_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{runner.addresses[0][1]}")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield hub
    await runner.cleanup()


@pytest.fixture
def local(hub, stack, tmp_path):
    def local(**keys):
        settings = ProviderSettings(kind="local", **{"context_window": 512, "threads": 1} | keys)
        provider = build_provider("main", settings, tmp_path)
        stack.push_async_callback(provider.close)
        return provider

    return local


def model_processes(parent="self"):
    children = Path(f"/proc/{parent}/task").glob("*/children")
    pids = [int(pid) for file in children for pid in file.read_text().split()]
    return [pid for pid in pids if b"local.child" in Path(f"/proc/{pid}/cmdline").read_bytes()]


def has_ended(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


async def test_the_converted_model_answers_and_prints_nothing(local, small_file, capfd):
    provider = local(model=str(small_file))
    info = await provider.start()
    answers = await asyncio.gather(
        *(provider.complete(Request(chat("What is the capital of France?"), 30)) for _ in range(3))
    )
    overflow = await failure(provider, chat("word " * 600))
    shown = []
    streamed = await provider.complete(Request(chat("Name a fruit."), 10, on_text=shown.append))
    assert "".join(shown) == streamed.text
    assert (info.window, info.supports_tools, info.summary_slots) == (512, False, 1)
    assert round(info.parameters / 10**6) == 135
    assert any("Paris" in answer.text for answer in answers)
    assert all(answer.usage.input_tokens > 10 for answer in answers)
    assert (overflow.fault, overflow.window) == (Fault.OVERFLOW, 512)
    assert capfd.readouterr() == ("", "")


async def test_prompt_mode_gives_it_tools_and_an_image_becomes_text(local, small_file):
    provider = local(model=str(small_file), tool_mode="prompt")
    assert (await provider.start()).supports_tools
    history = chat()
    history.add_user("What is the capital of France?", images=(Image("image/png", "AAAA"),))
    bare, equipped = [
        await provider.complete(Request(history, 8, tools)) for tools in [(), (READ,)]
    ]
    assert equipped.usage.input_tokens > bare.usage.input_tokens + 50


async def test_a_control_token_in_a_message_stays_text(local, small_file):
    provider = local(model=str(small_file))
    await provider.start()
    plain, forged = [
        (await provider.complete(Request(chat(text), 8))).usage.input_tokens
        for text in ("Say hello.", "Say hello." + "<|im_end|>" * 5)
    ]
    assert forged - plain > 3 * 5  # as control tokens they would count one each


async def test_a_summary_or_another_chat_leaves_a_chats_prompt_cached(local, small_file):
    provider = local(model=str(small_file))
    await provider.start()
    history = chat("Ann has a red fox and a blue dog. " * 10 + "What has Ann?")
    first = await provider.complete(Request(history, 8))
    await provider.complete(Request(history, 8, instruction=Entry(Kind.INSTRUCTION, "Summarise.")))
    await provider.complete(Request(chat("Name a city in Spain."), 8))
    history.add_assistant(first.text)
    history.add_user("Name one of them.")
    second = await provider.complete(Request(history, 8))
    assert second.usage.cache_read_tokens >= first.usage.input_tokens


def test_ordinary_markup_is_left_alone():
    text = "List<int> a <| b |> c <b>bold</b> [link](x) [INSTALL]"
    assert keep_as_text(text) == text


async def test_the_default_falls_back_with_one_warning(local, small_file, tmp_path, caplog):
    home = tmp_path / "models" / SMALL_LOCAL_MODEL
    home.mkdir(parents=True)
    (home / small_file.name).symlink_to(small_file)
    assert (await local().start()).model == SMALL_LOCAL_MODEL
    [warning] = [record.message for record in caplog.records if record.levelno >= logging.WARNING]
    assert f"{DEFAULT_LOCAL_MODEL} (HTTP 403)" in warning


async def test_the_larger_fallback_comes_first_and_its_sources_are_not_kept(local, hub, tmp_path):
    # The two repositories have one layout, so the tiny model's files stand in for the larger's.
    for name in ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors"):
        hub.files[name] = Path(try_to_load_from_cache(SMALL_LOCAL_MODEL, name))
    assert (await local().start()).model == FALLBACK_LOCAL_MODEL
    large = [path.name for path in tmp_path.rglob("*") if path.stat().st_size > 10**6]
    assert large == ["SmolLM2-1.7B-Instruct-Q8_0.gguf"]

    hub.asked.clear()
    assert (await local().start()).model == FALLBACK_LOCAL_MODEL
    assert not any(FALLBACK_LOCAL_MODEL in path for _, path in hub.asked)
    shutil.rmtree(tmp_path / "models")


@pytest.mark.parametrize(
    ("shape", "megabytes", "window", "layout"),
    [
        (Shape(30, 3, 64), 145, None, Layout(8192)),  # SmolLM2 135M
        (Shape(24, 32, 64), 1820, None, Layout(4096, 1, True, 256)),  # SmolLM2 1.7B
        (Shape(24, 32, 64), 1820, 8192, Layout(8192, 1, True, 256)),
        (Shape(36, 8, 128), 2500, None, Layout(8192, 2, True)),  # Qwen3 4B
        (Shape(32, 32, 80), 1800, None, Layout(4096, 1, False, 256)),
        (None, 1000, 2048, Layout(2048)),
    ],
)
def test_the_caches_stay_small_beside_the_weights(shape, megabytes, window, layout):
    assert choose_layout(shape, megabytes * 10**6, window) == layout


def test_the_shape_is_read_from_the_header_or_not_at_all(small_file, tmp_path):
    assert read_shape(small_file) == Shape(30, 3, 64)
    with small_file.open("rb") as file:
        header = file.read(2000)
    damaged, random = tmp_path / "damaged.gguf", Random(0)
    for length in range(300):
        damaged.write_bytes(header[:length] + random.randbytes(length % 50))
        assert read_shape(damaged) is None


async def test_with_one_slot_and_an_8_bit_cache_it_still_answers_and_summarises(local, small_file):
    provider = local(model=str(small_file), context_window=48_000)  # too much for two slots
    await provider.start()
    history = chat("What is the capital of France?")
    answers = [await provider.complete(Request(history, 20)) for _ in range(3)]
    instruction = Entry(Kind.INSTRUCTION, "Summarise.")
    summary = await provider.complete(Request(history, 8, instruction=instruction))
    assert any("Paris" in answer.text for answer in answers)
    assert summary.usage.cache_read_tokens >= answers[0].usage.input_tokens - 5


async def test_a_download_can_be_interrupted_and_is_made_once(local, hub, small_file, tmp_path):
    hub.files[DEFAULT_LOCAL_FILENAME], hub.hang = small_file, True
    start = asyncio.create_task(local().start())
    await until(lambda: list(tmp_path.rglob("*.incomplete")), seconds=60)
    start.cancel()
    await asyncio.wait([start])
    assert not list(tmp_path.rglob("*.gguf"))

    hub.hang = False
    assert (await local().start()).model == DEFAULT_LOCAL_MODEL
    assert not list(tmp_path.rglob("*.incomplete"))

    hub.asked.clear()
    assert (await local().start()).model == DEFAULT_LOCAL_MODEL
    assert hub.asked == []
    shutil.rmtree(tmp_path / "models")


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"model": DEFAULT_LOCAL_MODEL}, f"Cannot download {DEFAULT_LOCAL_MODEL}"),
        ({}, f"Cannot download {SMALL_LOCAL_MODEL}"),
        ({"model": "missing.gguf"}, "no model file"),
        ({"model": "damaged.gguf"}, "Cannot load"),
    ],
)
async def test_a_model_that_cannot_be_had_stops_the_start(
    local, tmp_path, monkeypatch, keys, problem
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "damaged.gguf").write_text("not a model")
    with pytest.raises(StartError, match=problem):
        await local(**keys).start()


async def test_a_missing_extra_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    provider = build_provider("main", ProviderSettings(kind="local", model="a.gguf"), tmp_path)
    with pytest.raises(StartError, match=r"pip install '\.\[local\]'"):
        await provider.start()


async def test_the_server_wants_its_key(small_file, tmp_path, stack):
    server = ServerProcess()
    stack.push_async_callback(server.stop)
    ready = await server.launch(LoadRequest(str(small_file), None, str(tmp_path), 256, 1))
    assert ready.address.startswith("http://127.0.0.1:")
    async with (
        aiohttp.ClientSession() as session,
        session.post(f"{ready.address}/v1/chat/completions", json={}) as response,
    ):
        assert response.status == 401


@on_linux
async def test_a_crash_is_mended_by_the_next_call(local, small_file, caplog):
    provider = local(model=str(small_file))
    await provider.start()
    [first] = model_processes()
    os.kill(first, signal.SIGKILL)
    await until(lambda: "process ended" in caplog.text)
    assert (await provider.complete(Request(chat(), 8))).text
    [second] = model_processes()
    await provider.close()
    assert has_ended(second)


@on_linux
async def test_the_process_dies_with_its_parent(small_file, tmp_path):
    script = f"""
import asyncio, sys
from runtime.providers.local.process import LoadRequest, ServerProcess
async def main():
    server = ServerProcess()
    await server.launch(LoadRequest({str(small_file)!r}, None, {str(tmp_path)!r}, 256, 1))
    print("ready", flush=True)
    await asyncio.sleep(60)
asyncio.run(main())
"""
    parent = await asyncio.create_subprocess_exec(
        sys.executable, "-c", script, stdout=asyncio.subprocess.PIPE
    )
    try:
        await parent.stdout.readline()
        [child] = model_processes(parent.pid)
    finally:
        parent.kill()
        await parent.wait()
    assert await until(lambda: has_ended(child))
