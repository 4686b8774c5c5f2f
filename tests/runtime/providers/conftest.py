from contextlib import AsyncExitStack

import pytest

from runtime.providers import build_provider
from runtime.providers.settings import ProviderSettings
from tests.fakes.anthropic_api import FakeAnthropic
from tests.fakes.openai_api import FakeOpenAI
from tests.fakes.responses_api import FakeResponses


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def connect(stack, tmp_path):
    """Make a provider that talks to an emulator."""

    def connect(fake, name="main", **keys):
        usual = {"model": fake.model, "base_url": fake.base_url, "api_key": fake.api_key}
        provider = build_provider(name, ProviderSettings(kind=fake.kind, **usual | keys), tmp_path)
        stack.push_async_callback(provider.close)
        return provider

    return connect


@pytest.fixture(params=[FakeOpenAI, FakeAnthropic, FakeResponses], ids=lambda fake: fake.kind)
async def model(request, stack):
    return await stack.enter_async_context(request.param())


@pytest.fixture
def provider(model, connect):
    return connect(model)
