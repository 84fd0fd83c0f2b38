"""One microphone on the ingress. Whichever way its audio comes, it joins one queue, and phrases come out."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from nats.aio.client import Client as Nats
from pydantic import BaseModel

from activities.speech.hints import Hint, Hints
from activities.speech.phrases import RULES, Phrase
from contracts.audio import PhraseAccepted, PhraseEnd, PhraseStart
from contracts.errors import AudioBacklog, AudioDropped, BadPacket, BadRequest, SaysoError
from contracts.ingress import (
    WEBRTC_RATE,
    IngressAck,
    IngressAnswer,
    IngressInterrupted,
    IngressStart,
    IngressStopped,
    PhraseDetails,
    Transport,
)
from contracts.recording import MeterReport
from contracts.settings import Settings
from edge.pcm import read_packet
from workers.ingress.uplink import Uplink

if TYPE_CHECKING:
    from workers.ingress.frames import Detector
    from workers.ingress.webrtc import Peer

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.5
# Less than the closing silence, so only audio that comes in a burst ever waits for its phrase's details.
DETAILS_SECONDS = 0.3


class Session:
    detector: "Detector"

    def __init__(self, settings: Settings, broker: Nats, start: IngressStart) -> None:
        self.ticket = secrets.token_urlsafe(32)
        self.uplink = Uplink(broker, start, self.fail)
        self.last_seq = 0
        self.replaced = self.held = self.ending = self._sounding = False
        self._settings = settings
        self._start = start
        self._rate = WEBRTC_RATE if start.transport == "webrtc" else start.sample_rate
        self._hints = Hints(self._rate, self._hint)
        self._queue: asyncio.Queue[tuple[bytes, bool, bool] | None] = asyncio.Queue()
        """Each piece of audio, and whether the key was held and an answer read aloud during it."""
        self._pieces = self._bytes_in = self._bytes_out = 0
        self._peer: Peer | None = None
        self._begun: PhraseStart | None = None
        self._begun_at = 0.0
        self._details: PhraseDetails | None = None
        self._described = asyncio.Event()
        self._phrase_began_by: Transport = "websocket"
        self._room = asyncio.Event()
        self._failure: asyncio.Future[SaysoError] = asyncio.get_running_loop().create_future()
        self._client: Callable[[BaseModel], None] | None = None
        self._heard_at = self._attached_at = time.monotonic()

    async def open(self) -> None:
        """Raises if the edge does not admit the stream."""
        await self.uplink.open(self._rate)
        try:
            # Loading takes a while the first time, and other streams must go on meanwhile.
            await asyncio.to_thread(self._load)
        except BaseException:
            await self.close()
            raise
        self._heard_at = self._attached_at = time.monotonic()

    @property
    def peer(self) -> "Peer":
        if self._peer is None:
            raise BadRequest("This stream was not started with the transport webrtc.")
        return self._peer

    @property
    def ack(self) -> IngressAck:
        return IngressAck(last_seq=self.last_seq, webrtc_ended_after=self._peer.ended_after if self._peer else None)

    def attach(self, client: Callable[[BaseModel], None]) -> None:
        self._client = client
        if self._begun:
            client(self._begun)

    def is_attached(self, client: Callable[[BaseModel], None]) -> bool:
        return self._client is client

    def detach(self, client: Callable[[BaseModel], None]) -> None:
        if self.is_attached(client):
            self._client = None
            # Audio must not go on without the messages about it: a phrase would miss its details and the key.
            if self._peer and self._peer.carries_audio:
                self._peer.end()

    def offer(self, sdp: str) -> None:
        self.peer.connect(sdp, lambda answer: self._send(IngressAnswer(sdp=answer)))

    def mark_speaker(self, *, sounding: bool) -> None:
        if self._peer:
            # Media can overtake the mark, or flow on while the WebSocket stalls, and the answer would become a command.
            raise BadRequest("A client that reads answers aloud starts its stream with the transport websocket.")
        self._sounding = sounding

    async def await_room(self, size: int) -> None:
        """Audio that a client sends again after a drop comes in a burst, so a full queue first makes it wait."""
        seconds = self._settings.audio_backlog_seconds
        try:
            async with asyncio.timeout(seconds):
                while (queued := self._bytes_in - self._bytes_out) and queued + size > 2 * seconds * self._rate:
                    self._room.clear()
                    await self._room.wait()
        except TimeoutError:
            raise AudioBacklog("The server fell too far behind the audio.") from None

    def add_packet(self, packet: bytes) -> None:
        if self._peer and self._peer.carries_audio:
            raise BadPacket("This stream's audio now comes by WebRTC.")
        self._add(read_packet(packet, self.last_seq + 1))
        self.last_seq += 1

    def _add(self, pcm: bytes) -> None:
        self._pieces += 1
        self._bytes_in += len(pcm)
        self._heard_at = time.monotonic()
        self._queue.put_nowait((pcm, self.held, self._sounding))

    async def _put(self, pcm: bytes) -> None:
        await self.await_room(len(pcm))
        self._add(pcm)

    def describe(self, details: PhraseDetails) -> None:
        self._details = details
        self._described.set()

    def end(self) -> None:
        self.ending = True
        self._queue.put_nowait(None)

    def fail(self, error: SaysoError) -> None:
        """An open phrase is dropped, since half a command is another command."""
        if not self._failure.done():
            self._failure.set_result(error)

    async def run(self) -> IngressStopped:
        """Returns when the stream has ended, with what its client has been told."""
        chores = [asyncio.create_task(chore) for chore in (self._listen(), self._keep_time())]
        await asyncio.wait([*chores, self._failure], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
        for chore in chores:
            if error := chore.done() and chore.exception():
                if not isinstance(error, SaysoError):
                    logger.error("Unexpected error", exc_info=error)
                self.fail(error if isinstance(error, SaysoError) else SaysoError())
            chore.cancel()
        stopped = IngressStopped(error=self._failure.result().info() if self._failure.done() else None)
        self._send(stopped)
        return stopped

    async def close(self) -> None:
        closing = self.uplink.close(self._pieces, self._bytes_in, replaced=self.replaced)
        await asyncio.gather(closing, *([self._peer.close()] if self._peer else []))

    def _load(self) -> None:
        from workers.ingress.frames import Detector

        self.detector = Detector(self._rate, self._settings.phrase_seconds, lambda: self._send(IngressInterrupted()))
        if self._start.transport == "webrtc":
            from workers.ingress.webrtc import Peer

            self._peer = Peer(self._settings, self._put, self.fail, lambda: self._send(self.ack))

    async def _listen(self) -> None:
        while piece := await self._queue.get():
            pcm, held, sounding = piece
            await self.uplink.publish(pcm)
            for phrase in self.detector.feed(pcm, held=held, sounding=sounding):
                await self._deliver(phrase)
            if speaking := self.detector.speaking:
                vocabulary = self._details.vocabulary if self._details else ()
                self._hints.follow(speaking, 0, self.uplink.last_seq, vocabulary)
            self._bytes_out += len(pcm)
            self._room.set()
        for phrase in self.detector.feed(b"", last=True):
            await self._deliver(phrase)

    async def _deliver(self, phrase: Phrase) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._described.wait(), self._begun_at + DETAILS_SECONDS - time.monotonic())
        phrase_id, found, details = self._hints.close(), phrase.boundary, self._details
        self._begun = None
        end = PhraseEnd(
            type="phrase_end",
            phrase_id=phrase_id,
            start_sample=found.start,
            end_sample=found.end,
            last_speech_sample=found.last_speech,
            last_seq=self.uplink.last_seq,
            reason=found.reason,
            vocabulary=details.vocabulary if details else [],
            vad={"provider": "silero", "resampler": "soxr", "ingress": self._phrase_began_by, **RULES.model_dump()},
            capture_timings={"vad_ms": phrase.vad_ms},
        )
        if details:
            end.context_id = details.context_id
            end.answers = details.answers if details.phrase_id == phrase_id else None
        self._send(PhraseAccepted(**await self.uplink.request("phrase", end)))

    async def _keep_time(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            now = time.monotonic()
            if self._client:
                self._attached_at = now
            if now - min(self._heard_at, self._attached_at) > self._settings.audio_drop_seconds:
                raise AudioDropped
            self._send(self.ack)
            self.uplink.tell("audio_archive", MeterReport(action="meter", readings=list(self.detector.readings)))

    def _hint(self, hint: Hint) -> None:
        self.uplink.tell("phrase", hint)
        if isinstance(hint, PhraseStart):
            self._phrase_began_by = "webrtc" if self._peer and self._peer.carries_audio else "websocket"
            self._begun, self._begun_at = hint, time.monotonic()
            self._described.clear()
            self._send(hint)

    def _send(self, message: BaseModel) -> None:
        if self._client:
            self._client(message)
