"""What a server's error means, whichever server it is."""

import json
import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from runtime.context.estimate import well_formed
from runtime.providers.base import Fault, ProviderError

_DETAIL_CHARS = 600

_OVERFLOW = re.compile(
    "context_length_exceeded|maximum context length|input tokens exceed the configured limit"
    "|exceeds the context window|prompt is too long|request_too_large|exceed_context_size_error"
    "|exceeds the available context size|exceeds the maximum number of tokens allowed"
    "|exceed context limit|string_above_max_length"
)
_WINDOW = re.compile(
    r"(?:maximum context length (?:is|of)|configured limit of|available context size \("
    r'|"n_ctx":|number of tokens allowed \(?|tokens >|context limit: [\d +]+>) ?(\d[\d,]{0,12})'
)
# These come as 429 or 400, but no retry and no other request cures them.
_DENIED = re.compile(
    "spend_limit_reached|insufficient_quota|credit balance is too low|billing_error"
    "|authentication_error|permission_error|invalid_api_key|api key not valid"
)
_INVALID = re.compile(
    "invalid_request_error|invalid_argument|not_found_error|invalid_prompt|data_residency_mismatch"
    r'|invalid_encrypted_content|"code": "\w*(?:image|_policy)'
)


def classify(
    status: int | None, body: str, secret: str | None, retry_after: float | None = None
) -> ProviderError:
    """Turn an error body into a fault. An error inside a stream has no status of its own."""
    body, code = _readable(body)
    text = body.lower()
    if secret:
        body = body.replace(json.dumps(secret)[1:-1], "[key]").replace(secret, "[key]")
    detail = f"HTTP {status}" if status else "error in the stream"
    detail += ": " + " ".join(body.split())[:_DETAIL_CHARS]
    status = status or code

    if status in (401, 402, 403) or _DENIED.search(text):
        return ProviderError(Fault.DENIED, detail)
    if status == 413 or (status != 429 and _OVERFLOW.search(text)):
        named = _WINDOW.search(text)
        window = int(named[1].replace(",", "")) if named else None
        return ProviderError(Fault.OVERFLOW, detail, window=window or None)
    if _may_pass(status, text):
        return ProviderError(Fault.UNAVAILABLE, detail, retry_after=retry_after)
    return ProviderError(Fault.REJECTED, detail)


def _may_pass(status: int | None, text: str) -> bool:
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
        parsed = json.loads(body)
    except (ValueError, RecursionError):
        return body, None
    body = well_formed(json.dumps(parsed, ensure_ascii=False))
    match parsed:
        case {"error": {"code": int(code)}} | [{"error": {"code": int(code)}}] if 400 <= code < 600:
            return body, code
    return body, None
