"""Takes out the `<think>` block with which Qwen and DeepSeek open an answer on a plain server."""

import re
from dataclasses import replace

from runtime.providers.answer import Ending, PartialCall, conclude
from runtime.providers.base import Completion, OnText, Request
from runtime.providers.wrapper import Wrapper

_OPEN, _CLOSE = "<think>", "</think>"
_THOUGHTS = re.compile(rf"\s*(?:{_OPEN}.*?(?:{_CLOSE}\s*|\Z))+", re.DOTALL)


class ThinkGuard(Wrapper):
    async def complete(self, request: Request) -> Completion:
        if request.on_text:
            request = replace(request, on_text=AfterThoughts(request.on_text).feed)
        answer = await self._inner.complete(request)
        if not (thoughts := _THOUGHTS.match(answer.text)):
            return answer
        calls = [PartialCall(call.id, call.name, [call.arguments]) for call in answer.tool_calls]
        ending = Ending.OUTPUT_LIMIT if answer.cut_off else Ending.COMPLETE
        text = answer.text[thoughts.end() :]
        return conclude(request, ending, text, calls, answer.usage, answer.reasoning)


class AfterThoughts:
    """The same rule for a stream, where a tag can be split anywhere."""

    def __init__(self, show: OnText) -> None:
        self._show = show
        self._held = ""
        self._inside = self._thought = self._answering = False

    def feed(self, text: str) -> None:
        if self._answering:
            self._show(text)
            return
        held = self._held + text
        while True:
            if self._inside:
                _, closed, rest = held.partition(_CLOSE)
                if not closed:
                    self._held = held[-len(_CLOSE) :]
                    return
                held, self._inside = rest, False
            start = held.lstrip()
            if not start.startswith(_OPEN):
                break
            held, self._inside, self._thought = start[len(_OPEN) :], True, True
        self._held, self._answering = held, not _OPEN.startswith(start)
        if self._answering:
            self._show(start if self._thought else held)
