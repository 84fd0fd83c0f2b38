import asyncio
import re
from contextlib import closing

import pytest

from contracts.settings import Settings
from tests.support.speech import noise
from tests.support.webrtc import FRAME_SAMPLES, on_loopback, webrtc_sender
from workers.ingress import webrtc

FRAMES = 80


class LossyPath(asyncio.DatagramProtocol):
    def __init__(self, port, lost):
        self._server, self._lost, self._count = ("127.0.0.1", port), lost, 0

    def connection_made(self, transport):
        self._transport = transport

    def datagram_received(self, data, sender):
        if sender == self._server:
            self._transport.sendto(data, self._client)
            return
        self._client = sender
        is_audio = data[0] >> 6 == 2 and not 200 <= data[1] <= 207  # RTP, and not RTCP
        self._count += is_audio
        if not (is_audio and self._count in self._lost):
            self._transport.sendto(data, self._server)


async def frames_until_it_gives_up(lost):
    """None if it does not."""
    loop, pieces, errors = asyncio.get_running_loop(), [], []
    answer, outcome = loop.create_future(), asyncio.Queue()

    async def put(piece):
        pieces.append(piece)
        if len(pieces) == FRAMES:
            outcome.put_nowait(None)

    peer = webrtc.Peer(Settings(), put, errors.append, lambda: outcome.put_nowait(peer.ended_after / FRAME_SAMPLES))
    async with webrtc_sender() as sender:
        peer.connect(sender.offer, answer.set_result)
        port = re.search(r"(\d+) typ host", await answer)[1]
        path, _ = await loop.create_datagram_endpoint(lambda: LossyPath(int(port), lost), ("127.0.0.1", 0))
        with closing(path):
            detour = path.get_extra_info("sockname")[1]
            await sender.accept(answer.result().replace(f"{port} typ host", f"{detour} typ host"))
            peer.take_over()
            for _ in range(FRAMES + 20):
                await sender.send(noise(0.02, 48_000))
            found = await asyncio.wait_for(outcome.get(), 30)
            await peer.close()
    assert errors == []
    return found


@pytest.mark.parametrize(("lost", "delivered"), [({20}, None), ({20, 21}, 18), ({20, 50}, 48)])
def test_one_lost_packet_is_bridged_and_any_more_leave_the_rest_to_the_websocket(monkeypatch, lost, delivered):
    monkeypatch.setattr(webrtc, "SILENT_SECONDS", 30)
    assert on_loopback(frames_until_it_gives_up(lost)) == delivered
