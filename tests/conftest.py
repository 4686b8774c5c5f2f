import os
import re

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.fakes.anthropic_api import FakeAnthropic
from tests.fakes.openai_api import FakeOpenAI
from tests.fakes.responses_api import FakeResponses
from tests.world import World

pytest_plugins = ["tests.engines"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")
# Hypothesis also draws literals from the modules loaded so far, which depend on the tests' order.
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(autouse=True)
def no_real_credentials(monkeypatch, tmp_path):
    """A developer's own tokens and configuration must never reach a test."""
    for name in list(os.environ):
        if re.fullmatch(r"LONGTHREAD_.*|\w+_BOT_TOKEN|\w+_API_(KEY|TOKEN)", name, re.I):
            monkeypatch.delenv(name)
    monkeypatch.setenv("LONGTHREAD_CONFIG", os.devnull)


@pytest.fixture
async def world(tmp_path, store_url):
    async with World(tmp_path, FakeOpenAI(), store_url) as world:
        yield world


@pytest.fixture(params=[FakeOpenAI, FakeAnthropic, FakeResponses], ids=lambda fake: fake.kind)
async def any_world(tmp_path, request):
    """The same, once for each wire format."""
    async with World(tmp_path, request.param()) as world:
        yield world


@pytest.fixture
async def claude_world(tmp_path):
    async with World(tmp_path, FakeAnthropic(window=200_000)) as world:
        yield world
