"""What NATS lets through, and what it does not."""

import asyncio

import aiohttp
import pytest

from contracts import broker
from contracts.errors import SetupError
from contracts.wire import MAX_MESSAGE_BYTES
from workers.broker import open_nats


@pytest.mark.parametrize(
    "message",
    [
        b"PUB ~.cmd.\xff ~.reply.1 0\r\n",
        b"PUB ~.cmd.status ~.reply.\xff 0\r\n",
        b"PUB ~.cmd.status ~.reply.a\x0cb 0\r\n",
        b"HPUB ~.cmd.status ~.reply.1 2 2\r\nxx",
    ],
)
async def test_a_garbled_subject_or_header_leaves_the_edge_listening(chat, message):
    grant = chat.connection.grant
    connect = f'CONNECT {{"auth_token":"{grant.connect_token}","headers":true,"verbose":false}}\r\n'
    lines = b"SUB ~.reply.next 1\r\n" + message + b"\r\nPUB ~.cmd.none ~.reply.next 0\r\n\r\n"
    async with aiohttp.ClientSession() as http, http.ws_connect(grant.url) as socket:
        await socket.send_bytes(connect.encode() + lines.replace(b"~", grant.prefix.encode()))
        while b"unknown_command" not in await socket.receive_bytes(timeout=10):
            pass


async def test_a_reply_too_large_for_the_broker_is_an_error_and_not_silence(chat, db):
    request_id = (await chat.ask("Hello")).request_id
    await db.execute("UPDATE turns SET answer = repeat('a', $2) WHERE request_id = $1", request_id, MAX_MESSAGE_BYTES)
    assert (await chat.connection.request("history", {})).data["code"] == "too_large"


async def test_a_reply_just_within_the_brokers_limit_arrives(chat, db):
    request_id, size = (await chat.ask("Hello")).request_id, MAX_MESSAGE_BYTES - 2000
    await db.execute("UPDATE turns SET answer = repeat('a', $2) WHERE request_id = $1", request_id, size)
    assert len((await chat.turn(request_id)).answer) == size


async def test_a_server_that_is_too_old_is_named(servers, monkeypatch):
    monkeypatch.setattr(broker, "OLDEST_SERVER", (99, 0, 0))
    with pytest.raises(SetupError) as refused:
        async with open_nats(servers.settings):
            pass
    assert ("is too old" in refused.value.message, "99.0.0" in refused.value.action) == (True, True)


async def test_a_dead_link_with_something_left_to_send_closes_whole(chat):
    link = chat.connection.nats
    socket, session = link._transport._ws, link._transport._client
    socket._response.connection.transport.abort()
    await link.publish(f"{chat.connection.grant.prefix}.cmd.status", b"unsent")
    await link.close()
    assert session.closed
    assert (await asyncio.wait_for(chat.ask("Hello"), 30)).state == "done"
