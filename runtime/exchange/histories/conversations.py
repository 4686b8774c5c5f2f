"""What ChatGPT's and Claude's exports share: a list of conversations, each of which is a tree."""

from collections.abc import Iterator, Mapping

from runtime.exchange.histories.stream import JsonStream, Shape

OTHER_BRANCHES = "on branches that an edit or a retry replaced"


def conversations(stream: JsonStream, shape: type[Shape]) -> Iterator[Shape]:
    """Of a list, or the one that is the whole file."""
    for number in stream.items() if stream.at_list else [1]:
        stream.place = f"conversation {number}"
        yield stream.shaped(shape, stream.value())
    stream.place = ""


def branch(parents: Mapping[str, str], leaf: str) -> list[str]:
    """The ids from the root down to the leaf."""
    path: dict[str, None] = {}
    while leaf in parents and leaf not in path:
        path[leaf], leaf = None, parents[leaf]
    return [*reversed(path)]
