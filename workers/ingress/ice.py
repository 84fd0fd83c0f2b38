"""Which servers and addresses WebRTC may use."""

import ipaddress
from contextlib import suppress
from itertools import islice

from contracts.errors import BadSettings
from contracts.ingress import IceServer
from contracts.settings import Settings

MAX_CANDIDATES = 12
LOWEST_PORT = 1024


def ice_servers(settings: Settings) -> list[IceServer]:
    """STUN is left out on loopback, where a port can neither ask it nor be reached from what it would answer."""
    servers = [IceServer(urls=settings.stun_url)] if settings.stun_url and not _is_loopback(settings.host) else []
    if settings.turn_url:
        if not (settings.turn_user and settings.turn_password):
            raise BadSettings(
                "A browser uses no TURN server without a name and a password.",
                action="Set SAYSO_TURN_USER and SAYSO_TURN_PASSWORD, or unset SAYSO_TURN_URL.",
            )
        password = settings.turn_password.get_secret_value()
        servers.append(IceServer(urls=settings.turn_url, username=settings.turn_user, credential=password))
    return servers


def safe_offer(settings: Settings, sdp: str) -> str:
    """The ingress sends checks to an offer's candidates, so it keeps only those that ICE can need.

    Without STUN or TURN that is none: it only answers the browser's checks.
    """
    # As aiortc splits them, which is at more than line feeds.
    lines = sdp.splitlines()
    usable = [line for line in lines if line.startswith("a=candidate:") and _could_be_a_browser(line)]
    # A machine with many addresses must not crowd out the relay, which browsers list last.
    usable.sort(key=lambda line: " typ relay" not in line)
    kept = [line for line in lines if not line.startswith(("a=candidate", "a=end-of-candidates"))]
    kept += islice(usable, MAX_CANDIDATES if ice_servers(settings) else 0)
    return "".join(f"{line}\r\n" for line in kept)


def _could_be_a_browser(candidate: str) -> bool:
    """Never a name: looking up one under .local would be a broadcast to the server's network."""
    try:
        _, _, protocol, _, host, port, *_ = candidate.removeprefix("a=candidate:").split()
        address = ipaddress.ip_address(host)
        if protocol.lower() != "udp" or int(port) < LOWEST_PORT:
            return False
    except ValueError:
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    special = address.is_link_local or address.is_multicast or address.is_unspecified or address.is_reserved
    return not (special or address.is_loopback)


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
