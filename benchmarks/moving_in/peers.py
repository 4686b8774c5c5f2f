"""How each bot is installed, configured and started, with all that would reach the network off."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.bench import peers as measured
from tests.fakes import mcp_server
from tests.world import ADMIN, GROUP, MEMBER, free_port

HERE = Path(__file__).resolve().parent
FORUM = -100600
REMINDER = "Tell me to water the ferns"
_OFF = {"enabled": False}
_MCP = {"command": sys.executable, "args": [mcp_server.__file__], "env": {"KEY": "${MCP_KEY}"}}


@dataclass(frozen=True, slots=True)
class Emulators:
    model: Any
    telegram: Any
    discord: Any


@dataclass(frozen=True, slots=True)
class Nanobot:
    installed: Path
    home: Path
    name = "nanobot"
    has_discord = True

    @property
    def folder(self) -> Path:
        return self.home / ".nanobot"

    @property
    def variables(self) -> dict[str, str]:
        return measured.Nanobot("", self.installed).variables()

    def gateway(self, on: Emulators) -> list[str]:
        discord = on.discord.settings
        config = {
            "agents": {
                "defaults": {"model": on.model.model, "timezone": "Europe/Lisbon", "dream": _OFF}
                | {"provider": "custom"}
            },
            "providers": {"custom": {"apiKey": on.model.api_key, "apiBase": on.model.base_url}},
            "channels": {
                "websocket": _OFF,
                "telegram": {"enabled": True, "token": on.telegram.token, "streaming": False}
                | {"allowFrom": [str(ADMIN), str(MEMBER)], "reactEmoji": ""},
                "discord": {"enabled": True, "token": discord["token"], "streaming": False}
                | {"allowFrom": ["2001"], "readReceiptEmoji": "", "workingEmoji": ""},
            },
            "gateway": {"port": free_port(), "heartbeat": _OFF},
            "tools": {"web": {"enable": False}, "cliApps": {"enable": False}}
            | {"mcpServers": {"helper": _MCP}},
            "transcription": _OFF,
        }
        path = _write(self.folder / "config.json", config)
        launcher = str(measured.HERE / "nanobot_launcher.py"), str(path)
        addresses = on.telegram.url, discord["api_base_url"], discord["gateway_url"]
        return [str(self.installed / "bin" / "python"), "-P", *launcher, *addresses]

    def scheduling(self) -> tuple[str, dict[str, Any]]:
        """The tool call with which its model makes a schedule."""
        return "cron", {"action": "add", "message": REMINDER, "cron_expr": "0 9 * * 1"}

    def commands(self, code: str) -> list[list[str]]:
        """What its admin types in a terminal. Here the admin approves a code in the chat."""
        return []


@dataclass(frozen=True, slots=True)
class OpenClaw:
    installed: Path
    home: Path
    name = "openclaw"
    has_discord = False  # it has no setting for another address

    @property
    def folder(self) -> Path:
        return self.home / ".openclaw"

    @property
    def variables(self) -> dict[str, str]:
        off = "NO_AUTO_UPDATE", "DISABLE_BONJOUR", "SKIP_CANVAS_HOST", "NO_RESPAWN", "OFFLINE"
        return {f"OPENCLAW_{name}": "1" for name in off} | {
            "DO_NOT_TRACK": "1",
            "NODE_OPTIONS": f"--require {HERE / 'loopback_only.cjs'}",
            "npm_config_offline": "true",
        }

    @property
    def program(self) -> list[str]:
        return ["node", str(self.installed / "node_modules" / "openclaw" / "openclaw.mjs")]

    def gateway(self, on: Emulators) -> list[str]:
        provider = {"baseUrl": on.model.base_url, "apiKey": "${MODEL_KEY}"} | {
            "api": "openai-completions",
            "models": [{"id": on.model.model, "name": "Fake", "contextWindow": on.model.window}],
        }
        is_recent = (self.installed / "node_modules" / "openclaw" / "node-sqlite.mjs").exists()
        config = {
            "update": {"checkOnStart": False},
            "models": {"providers": {"local": provider}}
            | ({"catalogRefresh": _OFF} if is_recent else {}),
            "agents": {
                "defaults": {"model": {"primary": f"local/{on.model.model}"}}
                | {"userTimezone": "Europe/Lisbon", "heartbeat": {"every": "0m"}}
            },
            "channels": {
                "telegram": {"botToken": on.telegram.token, "apiRoot": on.telegram.url}
                | {"allowFrom": [ADMIN, f"tg:{MEMBER}"], "streaming": {"mode": "off"}}
                | {"groups": {str(chat): {"requireMention": True} for chat in (GROUP, FORUM)}}
            },
            "commands": {"ownerAllowFrom": [f"telegram:{ADMIN}"]},
            "gateway": {"mode": "local", "port": free_port(), "auth": {"token": "gateway-secret"}},
            "tools": {"web": {"search": _OFF, "fetch": _OFF}},
            "browser": _OFF,
            "plugins": {"allow": ["telegram"], "slots": {"memory": "none"}},
            "mcp": {"servers": {"helper": _MCP}},
        }
        _write(self.folder / "openclaw.json", config)
        (self.folder / ".env").write_text(f"MODEL_KEY={on.model.api_key}\n")
        return [*self.program, "gateway", "run"]

    def scheduling(self) -> None:
        return None

    def commands(self, code: str) -> list[list[str]]:
        job = ["--name", "Ferns", "--cron", "0 9 * * 1", "--tz", "Europe/Lisbon"]
        job += ["--session", "isolated", "--message", REMINDER]
        job += ["--announce", "--channel", "telegram", "--to", str(ADMIN)]
        approve = ["pairing", "approve", "telegram", code]
        return [[*self.program, "cron", "add", *job], [*self.program, *approve]]


def _write(path: Path, config: object) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(config, indent=2))
    return path


def install_openclaw(home: Path, version: str) -> Path:
    """Its own folder, made once. It needs Node.js 24 on PATH."""
    folder = home / f"openclaw-{version}"
    if not (folder / "package-lock.json").exists():
        print(f"Installing OpenClaw into {folder} ...", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        quietly = "--ignore-scripts", "--no-audit", "--no-fund"
        command = ["npm", "install", "--prefix", str(folder), *quietly, f"openclaw@{version}"]
        subprocess.run(command, check=True, stdout=sys.stderr)
    return folder


Peer = Nanobot | OpenClaw


def environment(peer: Peer) -> dict[str, str]:
    """None of the caller's own keys and proxies reach the bot."""
    usual = {"PATH": os.environ["PATH"], "HOME": str(peer.home), "MCP_KEY": "mcp-secret-key"}
    return usual | peer.variables
