"""What is read aloud of a reply: its words, without markup, code blocks, addresses or emoji."""

import re
import unicodedata
from collections.abc import Iterator

from channels.markdown import LONGEST_PARSED
from channels.outbox.splitting import best_cut
from runtime.tokens import well_formed

# An address is read as its host. Punctuation at its end belongs to the sentence.
_ADDRESS = re.compile(
    r"<?(?:https?://|\b(?=www\.))(?:[!-.0-~]*@)?(?:www\.)?([\w-]+(?:\.[\w-]+)*)"
    r"(?:[/:?#](?:[!-~]*[\w/=])?)?>?",
    re.IGNORECASE,
)
_NOT_WORDS = re.compile(
    r"<(?:@[!&]?|#|a?:\w+:)\d+>"  # Discord's mentions and emoji
    r"|</?(?:br|[biu]|em|strong|su[bp]|details|summary) ?/?>"
    r"|^\[[ xX]\] "  # a task's box
    r"|[`_|\\~\[\]\u2190-\u21ff\u2500-\u27bf\u2b00-\u2bff\ufe0f\u20e3\U0001f000-\U0001faff]"
    r"|(?<![\d ])\*+|\*+(?![\d ])"  # stray emphasis, but not 2 * 3
)
_SENTENCE_END = re.compile(r"[.!?؟।](?=\s)|[。！？]")
_TABLE_RULE = 1  # the line under a table's head


def spoken_words(markdown: str) -> str:
    """A line for each paragraph, item or row. Empty if there is nothing to say. It blocks."""
    lines = map(_cleaned, _lines(well_formed(markdown[:LONGEST_PARSED])))
    return "\n".join(_with_pause(line) for line in lines if any(map(str.isalnum, line)))


def first_part(words: str, most_chars: int) -> str:
    """As many whole sentences as fit, or whole words if the sentences are too long for that."""
    if len(words) <= most_chars:
        return words
    ends = [end.end() for end in _SENTENCE_END.finditer(words, most_chars // 2, most_chars)]
    return words[: ends[-1] if ends else best_cut(words, 0, most_chars)]


def _lines(markdown: str) -> Iterator[str]:
    from channels.markdown.grammar import parser

    number = ""
    for token in parser().parse(markdown):
        if token.type == "list_item_open" and token.info:
            number = f"{token.info}. "
        elif token.type == "inline":
            yield from (number + _unmarked(token.content)).splitlines()
            number = ""
        elif token.type == "table":
            rows = token.content.splitlines()
            del rows[_TABLE_RULE]
            for row in rows:
                yield ", ".join(filter(None, map(str.strip, _unmarked(row).split("|"))))


def _unmarked(inline: str) -> str:
    """The text between the marks. A link gives its label, and an image its description."""
    from channels.markdown.grammar import parser, unmark_accidents

    tokens = unmark_accidents(parser().parseInline(inline)[0].children or [])
    return "".join(token.content for token in tokens)


def _cleaned(line: str) -> str:
    line = _NOT_WORDS.sub(" ", _ADDRESS.sub(r"\1", line))
    printable = "".join(" " if unicodedata.category(char) == "Cc" else char for char in line)
    return re.sub(r" (?=[.,!?](?: |$))", "", " ".join(printable.split()))


def _with_pause(line: str) -> str:
    """A synthesiser runs a heading or an item into the next line unless it ends in a stop."""
    return line if unicodedata.category(line[-1]) == "Po" and line[-1] != "%" else f"{line}."
