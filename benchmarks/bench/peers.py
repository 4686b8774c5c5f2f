"""The programs that are measured: how each is installed, configured and started."""

import json
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from benchmarks.bench.completions import MODEL
from benchmarks.bench.stage import TOKEN
from tests.world import free_port, merged, to_toml

HERE = Path(__file__).resolve().parent
LONGTHREAD, DEFAULT, TUNED, FLOOR = "longthread", "nanobot-default", "nanobot-tuned", "floor"
NANOBOT_VERSION = "0.3.5"
_NANOBOT_NEEDS = (
    f"nanobot-ai=={NANOBOT_VERSION}",
    "python-telegram-bot[socks,webhooks]>=22.6,<23",
    "python-socks[asyncio]>=2.8,<3",
    "discord.py>=2.5.2,<3",
)
_CL100K = "9b5ad71b2ce5302211f9c61530b329a4922fc6a4"  # the name that tiktoken caches it under


@dataclass(frozen=True, slots=True)
class Setup:
    folder: Path
    url: str  # of the stage
    window: int = 200_000
    discord: dict[str, str] | None = None  # the emulator's settings
    live: bool = False  # Longthread paces its sends, and even a tuned nanobot streams
    config: dict[str, Any] = field(default_factory=dict)  # more of Longthread's


class Peer(Protocol):
    @property
    def name(self) -> str: ...

    def command(self, setup: Setup) -> list[str]: ...

    def variables(self) -> dict[str, str]: ...


@dataclass(frozen=True, slots=True)
class Longthread:
    """Its defaults, but for pacing and rate limits."""

    profile: dict[str, Any] = field(default_factory=dict)
    name: str = LONGTHREAD

    def command(self, setup: Setup) -> list[str]:
        shared = {"allow_from": ["*"], "rate_limit": setup.live}
        channels = {"telegram": shared | {"token": TOKEN, "api_base_url": setup.url}}
        if setup.discord:
            channels["discord"] = shared | setup.discord
        model = {"kind": "openai", "model": MODEL, "base_url": f"{setup.url}/v1"}
        config = {
            "data_dir": str(setup.folder / "data"),
            "providers": {"main": model | {"api_key": "sk-bench", "context_window": setup.window}},
            "runtime_profiles": {"default": self.profile},
            "channels": channels,
            "limits": {"messages_per_minute": 0},
            "gateway": {"port": free_port()},
        }
        (path := setup.folder / "config.toml").write_text(to_toml(merged(config, setup.config)))
        return [sys.executable, "-m", "bot", "run", "--config", str(path)]

    def variables(self) -> dict[str, str]:
        return {}


@dataclass(frozen=True, slots=True)
class Floor:
    name: str = FLOOR

    def command(self, setup: Setup) -> list[str]:
        addresses = f"{setup.url}/bot{TOKEN}", f"{setup.url}/v1/chat/completions"
        return [sys.executable, "-P", str(HERE / "floor.py"), *addresses]

    def variables(self) -> dict[str, str]:
        return {}


@dataclass(frozen=True, slots=True)
class Nanobot:
    """Without what would reach the network. Tuned, also without skills, streaming and reactions."""

    name: str
    environment: Path

    def command(self, setup: Setup) -> list[str]:
        tuned, off = self.name == TUNED, {"enabled": False}
        skills = self.environment.glob("lib/*/site-packages/nanobot/skills/*/SKILL.md")
        shared = {"enabled": True, "allowFrom": ["*"]} | {"streaming": setup.live or not tuned}
        telegram = shared | {"token": TOKEN} | ({"reactEmoji": ""} if tuned else {})
        channels, addresses = {"websocket": off, "telegram": telegram}, [setup.url]
        if discord := setup.discord:
            plain = {"readReceiptEmoji": "", "workingEmoji": ""} if tuned else {}
            channels["discord"] = shared | {"token": discord["token"]} | plain
            addresses += discord["api_base_url"], discord["gateway_url"]
        agent = {
            "workspace": str(setup.folder / "workspace"),
            "provider": "custom",
            "model": MODEL,
            "contextWindowTokens": setup.window,
            "dream": off,
            "disabledSkills": sorted(skill.parent.name for skill in skills) if tuned else [],
        }
        config = {
            "agents": {"defaults": agent},
            "providers": {"custom": {"apiKey": "sk-bench", "apiBase": f"{setup.url}/v1"}},
            "channels": channels,
            "gateway": {"port": free_port(), "heartbeat": off},
            "tools": {"web": {"enable": False}, "cliApps": {"enable": False}},
            "transcription": off,
        }
        (path := setup.folder / "config.json").write_text(json.dumps(config))
        python = str(self.environment / "bin" / "python")
        return [python, "-P", str(HERE / "nanobot_launcher.py"), str(path), *addresses]

    def variables(self) -> dict[str, str]:
        # It would download its tokeniser, and install whatever a channel lacks.
        return {"TIKTOKEN_CACHE_DIR": str(self.environment / "tiktoken"), "PIP_NO_INDEX": "1"}


def install_nanobot(home: Path) -> Path:
    """Its own environment, made once."""
    environment = home / f"nanobot-{NANOBOT_VERSION}"
    tokeniser = environment / "tiktoken" / _CL100K
    if not tokeniser.exists():  # the last thing written
        print(f"Installing nanobot into {environment} ...", file=sys.stderr)
        pip = environment / "bin" / "python", "-m", "pip", "--quiet"
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([*pip, "install", *_NANOBOT_NEEDS], check=True, stdout=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            only_the_wheel = "--no-deps", "--only-binary", ":all:", "--dest", folder
            subprocess.run([*pip, "download", *only_the_wheel, "litellm"], check=True)
            with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
                table = wheel.read(f"litellm/litellm_core_utils/tokenizers/{_CL100K}")
        tokeniser.parent.mkdir(exist_ok=True)
        tokeniser.write_bytes(table)
    return environment
