import asyncio
import socket

import pytest
import uvloop

from workers.loop import loop_for


def addresses(host, *requests):
    """The local address that each request for a UDP socket gets, or None if it is refused."""

    async def ask(request):
        try:
            transport, _ = await asyncio.get_running_loop().create_datagram_endpoint(
                asyncio.DatagramProtocol, **request
            )
        except PermissionError:
            return None
        address = transport.get_extra_info("sockname")[0]
        transport.close()
        return address

    async def ask_all():
        return [await ask(request) for request in requests]

    return uvloop.run(ask_all(), loop_factory=lambda: loop_for(host))


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_port_on_every_address_becomes_one_port_on_ours(host):
    requests = [{"local_addr": (address, 0)} for address in ("::1", "127.0.0.2", "127.0.0.3")]
    assert addresses(host, *requests) == ["127.0.0.1", None, None]


def test_no_port_is_opened_in_another_way_but_a_connection_can_be_made():
    with socket.socket(type=socket.SOCK_DGRAM) as own:
        own.bind(("127.0.0.1", 0))
        requests = {"sock": own}, {"family": socket.AF_INET}, {"remote_addr": own.getsockname()}
        assert addresses("127.0.0.1", *requests) == [None, None, "127.0.0.1"]


def test_a_role_on_every_address_gets_what_it_asks_for():
    asked = ["127.0.0.2", "127.0.0.3"]
    assert addresses("0.0.0.0", *({"local_addr": (address, 0)} for address in asked)) == asked
