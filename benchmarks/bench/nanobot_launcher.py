"""Runs `nanobot gateway` with its platforms pointed at the emulators. It has no setting for that.

    python nanobot_launcher.py CONFIG TELEGRAM_URL [DISCORD_API_URL DISCORD_GATEWAY_URL]

This runs in nanobot's environment, and imports only what nanobot would import anyway.
"""

import socket
import sys


def main(config: str, telegram: str, discord_api: str = "", discord_gateway: str = "") -> None:
    resolve = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            print(f"The benchmark refused a connection to {host!r}", file=sys.stderr)
            raise socket.gaierror(socket.EAI_NONAME, "the benchmark allows only loopback")
        return resolve(host, *arguments, **options)

    socket.getaddrinfo = loopback_only

    from telegram.ext import ApplicationBuilder

    build = ApplicationBuilder.build
    ApplicationBuilder.build = lambda builder: build(builder.base_url(f"{telegram}/bot"))
    if discord_api:
        import discord
        import yarl

        discord.http.Route.BASE = discord_api
        discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(discord_gateway)

    from importlib.metadata import distribution

    sys.argv = ["nanobot", "gateway", "--config", config]
    distribution("nanobot-ai").entry_points["nanobot"].load()()


if __name__ == "__main__":
    main(*sys.argv[1:])
