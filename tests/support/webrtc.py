"""A WebRTC microphone with no browser."""

import asyncio
from contextlib import asynccontextmanager
from fractions import Fraction

import av
import uvloop
from aiortc import MediaStreamTrack, RTCConfiguration, RTCPeerConnection, RTCSessionDescription

from contracts.ingress import WEBRTC_RATE
from workers.loop import loop_for

FRAME_SAMPLES = WEBRTC_RATE // 50


def on_loopback(coroutine):
    """Runs it on a loop of its own, where aiortc opens no port on the machine's other addresses."""
    return uvloop.run(coroutine, loop_factory=lambda: loop_for("127.0.0.1"))


class Sender(MediaStreamTrack):
    kind = "audio"

    def __init__(self, connection):
        super().__init__()
        self._connection = connection
        self._frames = asyncio.Queue()
        self._samples = 0

    @property
    def offer(self):
        return self._connection.localDescription.sdp

    async def accept(self, answer):
        """Returns once it is connected."""
        connected = asyncio.Event()
        connection = self._connection
        connection.on("connectionstatechange", lambda: connection.connectionState == "connected" and connected.set())
        await connection.setRemoteDescription(RTCSessionDescription(answer, "answer"))
        await asyncio.wait_for(connected.wait(), 30)

    async def send(self, pcm):
        """Takes 20 ms of mono PCM16."""
        frame = av.AudioFrame("s16", "mono", FRAME_SAMPLES)
        frame.planes[0].update(pcm.ljust(2 * FRAME_SAMPLES, b"\0"))
        frame.sample_rate, frame.time_base, frame.pts = WEBRTC_RATE, Fraction(1, WEBRTC_RATE), self._samples
        self._samples += FRAME_SAMPLES
        await self._frames.put(frame)

    async def recv(self):
        return await self._frames.get()


@asynccontextmanager
async def webrtc_sender():
    connection = RTCPeerConnection(RTCConfiguration(iceServers=[]))
    connection.addTransceiver(sender := Sender(connection), "sendonly")
    try:
        await connection.setLocalDescription(await connection.createOffer())
        yield sender
    finally:
        await connection.close()
