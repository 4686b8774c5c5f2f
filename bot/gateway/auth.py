"""What every request passes first: the origin check, the token or cookie, and errors as JSON."""

import hashlib
import hmac
import logging
import re
import secrets
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.gateway.completions import errors as openai_errors
from bot.gateway.rpc import UNEXPECTED, RpcError
from bot.gateway.signouts import SignOuts
from runtime.system.clock import Clock

log = logging.getLogger(__name__)

STATIC = Path(__file__).parent / "static"
SIGNED_IN_FOR = 30 * 86_400
OWN_SECRET = "own-secret"  # the name of a route whose handler checks the caller itself
_PAGES = "/", "/sign-in", "/sign-out"
_POLICY = (
    "default-src 'none'; script-src {}; style-src {}; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY.format("'self'", "'self'"),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def _bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def constant_time_equal(given: str, wanted: str) -> bool:
    """Compare digests, so that not even the length shows in the time taken."""
    return hmac.compare_digest(*(hashlib.sha256(_bytes(text)).digest() for text in (given, wanted)))


def bearer(request: web.Request) -> str | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def _error(request: web.Request, refusal: RpcError) -> web.Response:
    if request.path.startswith(openai_errors.PATHS):
        return openai_errors.ApiError.of(refusal).response()
    body = {"error": {"code": refusal.status, "message": str(refusal)}}
    return web.json_response(body, status=refusal.status)


def _inline(page: str, tag: str) -> str:
    """The policy's name for the text of the page's one such element."""
    digest = hashlib.sha256(re.split(f"</?{tag}>", page)[1].encode()).digest()
    return f"'sha256-{b64encode(digest).decode()}'"


def _sign_in_form(wrong: bool) -> web.Response:
    """The page's style and script are inline, because the static files need the token too."""
    page = (STATIC / "sign-in.html").read_text()
    policy = _POLICY.format(_inline(page, "script"), _inline(page, "style"))
    return web.Response(
        status=401,
        text=page.replace('"alert" hidden', '"alert"') if wrong else page,
        content_type="text/html",
        headers={"Content-Security-Policy": policy},
    )


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    if response.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"


class Authenticator:
    """The gateway's middleware for the origin, token and cookie, and its sign-in handlers."""

    def __init__(
        self, token: str, origins: Sequence[str], clock: Clock, *, sign_outs: SignOuts | None = None
    ) -> None:
        self._sign_outs = sign_outs or SignOuts()
        self._token = token
        self._origins = {origin.lower() for origin in origins}
        self._clock = clock
        # Browsers share cookies between ports, so two daemons on one host need two names.
        self._cookie = f"longthread-{self._signature('name')[:8]}"

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            is_open = request.path == "/healthz" or request.match_info.route.name == OWN_SECRET
            if is_open or await self._admits(request):
                return await handler(request)
            if request.path in _PAGES and "html" in request.headers.get("Accept", ""):
                return _sign_in_form(wrong=(request.method, request.path) == ("POST", "/sign-in"))
            raise RpcError(401, "Send the gateway's token as Authorization: Bearer <token>.")
        except RpcError as refusal:
            return _error(request, refusal)
        except web.HTTPError as error:
            return _error(request, RpcError(error.status, error.text or error.reason))
        except (ConnectionError, web.RequestPayloadError):
            return _error(request, RpcError(400, "The request's body is cut off or malformed."))
        except Exception:
            log.exception("A request to the gateway failed")
            return _error(request, RpcError(500, UNEXPECTED))

    async def sign_in(self, request: web.Request) -> web.Response:
        """The cookie is an expiry date and an id, signed with the token."""
        # A browser that signs in again keeps its id, so that one sign-out ends all its tabs.
        sign_in = self._sign_in_of(request) or secrets.token_hex(16)
        claim = f"{int(self._clock.now()) + SIGNED_IN_FOR}.{sign_in}"
        response = web.Response(status=303, headers={"Location": "/"})
        response.set_cookie(
            self._cookie,
            f"{claim}.{self._signature(claim)}",
            max_age=SIGNED_IN_FOR,
            httponly=True,
            samesite="Strict",
            secure=request.headers.get("Origin", "").startswith("https:"),
        )
        return response

    async def sign_out(self, _: web.Request) -> web.Response:
        """End the sign-in itself, so that a copy of its cookie is void too."""
        request = _  # the parameter's name is released
        if sign_in := self._sign_in_of(request):
            now = self._clock.now()
            self._sign_outs.add(sign_in, now, now + SIGNED_IN_FOR)
        response = web.Response(status=303, headers={"Location": "/"})
        response.del_cookie(self._cookie)
        return response

    def still_admits(self, request: web.Request) -> bool:
        """Whether a request that was let in, such as a socket's, would still be."""
        return bearer(request) is not None or bool(self._sign_in_of(request))

    async def _admits(self, request: web.Request) -> bool:
        origin = request.headers.get("Origin", "").lower()
        ours = {f"{scheme}://{request.host.lower()}" for scheme in ("http", "https")}
        if origin and origin not in ours | self._origins:
            raise RpcError(
                403, "This comes from another site. Behind a proxy, set gateway.origins."
            )
        if (token := bearer(request)) is not None:
            return constant_time_equal(token, self._token)
        if request.path == "/sign-in":
            is_form = request.content_type == "application/x-www-form-urlencoded"
            try:
                form = await request.clone(client_max_size=4096).post() if is_form else None
            except (ValueError, LookupError):  # the body is not in the character set that it names
                return False
            return constant_time_equal(
                str(form.get("token", "") if form else "").strip(), self._token
            )
        # Browsers send Origin with every POST and WebSocket. Without it, a cookie only permits
        # reading.
        if not origin and (request.method not in ("GET", "HEAD") or "Upgrade" in request.headers):
            return False
        return bool(self._sign_in_of(request))

    def _sign_in_of(self, request: web.Request) -> str | None:
        """The id in the request's cookie, if that is ours and has not run out or been ended."""
        claim, _, signature = request.cookies.get(self._cookie, "").rpartition(".")
        if not constant_time_equal(signature, self._signature(claim)):
            return None
        until, _, sign_in = claim.partition(".")
        sign_in = sign_in or until  # a released version's cookie has no id
        return (
            sign_in if int(until) > self._clock.now() and sign_in not in self._sign_outs else None
        )

    def _signature(self, text: str) -> str:
        return hmac.new(_bytes(self._token), _bytes(f"cookie {text}"), "sha256").hexdigest()
