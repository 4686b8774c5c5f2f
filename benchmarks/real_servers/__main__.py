"""Hold a chat with a real small model on each server, one server at a time."""

import argparse
import asyncio
import logging
import sys
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory

from benchmarks.real_servers.chat import hold_chat
from benchmarks.real_servers.first_answers import score_first_answers
from benchmarks.real_servers.servers import SERVERS, Setup
from bot.config.settings import Settings
from runtime.errors import StartError
from runtime.providers.local.files import obtain
from runtime.providers.local.protocol import LoadRequest
from runtime.providers.settings import FALLBACK_LOCAL_MODEL

MODELS = Settings.model_fields["data_dir"].default.expanduser() / "models"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real_servers", description=__doc__)
    add = parser.add_argument
    add("--servers", nargs="+", choices=SERVERS, default=["ollama", "llama-server"])
    add("--model", default=FALLBACK_LOCAL_MODEL, help="a SmolLM2 name, or a .gguf file")
    add("--models", default=str(MODELS), help="the folder for downloads")
    add("--threads", type=int, default=2)
    add("--first-answers", action="store_true", help="score 20 requests in place of the chat")
    options = parser.parse_args()
    logging.basicConfig(format="  log: %(message)s", stream=sys.stdout)

    programs = {name: "" if name == "embedded" else which(name) for name in options.servers}
    if missing := [name for name, program in programs.items() if program is None]:
        sys.exit(f"Not on PATH: {', '.join(missing)}. See docs/development.md.")
    try:
        order = LoadRequest(options.model, None, options.models, None, None)
        model = obtain(order, lambda note: print(note.text))[1].absolute()
    except StartError as error:
        sys.exit(str(error))

    faults = []
    for name, program in programs.items():
        print(f"\n# {name}, {model.name}", flush=True)
        with TemporaryDirectory() as folder:
            setup = Setup(program, model, options.threads, Path(folder))
            found = asyncio.run(_run(name, setup, first_answers=options.first_answers))
        faults += [f"{name} failed: {fault}" for fault in found]
    sys.exit("\n".join(faults) or None)


async def _run(server: str, setup: Setup, *, first_answers: bool) -> list[str]:
    async with SERVERS[server](setup) as keys:
        if not first_answers:
            return await hold_chat(keys, setup.folder)
        await score_first_answers(keys, setup.folder)
        return []


main()
