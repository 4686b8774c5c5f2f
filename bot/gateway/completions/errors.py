"""Refusals and failures in OpenAI's shape, whose status and code its clients act on."""

import math

from aiohttp import web

from bot import texts
from bot.gateway.rpc import RpcError
from runtime.agents.loop import EXPECTED_FAILURES
from runtime.agents.spend import CapReached
from runtime.providers.base import Fault, ProviderError

# What else a client may try: OpenAI's other formats, or a base URL without /v1.
UNSERVED = ("/v1/responses", "/v1/completions", "/v1/embeddings", "/chat/completions")
PATHS = ("/v1/chat/completions", "/v1/models", *UNSERVED)
# The official clients repeat a 429 or a 5xx unless they are told not to.
FINAL = {"x-should-retry": "false"}
_CODES = {401: "invalid_api_key", 413: "request_too_large", 429: "rate_limit_exceeded"}


class ApiError(RpcError):
    """An `RpcError` with the `code`, the faulty `param` and the headers of OpenAI's errors."""

    def __init__(
        self,
        status: int,
        message: str,
        code: str | None = None,
        param: str | None = None,
        headers: dict[str, str] | None = None,
    ) -> None:
        super().__init__(status, message)
        self.code = code or _CODES.get(status)
        self.param = param
        self.headers = headers

    @classmethod
    def of(cls, error: RpcError) -> "ApiError":
        return error if isinstance(error, cls) else cls(error.status, str(error))

    @property
    def body(self) -> dict[str, object]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        if self.status == 429:
            kind = self.code if self.code == "insufficient_quota" else "rate_limit_error"
        return {
            "error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}
        }

    def response(self) -> web.Response:
        return web.json_response(self.body, status=self.status, headers=self.headers)


def invalid(param: str | None, message: str, code: str | None = None) -> ApiError:
    return ApiError(400, f"{param}: {message}" if param else message, code, param)


async def refuse_unserved(_: web.Request) -> web.Response:
    told = "Only Chat Completions is served, at /v1/chat/completions: the base URL ends in /v1."
    raise ApiError(404, told, "unknown_url")


def failed(error: Exception, now: float) -> ApiError:
    """For a turn that failed. The daemon has done the retrying, so a client need not."""
    message = texts.failure(error)
    match error:
        case CapReached(gauge=gauge):
            wait = {"Retry-After": str(max(1, math.ceil(gauge.resets_at.timestamp() - now)))}
            return ApiError(429, message, "insufficient_quota", headers=FINAL | wait)
        case ProviderError(policy=True):
            return ApiError(400, message, "content_policy_violation", "messages")
        case ProviderError(fault=Fault.OVERFLOW):
            return ApiError(400, message, "context_length_exceeded", "messages")
        case ProviderError():
            return ApiError(502, message, f"provider_{error.fault}", headers=FINAL)
    return ApiError(502 if isinstance(error, EXPECTED_FAILURES) else 500, message, headers=FINAL)
