"""Takes out the reasoning with which open models begin an answer on a plain server."""

import re
from dataclasses import replace

from runtime.providers.base import Completion, OnText, Provider, Request
from runtime.providers.guards.wrapper import Wrapper
from runtime.providers.wire.answer import calls_of, reworded

_WORD = (
    r"(?:\w{1,12}:)?(?:think(?:ing)?|thoughts?|reason(?:ing)?|reflection|analysis|scratch_?pad"
    r"|inner_monologue)"
)
# <think>, [THINK], ◁think▷, <|begin_of_thought|>, <|START_THINKING|>; gpt-oss's and Gemma's
# channels.
_OPEN = re.compile(
    rf"[<◁][|｜]?(?:begin_of_|start_)?{_WORD}(?:_start)?[|｜]?[>▷]|(?-i:\[THINK\])"
    r"|(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>|<\|channel>thought",
    re.IGNORECASE,
)
_CLOSE = re.compile(
    rf"[<◁][|｜]?(?:(?:/|end_of_|end_)[|｜]?{_WORD}|{_WORD}_end)[|｜]?[>▷]|\[/THINK\]"
    r"|(?:<\|end\|>\s*)?(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>|<channel\|>",
    re.IGNORECASE,
)
# The tags that some models put around the answer. The closing tag may be missing.
_AROUND_ANSWER = re.compile(
    r"\s*(?:<(?:answer|response|final|output)>|<\|(?:begin_of_solution|START_RESPONSE)\|>)(.*?)"
    r"(?:(?:</(?:answer|response|final|output)>|<\|(?:end_of_solution|END_RESPONSE)\|>)\s*)?",
    re.DOTALL,
)
_KIND = re.compile(r"channel|th(?=ink|ought)|reasoning|reason|reflection|analysis|scratch|inner")
_OF_TEMPLATES = frozenset({"channel", "th", "reasoning"})  # the others are common in plain XML
_MARKER_SO_FAR = re.compile(r"[<◁\[][\w|｜:<>]{0,50}")
_LONGEST_MARKER = 64
_SENTENCE_ENDS = "\n.!?。！？"
_MOST_CHATS = 10_000


def _kinds(marker: str) -> frozenset[str]:
    """What an opening and a closing marker must share. Models mix up "think" and "thought"."""
    return frozenset(_KIND.findall(marker.lower())[:1])


def _closing(text: str, kinds: frozenset[str]) -> re.Match[str] | None:
    if not any(start in text for start in ("<", "◁", "[/")):  # far quicker than the pattern
        return None
    return next((found for found in _CLOSE.finditer(text) if _kinds(found[0]) & kinds), None)


def _opened_by_template(text: str) -> bool:
    """Whether the text has an unpaired closing tag after a sentence, and outside a code block."""
    if not (closed := _closing(text, _OF_TEMPLATES)):
        return False
    before = text[: closed.start()]
    tags = [*_OPEN.findall(before), *re.findall(r"<\w+ ", before)]  # or a tag with attributes
    is_paired = any(_kinds(tag) == _kinds(closed[0]) for tag in tags)
    in_code = before.count("```") % 2
    return before[-1:] in _SENTENCE_ENDS and not is_paired and not in_code


def _unwrapped(text: str) -> str:
    text = text.removesuffix("<|return|>")
    return wrapped[1].strip() if (wrapped := _AROUND_ANSWER.fullmatch(text)) else text


class ThinkGuard(Wrapper):
    """Removes the thoughts at the start of an answer, from the stream and from the final text.

    Some chat templates put the opening tag in the prompt, so the answer has only the closing tag. A
    stream shows that too late, so the guard assumes what held for the same chat's last answer. It
    never uses another chat's answer: anyone can make a model write a closing tag.
    """

    def __init__(self, inner: Provider) -> None:
        super().__init__(inner)
        self._starting_inside: dict[str, None] = {}  # chats whose answers start mid-thought

    async def complete(self, request: Request) -> Completion:
        chats, inside = self._starting_inside, request.chat in self._starting_inside
        if request.on_text:
            request = replace(request, on_text=AfterThoughts(request.on_text, inside=inside).feed)
        answer = await self._inner.complete(request)
        # An answer that is cut off before any tag is taken to start as the last answer did.
        if not answer.cut_off or _closing(answer.text, _OF_TEMPLATES):
            inside = _opened_by_template(answer.text)
        chats.pop(request.chat, None)
        if inside:
            chats[request.chat] = None
            if len(chats) > _MOST_CHATS:
                del chats[next(iter(chats))]
        elif not _OPEN.match(answer.text.lstrip()):
            return answer
        parts: list[str] = []
        screen = AfterThoughts(parts.append, inside=inside)
        screen.feed(answer.text)
        screen.finish()
        return reworded(request, answer, _unwrapped("".join(parts)), calls_of(answer))


class AfterThoughts:
    """Passes on what follows the opening thoughts of a stream, whose tags can be split anywhere."""

    def __init__(self, show: OnText, *, inside: bool = False) -> None:
        self._show = show
        self._held = ""  # what may yet turn out to be a tag
        self._inside = _OF_TEMPLATES if inside else frozenset()  # tags that end the thought
        self._thought = inside  # a thought was seen, so the space after it is dropped too
        self._answering = False

    def feed(self, text: str) -> None:
        if self._answering:
            self._show(text)
            return
        held = self._held + text
        while True:
            if self._inside:
                if not (closed := _closing(held, self._inside)):
                    self._held = held[-_LONGEST_MARKER:]
                    return
                held, self._inside = held[closed.end() :], frozenset()
            start = held.lstrip()
            if not (opened := _OPEN.match(start)):
                break
            held, self._inside, self._thought = start[opened.end() :], _kinds(opened[0]), True
        self._held = held
        if start and not _MARKER_SO_FAR.fullmatch(start):
            self.finish()

    def finish(self) -> None:
        """Pass on the held text, which turned out not to be a tag."""
        if not (self._inside or self._answering):
            self._answering = True
            self._show(self._held.lstrip() if self._thought else self._held)
