"""Takes out the `<think>` block with which Qwen and DeepSeek open an answer on a plain server."""

import re
from dataclasses import replace

from runtime.providers.answer import calls_of, reworded
from runtime.providers.base import Completion, OnText, Provider, Request
from runtime.providers.wrapper import Wrapper

_OPEN, _CLOSE = "<think>", "</think>"
_THOUGHTS = re.compile(rf"\s*(?:{_OPEN}.*?(?:{_CLOSE}\s*|\Z))+", re.DOTALL)
_SENTENCE_ENDS = "\n.!?。！？"


def _opened_by_template(text: str) -> bool:
    """Whether it has a closing tag alone, where a thought would end, and not as a word or code."""
    before, closed, _ = text.partition(_CLOSE)
    in_code = before.count("```") % 2
    return bool(closed) and before[-1:] in _SENTENCE_ENDS and _OPEN not in before and not in_code


class ThinkGuard(Wrapper):
    """Some chat templates put the opening tag in the prompt, so the answer has only the other.

    A stream cannot tell that in time, so it goes by the last answer.
    """

    def __init__(self, inner: Provider) -> None:
        super().__init__(inner)
        self._starts_inside = False

    async def complete(self, request: Request) -> Completion:
        if request.on_text:
            screen = AfterThoughts(request.on_text, inside=self._starts_inside)
            request = replace(request, on_text=screen.feed)
        answer = await self._inner.complete(request)
        # One that is cut off before any tag says nothing new: it is a thought if the last was.
        if not answer.cut_off or _CLOSE in answer.text:
            self._starts_inside = _opened_by_template(answer.text)
        whole = _OPEN + answer.text if self._starts_inside else answer.text
        if not (thoughts := _THOUGHTS.match(whole)):
            return answer
        return reworded(request, answer, whole[thoughts.end() :], calls_of(answer))


class AfterThoughts:
    """The same rule for a stream, where a tag can be split anywhere."""

    def __init__(self, show: OnText, *, inside: bool = False) -> None:
        self._show = show
        self._held = ""  # what may yet turn out to be a tag
        self._inside = inside
        self._thought = inside  # there was one, so the space after it goes too
        self._answering = False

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
