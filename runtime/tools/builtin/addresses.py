"""Which addresses `web_fetch` may connect to."""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_NAT64 = ip_network("64:ff9b::/96")
_UNICAST = ip_network("2000::/3")
# Older Pythons call parts of these global.
_SPECIAL = tuple(map(ip_network, ("192.0.0.0/24", "2001::/23", "2002::/16", "3fff::/20")))


def _reached(text: str) -> IPv4Address | IPv6Address:
    """An IPv6 address may be a wrapping of the IPv4 address that a connection ends at."""
    address = ip_address(text)
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address


def may_connect(host: str, address: str, listed: Sequence[str]) -> bool:
    """`host` is the URL's, and led to `address`. `listed` holds the admin's names and networks."""
    reached = _reached(address)
    if any(reached in ip_network(p) if "/" in p else p == host.rstrip(".") for p in listed):
        return True
    if reached.version == 6 and reached not in _UNICAST:
        return False
    return (
        reached.is_global and not reached.is_multicast and not any(reached in n for n in _SPECIAL)
    )
