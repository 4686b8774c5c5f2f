"""`POST /v1/triggers/NAME`. It takes the job's own secret, and not the gateway's token."""

import hashlib
import hmac
import logging
import re
from typing import TYPE_CHECKING
from unicodedata import normalize
from urllib.parse import unquote_to_bytes

from aiohttp import web

from bot.config.jobs import TriggerSettings
from bot.gateway.auth import bearer, constant_time_equal
from bot.gateway.rpc import RpcError
from bot.texts.gateway import NOT_READY
from runtime.store.base import StoreError
from runtime.store.jobs import MOST_WAITING_CALLS, CallVerdict, TriggerCall
from runtime.system.masking import mask
from runtime.system.text import decode
from runtime.tokens import well_formed

if TYPE_CHECKING:
    from bot.app.app import App

log = logging.getLogger(__name__)

LARGEST_PAYLOAD = 256 * 1024
_FORM = re.compile(rb"(?:[\w.%+\[\]-]+=[\w.%+*~-]*(?:&|\Z))+")
_LATER = {"Retry-After": "60"}
# The same for a job that does not exist, so that a stranger learns no names.
_UNAUTHORISED = (
    "Send this job's secret as Authorization: Bearer <secret>, or sign the body with it in "
    "X-Hub-Signature-256."
)
_REFUSALS = {
    CallVerdict.NO_JOB: (503, NOT_READY),
    CallVerdict.PAUSED: (409, "The job is paused, and takes no calls until it is resumed."),
    CallVerdict.TOO_FAST: (429, "The job has had its trigger.calls_per_minute. Try again later."),
    CallVerdict.TOO_MANY: (429, f"{MOST_WAITING_CALLS} calls are waiting. Try again later."),
}


async def receive(backend: "App", request: web.Request) -> web.Response:
    name, settings = normalize("NFC", request.match_info["name"].rstrip("/")), backend.settings
    trigger = next((job.trigger for job in settings.jobs if job.name == name), None)
    trigger, body = await _authorised(request, trigger)
    if request.method != "POST":
        raise RpcError(405, "Call a trigger with POST.")
    headers = request.headers
    event = headers.get("X-GitHub-Event", "")
    event = event if re.fullmatch(r"[a-z0-9_]{1,64}", event) else ""  # it is shown unquoted
    if event == "ping":  # GitHub's test of a new webhook
        return web.json_response({"job": name, "status": "pong"})
    payload = mask(_readable(body, request, is_github=bool(event)), settings.secrets())
    key = headers.get("Idempotency-Key") or headers.get("X-GitHub-Delivery") or ""
    # A digest has a fixed size, whatever the caller puts in its key.
    key = key and hashlib.sha256(key.encode(errors="backslashreplace")).hexdigest()
    call = TriggerCall(name, key, event, payload)
    try:
        verdict = await backend.scheduler.accept(call, trigger.calls_per_minute)
    except StoreError as error:
        log.error("job:%s: a call was not stored: %s", name, error)
        raise RpcError(503, "The call could not be stored. Try again later.") from None
    if verdict not in _REFUSALS:
        return web.json_response({"job": name, "status": verdict}, status=202)
    status, message = _REFUSALS[verdict]
    log.warning("job:%s: a call was refused: %s", name, message)
    error_body = {"error": {"code": status, "message": message}}
    return web.json_response(error_body, status=status, headers=_LATER if status == 429 else None)


async def _authorised(
    request: web.Request, trigger: TriggerSettings | None
) -> tuple[TriggerSettings, bytes]:
    """The trigger and the body, which is read only for a caller who may have the secret."""
    secret = trigger.secret.get_secret_value() if trigger else ""
    has_secret = bool(secret) and constant_time_equal(bearer(request) or "", secret)
    signature = request.headers.get("X-Hub-Signature-256", "").strip().lower()
    if has_secret or signature:
        try:
            body = await request.clone(client_max_size=LARGEST_PAYLOAD).read()
        except web.HTTPRequestEntityTooLarge:
            raise RpcError(413, f"A payload may hold {LARGEST_PAYLOAD // 1024} KiB.") from None
        digest = hmac.new(secret.encode(), body, "sha256").hexdigest()
        if trigger and (has_secret or constant_time_equal(signature, f"sha256={digest}")):
            return trigger, body
    raise RpcError(401, _UNAUTHORISED)


def _readable(body: bytes, request: web.Request, *, is_github: bool) -> str:
    """A form becomes a line for each field. `curl -d` calls any text a form, so it must be one."""
    if is_github and body.startswith(b"payload="):  # GitHub's default: the JSON in one field
        body = _unquoted(body.removeprefix(b"payload="))
    elif request.content_type == "application/x-www-form-urlencoded" and _FORM.fullmatch(body):
        body = _unquoted(body.replace(b"&", b"\n"))
    return _text(body, request.charset)


def _unquoted(form: bytes) -> bytes:
    return unquote_to_bytes(form.replace(b"+", b" "))


def _text(body: bytes, charset: str | None) -> str:
    try:
        text = body.decode(charset) if charset else decode(body)
    except (ValueError, LookupError):
        told = "The payload must be text: UTF-8, or in the charset that Content-Type names."
        raise RpcError(415, told) from None
    return well_formed(text).removeprefix("\ufeff").replace("\0", "\ufffd")
