"""Connecting directly, or through an HTTP or SOCKS proxy."""

import ipaddress
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from pydantic import SecretStr


def connector(proxy: SecretStr | None, **options: Any) -> aiohttp.TCPConnector:
    """A proxy's failures are aiohttp's usual connection errors."""
    if proxy is None:
        return aiohttp.TCPConnector(**options)
    from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError

    class Connector(ProxyConnector):
        async def connect(self, *arguments: Any, **named: Any) -> Any:
            try:
                return await super().connect(*arguments, **named)
            except (ProxyError, ProxyConnectionError, ProxyTimeoutError, EOFError) as error:
                raise aiohttp.ClientConnectionError(f"the proxy failed: {error}") from None

    # The proxy looks names up too: where it is needed, DNS is often blocked as well.
    return Connector.from_url(proxy.get_secret_value(), rdns=True, **options)


def proxy_from_environment(address: str) -> str | None:
    """Honour the proxy variables. aiohttp's `trust_env` would also send logins from `.netrc`."""
    parts = urlsplit(address)
    host = parts.hostname or ""
    try:
        loopback = ipaddress.ip_address(host).is_loopback
    except ValueError:
        loopback = host == "localhost"
    proxy = None if loopback or proxy_bypass(host) else getproxies().get(parts.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
