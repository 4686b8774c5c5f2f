"""What a server's error means, whichever server it is."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial

from runtime.providers.base import Fault, ProviderError
from runtime.providers.form import USUAL, Plain
from runtime.providers.wire.error_message import message_in
from runtime.system.masking import mask
from runtime.tokens import well_formed

_DETAIL_CHARS = 600
_SHORTEST_SECRET = 4  # a header's value can be "1", and masking that would garble the error

_OVERFLOW = re.compile(
    "context_length_exceeded|maximum context length|input tokens exceed the configured limit"
    "|exceeds the context window|prompt is too long|request_too_large|exceed_context_size_error"
    "|exceeds the available context size|exceeds the maximum number of tokens allowed"
    "|exceed context limit|string_above_max_length|context size has been exceeded"
)
_WINDOW = re.compile(
    r"(?:maximum context length (?:is|of)|configured limit of|available context size \("
    r'|"n_ctx":|number of tokens allowed \(?|tokens >|context limit: [\d +]+>) ?(\d[\d,]{0,12})'
)
# A rate limit that one request exceeds by itself. "Used" stands between them when waiting helps.
_LIMIT = re.compile(r"\blimit\W{1,3}(\d[\d,]{0,12})\D.{0,40}?requested\W{1,3}(\d[\d,]{0,12})")
_TOO_LARGE = re.compile(r"request (?:is )?too large|tokens must be reduced")
# These come as 429 or 400, but no retry and no other request cures them.
_DENIED = re.compile(
    "spend_limit_reached|insufficient_quota|credit balance is too low|billing_error"
    "|authentication_error|permission_error|invalid_api_key|api key not valid"
)
_TEMPORARY = re.compile(r"in[-_ ]flight|temporar")  # OpenRouter reserves credit for running calls
_INVALID = re.compile(
    "invalid_request_error|invalid_argument|not_found_error|invalid_prompt|data_residency_mismatch"
    r'|invalid_encrypted_content|"code": "\w*(?:image|_policy)'
)
_POLICY = re.compile(
    r"content[-_ ]?(?:filter|management|exists risk)|moderation|\bsafety\b|\bunsafe\b|\bflagged\b"
    r'|(?:content|usage|use|safety|our|the)[-_ ](?:polic|guidelines)|\w_policy"|polic(?:y|ies)[-_ ]'
    r"(?:violat|reason|ground)|(?:violat|against|block)\w* [\w' ]{0,30}polic(?:y|ies)"
    r"|(?:prohibited|inappropriate|harmful|sensitive)[-_ ]content|responsibleai|inspection_?failed"
)
# Known wordings, as a shortcut. Other refusals reach the same simplifications after more tries.
_CURES = {
    Plain.SHORT_CALL_IDS: re.compile(r"tool call id was \S+ but must be"),
    Plain.ALTERNATING_ROLES: re.compile("unexpected role"),
    Plain.NO_STREAM_OPTIONS: re.compile("stream_options"),
    Plain.NO_TOOL_CHOICE: re.compile("tool_choice"),
    Plain.NO_EFFORT: re.compile(r"reasoning[._]effort|output_config"),
    Plain.NO_CACHE_FIELDS: re.compile("cache_control|prompt_cache_key"),
    Plain.NO_OUTPUT_LIMIT: re.compile(r"unsupported parameter: .?max_(?:completion_)?tokens"),
    Plain.TOOLS_IN_PROMPT: re.compile("does not support tools"),
}
# Errors in which max_tokens counts toward the credit or a rate limit.
_ALLOWANCE = re.compile("fewer max_tokens|per min")
_SHORT_ANSWERS = frozenset({Plain.SHORT_ANSWERS})


def classify(
    status: int | None,
    body: str,
    secret: str | Sequence[str] | None,
    retry_after: float | None = None,
) -> ProviderError:
    """Turn an error body into a fault. An error inside a stream has no status of its own."""
    body, code = _readable(body)
    text = body.lower()
    heading = f"HTTP {status}" if status else "error in the stream"
    detail, summary = (
        f"{heading}: {' '.join(masked(words, secret).split())[:_DETAIL_CHARS]}"
        for words in (body, message_in(body))
    )
    status = status or code
    error = partial(ProviderError, detail=detail, summary=summary, status=status or 200)
    shorter = _SHORT_ANSWERS if _ALLOWANCE.search(text) else USUAL

    if status in (None, 400, 403, 422, 451, 500) and _POLICY.search(text):
        return error(Fault.REJECTED, policy=True)
    if status == 402 and (retry_after is not None or _TEMPORARY.search(text)):
        return error(Fault.UNAVAILABLE, retry_after=retry_after)
    if status in (401, 402, 403) or _DENIED.search(text):
        return error(Fault.DENIED, cure=shorter if status == 402 else USUAL)
    if "token" in text and (sizes := _LIMIT.search(text)):
        limit, requested = map(_number, sizes.groups())
        if requested > limit > 0:
            return error(Fault.OVERFLOW, window=limit)
    if status != 429 and _OVERFLOW.search(text):
        named = _WINDOW.search(text)
        return error(Fault.OVERFLOW, window=(named and _number(named[1])) or None)
    if status == 413 or (status == 429 and _TOO_LARGE.search(text)):
        return error(Fault.OVERFLOW, cure=shorter)
    if _is_transient(status, text):
        return error(Fault.UNAVAILABLE, retry_after=retry_after)
    cure = frozenset(plain for plain, wording in _CURES.items() if wording.search(text))
    return error(Fault.REJECTED, cure=cure)


def masked(text: str, secrets: str | Sequence[str] | None) -> str:
    known = [secrets] if isinstance(secrets, str) else secrets or ()
    return mask(text, known, "[key]", shortest=_SHORTEST_SECRET)


def _number(digits: str) -> int:
    return int(digits.replace(",", ""))


def _is_transient(status: int | None, text: str) -> bool:
    if status:
        return status in (408, 409, 429) or status >= 500
    return not _INVALID.search(text)


def retry_delay(headers: Mapping[str, str]) -> float | None:
    """The seconds that `Retry-After` asks for, given as a number or as a date."""
    value = headers.get("Retry-After", "")
    try:
        seconds = float(value)
    except ValueError:
        try:
            # Against the server's own clock where it tells it, since ours may differ.
            now = parsedate_to_datetime(headers["Date"]) if "Date" in headers else datetime.now(UTC)
            seconds = (parsedate_to_datetime(value) - now).total_seconds()
        except (ValueError, TypeError, OverflowError):
            return None
    return max(0.0, seconds) if math.isfinite(seconds) else None


def _readable(body: str) -> tuple[str, int | None]:
    """The body without needless JSON escapes, and the HTTP status that it names, if any."""
    try:
        parsed = json.loads(body, object_hook=_without_echo)
    except (ValueError, RecursionError):
        return body, None
    body = well_formed(json.dumps(parsed, ensure_ascii=False))
    match parsed:
        case {"error": {"code": int(code)}} | [{"error": {"code": int(code)}}] if 400 <= code < 600:
            return body, code
    return body, None


def _without_echo(fields: dict[str, object]) -> dict[str, object]:
    """FastAPI quotes the refused value, and a chat's words must not pass for the server's."""
    return {name: value for name, value in fields.items() if name != "input" or "loc" not in fields}
