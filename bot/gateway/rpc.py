"""JSON-RPC 2.0: a text in, a text out. A method's signature is the schema of its params."""

import asyncio
import inspect
import json
import logging
import math
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import asdict, is_dataclass
from typing import Any

from runtime.tokens import well_formed

log = logging.getLogger(__name__)

PARSE_ERROR, INVALID_REQUEST, NO_SUCH_METHOD = -32700, -32600, -32601
INVALID_PARAMS, INTERNAL_ERROR, REFUSED = -32602, -32603, -32000
LARGEST_BATCH = 100

UNEXPECTED = "Something went wrong. The daemon's log says what."

Method = Callable[..., Awaitable[object]]


class RpcError(Exception):
    """A refused call: a message for the caller, and an HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def encode(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), default=_plain)


def _plain(value: Any) -> object:
    return asdict(value) if is_dataclass(type(value)) else str(value)


def decode(text: str | bytes) -> Any:
    def finite(number: str) -> float:
        if not math.isfinite(value := float(number)):
            raise ValueError("a number is not finite")
        return value

    try:
        return json.loads(text, parse_constant=finite, parse_float=finite)
    except (ValueError, RecursionError) as error:
        raise RpcError(400, f"This is not JSON: {error}.") from None


def notification(method: str, params: object) -> str:
    return encode({"jsonrpc": "2.0", "method": method, "params": params})


async def invoke(method: Method, params: list[object] | dict[str, object]) -> object:
    """Parameters are annotated `str` or `int` (a count), with or without `| None`."""
    signature = inspect.signature(method)
    try:
        bound = signature.bind(*params) if isinstance(params, list) else signature.bind(**params)
    except TypeError as error:
        takes = ", ".join(signature.parameters) or "nothing"
        raise RpcError(400, f"Bad parameters: {str(error)[:200]}. It takes {takes}.") from None
    for name, value in bound.arguments.items():
        kind = signature.parameters[name].annotation
        bad_count = isinstance(value, int) and (isinstance(value, bool) or not 0 <= value < 2**53)
        if bad_count or not isinstance(value, kind):
            shape = "a string" if isinstance("", kind) else "a whole number, 0 or more"
            raise RpcError(400, f"{name} must be {shape}.")
        bound.arguments[name] = well_formed(value) if isinstance(value, str) else value
    return await method(*bound.args, **bound.kwargs)


async def answer(text: str | bytes, methods: Mapping[str, Method]) -> str | None:
    """The response, or None if the text held only notifications. A batch runs concurrently."""
    try:
        body = decode(text)
    except RpcError as refusal:
        return encode(_failure(None, PARSE_ERROR, str(refusal)))
    if not isinstance(body, list):
        return encode(one) if (one := await _answer(body, methods)) else None
    if not 0 < len(body) <= LARGEST_BATCH:
        return encode(_failure(None, INVALID_REQUEST, f"A batch holds 1 to {LARGEST_BATCH} calls."))
    answers = await asyncio.gather(*(_answer(call, methods) for call in body))
    return encode(some) if (some := [one for one in answers if one]) else None


async def _answer(call: Any, methods: Mapping[str, Method]) -> dict[str, object] | None:
    if not isinstance(call, dict) or type(call.get("id")) not in (str, int, float, type(None)):
        return _failure(None, INVALID_REQUEST, "A call is an object; its id, a string or number.")
    number, name, params = call.get("id"), call.get("method"), call.get("params", {})
    if call.get("jsonrpc") != "2.0" or not isinstance(name, str):
        return _failure(number, INVALID_REQUEST, 'A call needs "jsonrpc": "2.0" and a method.')
    if not isinstance(params, list | dict):
        return _failure(number, INVALID_REQUEST, "params must be an object or an array.")
    if name not in methods:
        outcome = _failure(number, NO_SUCH_METHOD, f"The methods are {', '.join(methods)}.")
    else:
        try:
            outcome = {
                "jsonrpc": "2.0",
                "id": number,
                "result": await invoke(methods[name], params),
            }
        except RpcError as refusal:
            code = INVALID_PARAMS if refusal.status < 429 else REFUSED
            outcome = _failure(number, code, str(refusal))
        except Exception:
            log.exception("The gateway's method %s failed", name)
            outcome = _failure(number, INTERNAL_ERROR, UNEXPECTED)
    return outcome if "id" in call else None


def _failure(number: object, code: int, message: str) -> dict[str, object]:
    return {"jsonrpc": "2.0", "id": number, "error": {"code": code, "message": message}}
