"""One live microphone, on the edge that owns it."""

import asyncio
import time
from contextlib import suppress
from uuid import UUID, uuid4, uuid5

from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from pydantic import BaseModel

from activities import events
from activities.services import OUTAGES, Services
from contracts.audio import MUTED_SECONDS, SEQUENCE_BYTES, AudioStart, AudioStopped, PhraseEnd, PhraseStart
from contracts.errors import AudioBacklog, AudioDropped, AudioError, SaysoError, StreamNotFound
from contracts.recording import RecordingStopped
from contracts.wire import client_prefix
from edge.pcm import PcmBuffer
from edge.recorder import Recorder
from store import streams
from store.clients import Client

RENEW_SECONDS = 1
# A muted client sends nothing for MUTED_SECONDS, and then its `end`.
QUIET_SECONDS = MUTED_SECONDS + 2


class Stream:
    def __init__(self, services: Services, client: Client, start: AudioStart, panel_id: UUID) -> None:
        self.id = uuid4()
        self.client = client
        self.audio = PcmBuffer(start.sample_rate, services.settings.phrase_seconds)
        self.panel_id = panel_id
        self.begun: PhraseStart | None = None
        self.accepted: list[UUID] = []
        self.failure: SaysoError | None = None
        self.stopped = asyncio.Event()
        longest = services.settings.recording_seconds * start.sample_rate
        self.recorder = Recorder(services.db, self.id, longest, services.settings.max_recording_mebibytes << 20)
        self._services = services
        self._context_id = start.context_id
        self._prefix = client_prefix("audio", client.id)
        self._heard_at = time.monotonic()
        self._changed = asyncio.Condition()
        self._packets: Subscription | None = None

    async def open(self) -> None:
        self._packets = await self._services.nats.subscribe(f"{self._prefix}.pcm", cb=self._receive)

    def close_phrase(self, phrase: PhraseEnd) -> UUID | None:
        """Returns the tab that the phrase was spoken to."""
        if self.begun and self.begun.phrase_id == phrase.phrase_id:
            self._context_id = self.begun.context_id or self._context_id
            self.begun = None
        return phrase.context_id or self._context_id

    async def catch_up(self, sequence: int) -> bool:
        """Waits for that packet or the stream's end, since a command can overtake packets. False if neither came."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._services.settings.audio_backlog_seconds), self._changed:
                await self._changed.wait_for(lambda: self.audio.last_seq >= sequence or self.stopped.is_set())
                return True
        return False

    async def await_packet(self, sequence: int) -> None:
        if not await self.catch_up(sequence):
            await self.stop(
                AudioBacklog(f"Audio packet {sequence} did not arrive; the last was {self.audio.last_seq}.")
            )
        if self.stopped.is_set():
            raise self.failure or StreamNotFound()

    async def hold_slot(self) -> None:
        """Renews the lease until the stream stops, and stops it if its client has vanished."""
        while not self.stopped.is_set():
            patience = self._services.settings.audio_drop_seconds if self.begun else QUIET_SECONDS
            if time.monotonic() - self._heard_at > patience:
                await self.stop(AudioDropped())
            with suppress(*OUTAGES):
                if not await streams.renew(self._services.db, self.id):
                    await self.stop(StreamNotFound("The stream was replaced, or lost its slot."))
            with suppress(TimeoutError):
                await asyncio.wait_for(self.stopped.wait(), RENEW_SECONDS)

    async def record(self) -> None:
        try:
            await self.recorder.write()
        except AudioError as error:
            await self._announce("recording_stopped", RecordingStopped(stream_id=self.id, error=error.info()))

    async def stop(self, failure: SaysoError | None = None, *, announce: bool = True) -> AudioStopped:
        if not self.stopped.is_set():
            self.failure = failure
            self.stopped.set()
            self.recorder.close()
            async with self._changed:
                self._changed.notify_all()
            with suppress(*OUTAGES):
                if self._packets:
                    await self._packets.unsubscribe()
                await streams.release(self._services.db, self.id)
            if announce:
                await self._announce("stopped", self._report())
        return self._report()

    async def _announce(self, kind: str, data: BaseModel) -> None:
        await events.publish(self._services.nats, [f"{self._prefix}.events.audio"], kind, data, uuid5(self.id, kind))

    def _report(self) -> AudioStopped:
        error = self.failure.info() if self.failure else None
        return AudioStopped(ok=not error, stream_id=self.id, code=error.code if error else "audio_stopped", error=error)

    async def _receive(self, message: Msg) -> None:
        self._heard_at = time.monotonic()
        if self.stopped.is_set():
            return
        try:
            self.audio.add(message.data)
            self.recorder.add(self.audio.last_seq, message.data[SEQUENCE_BYTES:])
        except AudioError as error:
            # Unsubscribing cancels the task that runs this callback.
            await asyncio.shield(self.stop(error))
        async with self._changed:
            self._changed.notify_all()
