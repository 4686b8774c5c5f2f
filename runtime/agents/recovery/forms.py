"""The order in which a refused request is made plainer."""

from collections.abc import Iterator
from itertools import pairwise

from runtime.messages import Role
from runtime.providers.base import Request
from runtime.providers.form import SHORT_ANSWER_TOKENS, Form, Plain

ORDER: Form = frozenset({Plain.SHORT_CALL_IDS, Plain.ALTERNATING_ROLES})  # lossless
OPTIONS: Form = frozenset(
    {Plain.NO_STREAM_OPTIONS, Plain.NO_EFFORT, Plain.NO_CACHE_FIELDS, Plain.NO_OTHER_OPTIONS}
)
# Some servers need what these remove, so they are left out of the plainest form tried with a cut.
UNUSUAL: Form = frozenset({Plain.NO_OUTPUT_LIMIT, Plain.NO_SYSTEM_ROLE})


def simplifications(request: Request) -> Iterator[Form]:
    """The simplifications to try, cheapest first, but for those that would change nothing."""
    system, *messages = request.history.to_model_messages()
    messages += filter(None, [request.instruction])
    has_calls = any(entry.tool_calls for entry in messages)
    if has_calls or any(a.role is b.role is not Role.TOOL for a, b in pairwise(messages)):
        yield ORDER
    yield OPTIONS
    singles = {
        Plain.NO_TOOL_CHOICE: request.tools and not request.allow_tool_calls,
        Plain.NO_REASONING: any(entry.reasoning for entry in messages),
        Plain.SIMPLE_SCHEMAS: request.tools,
        Plain.SHORT_ANSWERS: request.max_output_tokens > SHORT_ANSWER_TOKENS,
        Plain.NO_OUTPUT_LIMIT: True,
        Plain.TOOLS_IN_PROMPT: request.tools or has_calls,
        Plain.NO_SYSTEM_ROLE: system.text or request.tools,
    }
    yield from (frozenset({plain}) for plain, matters in singles.items() if matters)
