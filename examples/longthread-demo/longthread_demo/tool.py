"""The tool `count_words`."""

from bot.plugins import READ_ONLY, Arguments, Tool, ToolContext


class CountWordsArguments(Arguments):
    """What the model passes to `count_words`."""

    text: str


async def count_words(arguments: CountWordsArguments, context: ToolContext) -> str:
    return f"{len(arguments.text.split())} words"


COUNT_WORDS = Tool(
    "count_words", "Count the words of a text.", CountWordsArguments, count_words, READ_ONLY
)
