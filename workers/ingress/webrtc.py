"""A stream's peer connection: Opus in, mono PCM out. An idle ingress does not import it."""

import asyncio
import logging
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

logger = logging.getLogger(__name__)

PIECE_BYTES = 1920
# One lost packet costs two frames in aiortc, and now and then that becomes silence. Any more could change a word, so
# the client then sends the rest as packets.
MAX_GAP_SAMPLES = WEBRTC_RATE * 40 // 1000
SAMPLES_BETWEEN_GAPS = WEBRTC_RATE * 5
SILENT_SECONDS = 1
UNUSED_SECONDS = 30


class Peer:
    """It connects and disconnects in the background: with a TURN server that is down, either takes many seconds."""

    def __init__(
        self,
        settings: Settings,
        put: Callable[[bytes], Awaitable[None]],
        fail: Callable[[SaysoError], None],
        ended: Callable[[], None],
    ) -> None:
        self.ended_after: int | None = None
        """How many samples it delivered, once it will deliver no more."""
        self._settings = settings
        self._put = put
        self._fail = fail
        self._ended = ended
        self._samples = 0
        self._claimed = asyncio.Event()
        self._running: asyncio.Task[None] | None = None
        self._receiving: asyncio.Task[None] | None = None
        self._deadline: asyncio.TimerHandle | None = None

    @property
    def carries_audio(self) -> bool:
        return self._claimed.is_set() and self.ended_after is None

    def connect(self, offer: str, answered: Callable[[str], None]) -> None:
        if self._running:
            raise BadRequest("A stream takes one offer.")
        self._running = asyncio.create_task(self._run(offer, answered))

    def take_over(self) -> None:
        if self._running is None:
            raise BadRequest("Send an offer first.")
        self._claimed.set()
        self._end_in(SILENT_SECONDS)

    def end(self) -> None:
        if self.ended_after is None:
            self.ended_after = self._samples
            if self._receiving:
                self._receiving.cancel()
            self._ended()

    async def close(self) -> None:
        self.end()
        if self._running:
            await self._running

    def _end_in(self, seconds: float) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = asyncio.get_running_loop().call_later(seconds, self.end)

    async def _run(self, offer: str, answered: Callable[[str], None]) -> None:
        # Given no list at all, aiortc would use a public STUN server.
        servers = [RTCIceServer(**server.model_dump()) for server in ice.ice_servers(self._settings)]
        connection = RTCPeerConnection(RTCConfiguration(iceServers=servers))
        try:
            # Never cancelled, since a relay that was being allocated would be kept for ever.
            answer, track = await self._answer(connection, ice.safe_offer(self._settings, offer))
            if self.ended_after is None:
                answered(answer)
                self._end_in(UNUSED_SECONDS)
                self._receiving = asyncio.create_task(self._receive(track))
                with suppress(asyncio.CancelledError, MediaStreamError):
                    await self._receiving
        except SaysoError as error:
            self._fail(error)
        finally:
            self.end()
            await connection.close()

    async def _answer(self, connection: RTCPeerConnection, offer: str) -> tuple[str, MediaStreamTrack]:
        try:
            if offer.count("\nm=") != 1 or "\nm=audio " not in offer or "opus/48000" not in offer.lower():
                raise ValueError
            await connection.setRemoteDescription(RTCSessionDescription(offer, "offer"))
            await connection.setLocalDescription(await connection.createAnswer())
            answer, track = connection.localDescription, connection.getReceivers()[0].track
            if answer is None or track is None:
                raise ValueError
        except Exception:  # aiortc's parser raises whatever a malformed line trips over.
            raise BadRequest("sdp: give an offer that sends one Opus track.") from None
        if self._settings.turn_url and " typ relay" not in answer.sdp:
            logger.warning("The TURN server gave no relay. Check SAYSO_TURN_URL, its user and its password")
        return answer.sdp, track

    async def _receive(self, track: MediaStreamTrack) -> None:
        to_mono = av.AudioResampler("s16", "mono", WEBRTC_RATE)
        due, whole_until = None, 0
        while isinstance(frame := await track.recv(), av.AudioFrame):
            self._end_in(SILENT_SECONDS)
            # The first frames may overtake the client's `use`. Not for long: aiortc keeps all that nobody reads.
            await self._claimed.wait()
            position, frame.pts = frame.pts or 0, None
            lost = max(position - due, 0) if due is not None else 0
            if lost:
                if lost > MAX_GAP_SAMPLES or self._samples < whole_until:
                    return
                whole_until = self._samples + SAMPLES_BETWEEN_GAPS
            due = position + frame.samples
            pcm = bytes(2 * lost) + b"".join(mono.to_ndarray().tobytes() for mono in to_mono.resample(frame))
            for start in range(0, len(pcm), PIECE_BYTES):
                await self._put(piece := pcm[start : start + PIECE_BYTES])
                self._samples += len(piece) // 2
