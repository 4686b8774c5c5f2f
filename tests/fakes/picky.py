"""A Chat Completions server with habits that no list of ours knows."""

import json
import re
from itertools import pairwise

from aiohttp import web

from tests.fakes.model import Refusal
from tests.fakes.openai_api import FakeOpenAI


def banning(phrase):
    return lambda body: phrase in json.dumps(body["messages"], ensure_ascii=False)


def without_field(name):
    return lambda body: name in body


def roles(body):
    return [message["role"] for message in body["messages"]]


def no_user_after_tool(body):
    return ("tool", "user") in pairwise(roles(body))


def alternating(body):
    return no_user_after_tool(body) or any(a == b != "tool" for a, b in pairwise(roles(body)))


def short_ids(body):
    calls = (call for message in body["messages"] for call in message.get("tool_calls", []))
    return not all(re.fullmatch("[A-Za-z0-9]{9}", call["id"]) for call in calls)


def no_system_role(body):
    return "system" in roles(body)


def string_contents(body):
    return not all(isinstance(message.get("content"), str) for message in body["messages"])


def output_limit(tokens):
    return lambda body: body.get("max_tokens", 0) > tokens


def hidden_window(tokens):
    return lambda body: len(json.dumps([body["messages"], body.get("tools")])) // 4 > tokens


class PickyServer(FakeOpenAI):
    """It refuses whatever one of its `habits` is true of. `bodies` has every request."""

    def __init__(self, *habits, **options):
        super().__init__(**options)
        self.habits = list(habits)
        self.words = lambda: "Das geht so nicht."
        self.status = 400
        self.bodies = []

    def parse(self, body):
        self.bodies.append(body)
        if any(habit(body) for habit in self.habits):
            raise Refusal(self.words(), self.status)
        return super().parse(body)


class FakeOllama(FakeOpenAI):
    """It drops the oldest messages of a request that exceeds its window, and answers 200."""

    def __init__(self, real_window, *, tells=True, **options):
        super().__init__(window=10**9, report_window=False, **options)
        self.real_window = real_window
        self.tells = tells  # false: a proxy before it passes on /v1 alone
        self.loaded = False
        self.dropped = 0

    def routes(self):
        own = [web.get("/api/ps", self._running), web.post("/api/generate", self._load)]
        return [*super().routes(), *(own if self.tells else [])]

    async def _running(self, request):
        model = {"name": self.model, "model": self.model, "context_length": self.real_window}
        return web.json_response({"models": [model] if self.loaded else []})

    async def _load(self, request):
        self.loaded = True
        return web.json_response({"model": self.model, "done": True, "done_reason": "load"})

    async def _accept(self, request):
        seen, prefixes = await super()._accept(request)
        self.dropped += seen.tokens > self.real_window
        seen.tokens = min(seen.tokens, self.real_window)
        return seen, prefixes
