"""The ways in which a request can be made plainer, for a server that refuses the usual one."""

from enum import Enum, StrEnum


class Plain(StrEnum):
    """One simplification of a request. None removes what a person or the model wrote.

    The values are stored, so they must not change.
    """

    SHORT_CALL_IDS = "short_call_ids"
    ALTERNATING_ROLES = "alternating_roles"
    NO_STREAM_OPTIONS = "no_stream_options"
    NO_TOOL_CHOICE = "no_tool_choice"
    NO_EFFORT = "no_effort"
    NO_CACHE_FIELDS = "no_cache_fields"
    NO_OTHER_OPTIONS = "no_other_options"
    NO_REASONING = "no_reasoning"
    SHORT_ANSWERS = "short_answers"
    SIMPLE_SCHEMAS = "simple_schemas"
    NO_OUTPUT_LIMIT = "no_output_limit"
    TOOLS_IN_PROMPT = "tools_in_prompt"
    NO_SYSTEM_ROLE = "no_system_role"


class Quirk(Enum):
    """A demand of some servers that others would refuse, by the error text that reveals it."""

    TOOLS_WITHOUT_REASONING = "function tools with reasoning_effort are not supported"  # gpt-5.6
    REASONING_ON_EVERY_ANSWER = "must be passed back"  # DeepSeek
    SIGNATURE_ON_EVERY_CALL = "missing a thought_signature"  # Gemini
    ALTERNATING_ROLES = "roles must alternate"  # some chat templates


Form = frozenset[Plain]
USUAL: Form = frozenset()
SHORT_ANSWER_TOKENS = 2048

_MEANINGS = {
    Plain.SHORT_CALL_IDS: "call ids of nine letters and digits",
    Plain.ALTERNATING_ROLES: "strictly alternating roles",
    Plain.NO_STREAM_OPTIONS: "no stream_options",
    Plain.NO_TOOL_CHOICE: "no tool_choice",
    Plain.NO_EFFORT: "no reasoning_effort",
    Plain.NO_CACHE_FIELDS: "no cache fields",
    Plain.NO_OTHER_OPTIONS: "string contents and no other optional fields",
    Plain.NO_REASONING: "no stored reasoning",
    Plain.SHORT_ANSWERS: f"max_output_tokens = {SHORT_ANSWER_TOKENS}",
    Plain.SIMPLE_SCHEMAS: "simple tool schemas",
    Plain.NO_OUTPUT_LIMIT: "no max_tokens field",
    Plain.TOOLS_IN_PROMPT: 'tools in the prompt, as with tool_mode = "prompt"',
    Plain.NO_SYSTEM_ROLE: "the system prompt in the first message",
}


def described(form: Form) -> str:
    """The form in words, for the log and for `doctor`."""
    return "; ".join(meaning for plain, meaning in _MEANINGS.items() if plain in form)
