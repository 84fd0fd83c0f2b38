"""A stream's peer connection: Opus in, mono PCM out. An idle ingress does not import it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

import av
from aiortc import (
    MediaStreamError,
    MediaStreamTrack,
    RTCConfiguration,
    RTCIceServer,
    RTCPeerConnection,
    RTCSessionDescription,
)

from contracts.errors import BadRequest, SaysoError
from contracts.ingress import WEBRTC_RATE
from contracts.settings import Settings
from workers.ingress import ice

PIECE_BYTES = 1920
# A loss this short becomes silence. After a longer one, the client sends the rest as packets, so no word goes missing.
MAX_GAP_SAMPLES = WEBRTC_RATE * 60 // 1000
SILENT_SECONDS = 1


class Peer:
    def __init__(
        self, settings: Settings, put: Callable[[bytes], Awaitable[None]], fail: Callable[[SaysoError], None]
    ) -> None:
        self._settings = settings
        self._put = put
        self._fail = fail
        self._samples = 0
        self._connection: RTCPeerConnection | None = None
        self._track: MediaStreamTrack | None = None
        self._receiving: asyncio.Task[None] | None = None
        self._unclaimed: asyncio.Task[None] | None = None
        self._unused = False

    @property
    def carries_audio(self) -> bool:
        return self._receiving is not None and not self._receiving.done()

    @property
    def ended_after(self) -> int | None:
        """How many samples it delivered, once it will deliver no more."""
        return self._samples if self._unused or (self._receiving and self._receiving.done()) else None

    async def answer(self, offer: str) -> str:
        if self._connection:
            raise BadRequest("A stream takes one offer.")
        # Given no list at all, aiortc would use a public STUN server.
        servers = [RTCIceServer(**server.model_dump()) for server in ice.ice_servers(self._settings)]
        connection = self._connection = RTCPeerConnection(RTCConfiguration(iceServers=servers))
        offer = ice.safe_offer(self._settings, offer)
        try:
            if offer.count("\nm=") != 1 or "\nm=audio " not in offer or "opus/48000" not in offer.lower():
                raise ValueError
            await connection.setRemoteDescription(RTCSessionDescription(offer, "offer"))
            await connection.setLocalDescription(await connection.createAnswer())
            self._track = connection.getReceivers()[0].track
            if self._track is None or connection.localDescription is None:
                raise ValueError
        except Exception:  # aiortc's parser raises whatever a malformed line trips over.
            raise BadRequest("sdp: give an offer that sends one Opus track.") from None
        self._unclaimed = asyncio.create_task(self._refuse_early_audio(self._track))
        return connection.localDescription.sdp

    def take_over(self) -> None:
        if self._track is None or self._unclaimed is None:
            raise BadRequest("Send an offer first.")
        if not (self._receiving or self._unused):
            self._unclaimed.cancel()
            self._receiving = asyncio.create_task(self._receive(self._track))

    async def close(self) -> None:
        self._unused = self._receiving is None
        if self._receiving:
            self._receiving.cancel()
            await asyncio.wait([self._receiving])
        if self._connection:
            await self._connection.close()

    async def _refuse_early_audio(self, track: MediaStreamTrack) -> None:
        """aiortc would keep all that nobody reads. Its first frames may overtake the client's `use`."""
        with suppress(MediaStreamError):
            await track.recv()
            await asyncio.sleep(SILENT_SECONDS)
            await self.close()

    async def _receive(self, track: MediaStreamTrack) -> None:
        to_mono = av.AudioResampler("s16", "mono", WEBRTC_RATE)
        due = None
        try:
            with suppress(MediaStreamError, TimeoutError):
                while isinstance(frame := await asyncio.wait_for(track.recv(), SILENT_SECONDS), av.AudioFrame):
                    position, frame.pts = frame.pts or 0, None
                    lost = max(position - due, 0) if due is not None else 0
                    if lost > MAX_GAP_SAMPLES:
                        break
                    due = position + frame.samples
                    pcm = bytes(2 * lost) + b"".join(mono.to_ndarray().tobytes() for mono in to_mono.resample(frame))
                    for start in range(0, len(pcm), PIECE_BYTES):
                        await self._put(piece := pcm[start : start + PIECE_BYTES])
                        self._samples += len(piece) // 2
        except SaysoError as error:
            self._fail(error)
