"""What Ollama and llama.cpp tell of their model, beside the Chat Completions format."""

import pytest
from aiohttp import web

from runtime.providers.form import Plain
from tests.fakes.openai_api import FakeOpenAI
from tests.runtime.providers.chat import ask


class Describing(FakeOpenAI):
    """It answers the paths in `facts`. A request to generate loads the model, as in Ollama."""

    def __init__(self, facts, **options):
        super().__init__(report_window=False, **options)
        self.facts = facts

    def routes(self):
        usual = [route for route in super().routes() if route.path not in self.facts]
        own = [web.route("*", path, self._fact) for path in self.facts]
        return [*usual, *own, web.post("/api/generate", self._load)]

    async def _fact(self, request):
        return web.json_response(self.facts[request.path])

    async def _load(self, request):
        name = (await request.json())["model"]
        self.facts["/api/ps"]["models"].append({"name": f"{name}:latest", "context_length": 4096})
        return web.json_response({"done": True})


@pytest.fixture
def started(stack, connect):
    async def started(facts, **keys):
        return await connect(await stack.enter_async_context(Describing(facts)), **keys).start()

    return started


async def test_ollamas_window_is_known_once_it_has_loaded_our_model(started):
    other = {"name": "other:latest", "context_length": 131072}
    shown = {"capabilities": ["completion"], "model_info": {"general.parameter_count": 17 * 10**8}}
    facts = {"/api/ps": {"models": [other]}, "/api/show": shown}
    info = await started(facts)
    assert (info.window, info.may_drop_input, info.small, info.vision) == (None, True, True, False)
    assert info.form == {Plain.TOOLS_IN_PROMPT}
    assert await info.ask_window() == 4096
    assert (await started(facts)).window == 4096


@pytest.mark.parametrize("takes_tools", [True, False])
async def test_llama_cpp_names_its_window_and_whether_its_template_has_tools(started, takes_tools):
    listed = {"data": [{"id": "any.gguf", "meta": {"n_ctx": 2048, "n_params": 8 * 10**9}}]}
    caps = {"chat_template_caps": {"supports_tools": takes_tools}}
    info = await started({"/v1/models": listed, "/props": caps})
    assert (info.window, info.self_hosted, info.small) == (2048, True, False)
    assert (Plain.TOOLS_IN_PROMPT in info.form) is not takes_tools


@pytest.mark.parametrize("odd", [None, [], "text", {"models": [5, {}], "model_info": 5}])
async def test_facts_of_another_shape_do_not_stop_the_start(started, odd):
    info = await started(dict.fromkeys(("/v1/models", "/api/ps", "/api/show"), odd))
    assert (info.window, info.may_drop_input) == (None, True)


async def test_each_call_to_llama_cpp_has_a_connection_of_its_own(stack, connect):
    class Counting(Describing):
        async def handle_call(self, request):
            ports.append(request.transport.get_extra_info("peername")[1])
            return await super().handle_call(request)

    ports, listed = [], {"data": [{"id": "any.gguf", "meta": {"n_ctx": 2048}}]}
    provider = connect(await stack.enter_async_context(Counting({"/v1/models": listed})))
    await provider.start()
    for _ in range(3):
        await ask(provider)
    assert len(set(ports)) == 3
