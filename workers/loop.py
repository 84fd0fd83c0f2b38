"""The event loop of a role, which keeps its UDP ports to the address that the role listens on."""

import asyncio
import socket
from typing import Any
from weakref import WeakSet

import uvloop

EVERY_ADDRESS = ("", "0.0.0.0", "::")

Address = tuple[str, int]


def family_of(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def loop_for(host: str) -> uvloop.Loop:
    return uvloop.Loop() if host in EVERY_ADDRESS else _OneAddressLoop(host)


class _OneAddressLoop(uvloop.Loop):
    """WebRTC asks for a port on each of the machine's addresses, and aiortc has no option to choose among them.

    A task's first such request gets a port on our address. The rest are refused, as for an address that has gone.
    """

    def __init__(self, host: str) -> None:
        super().__init__()
        self._host = host
        self._served: WeakSet[asyncio.Task[Any]] = WeakSet()

    async def create_datagram_endpoint(  # type: ignore[override]
        self, protocol_factory: Any, local_addr: Address | None = None, remote_addr: Address | None = None, **rest: Any
    ) -> Any:
        if remote_addr:
            # A connection, as to a TURN server: nobody else can send to it.
            return await super().create_datagram_endpoint(protocol_factory, local_addr, remote_addr, **rest)
        task = asyncio.current_task()
        if local_addr is None or task is None or task in self._served:
            raise PermissionError(f"This process takes UDP only on {self._host}.")
        self._served.add(task)
        address = (self._host, local_addr[1])
        return await super().create_datagram_endpoint(protocol_factory, address, family=family_of(self._host))
