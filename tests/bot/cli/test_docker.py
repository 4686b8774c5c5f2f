"""The documented `docker run` options against the settings that they are meant to change."""

import re

import pytest

from bot.config.load import settings_from
from tests.process import ROOT


@pytest.mark.parametrize("file", ["docs/running.md", "Dockerfile"])
def test_the_gateway_listens_where_the_published_port_leads(file, monkeypatch):
    options = re.search(r"-e (\w+)=(\S+) -p ([\d.]+):\d+:(\d+)", (ROOT / file).read_text())
    variable, value, published_on, container_port = options.groups()
    monkeypatch.delenv("LONGTHREAD_GATEWAY__PORT", raising=False)
    monkeypatch.setenv(variable, value)
    gateway = settings_from({}).gateway
    # A published port arrives on the container's network interface, never on its loopback.
    assert (gateway.host, gateway.port) == ("0.0.0.0", int(container_port))
    assert published_on == "127.0.0.1"
