"""The commands of the `audio` role: admit a stream, cut phrases from it, and start their workflows."""

import asyncio
from contextlib import suppress
from typing import Annotated, Literal
from uuid import UUID

import nats.errors
from nats.aio.msg import Msg
from pydantic import BaseModel, Field, TypeAdapter

from activities import launch, tracing
from activities.services import OUTAGES, Services
from contracts.audio import (
    AudioEnd,
    AudioReady,
    AudioStart,
    PhraseAccepted,
    PhraseEnd,
    PhrasePause,
    PhraseResume,
    PhraseStart,
)
from contracts.errors import Forbidden, StreamNotFound
from contracts.recording import ChunkManifest, RecordingFinish
from contracts.wire import Reply, spoken_request_id
from edge import tickets
from edge.envelopes import Route, Tasks, answer_of, reply
from edge.stream import QUIET_SECONDS, Stream
from store import drafts, joins, phrases, recordings, streams
from store.clients import Client

Boundary = Annotated[PhraseStart | PhrasePause | PhraseResume | PhraseEnd, Field(discriminator="type")]
OwnersCommand = Boundary | AudioEnd | ChunkManifest | RecordingFinish | Literal["replaced"]

RESULT_POLL_SECONDS = 0.05


class _ForOwner(BaseModel):
    """A command on its way from the edge that received it to the edge that owns the stream."""

    command: OwnersCommand


class AudioCommands:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._tasks = Tasks()
        self._streams: dict[UUID, Stream] = {}

    def routes(self) -> dict[str, Route]:
        return {
            "start": Route(TypeAdapter(AudioStart), self.start),
            "phrase": Route(TypeAdapter(Boundary), self.to_owner),
            "end": Route(TypeAdapter(AudioEnd), self.to_owner, rate_limited=False),
        }

    async def start(self, client: Client, start: AudioStart) -> Reply:
        services = self._services
        panel = tickets.verify(services.settings.require("secret"), "capability", start.ui_capability)
        if (panel.role, panel.chat_id) != ("ui", client.chat_id):
            raise Forbidden("ui_capability is not that of a UI client of this chat.")
        stream = Stream(services, client, start, panel.client_id)
        replaced = await streams.lease(services.db, client.id, stream.id, services.settings.max_microphones)
        if replaced:
            with suppress(StreamNotFound):
                await self._forward(replaced, _ForOwner(command="replaced"))
        await self._own(stream)
        if start.record:
            await self._record(stream)
        return reply(AudioReady(session_id=client.chat_id, stream_id=stream.id, sample_rate=start.sample_rate))

    async def to_owner(self, client: Client, command: OwnersCommand) -> Reply:
        stream = self._streams.get(client.id)
        if stream and not stream.stopped.is_set():
            return await self._handle(stream, command)
        stream_id = await streams.current(self._services.db, client.id)
        # A stream that has just stopped here may still hold its lease, but no longer listens for forwarded commands.
        if stream_id and not (stream and stream.id == stream_id):
            return await self._forward(stream_id, _ForOwner(command=command))
        if stream:
            return await self._handle(stream, command)
        raise StreamNotFound

    async def _handle(self, stream: Stream, command: OwnersCommand) -> Reply:
        match command:
            case PhraseEnd():
                return await self._accept(stream, command)
            case AudioEnd():
                return await self._end(stream, command)
            case "replaced":
                await stream.stop(announce=False)
            case ChunkManifest():
                # A client sends manifests only while its user's switch is on, so the first does what `record` does.
                if not stream.recorder.on and command.stream_id in (None, stream.id):
                    await stream.catch_up(command.last_seq)
                    if stream.recorder.is_asked_for_by(command):
                        await self._record(stream)
            case RecordingFinish():
                # It may come before `end`, or long before it, from a user who has turned the recording off.
                if command.stream_id == stream.id:
                    await stream.catch_up(command.packets)
                    stream.recorder.close()
            case _ if stream.stopped.is_set():
                raise stream.failure or StreamNotFound()
            case PhraseStart():
                stream.begun = command
                await joins.note_start(self._services.db, stream.id, command)
            case PhrasePause():
                await stream.await_packet(command.last_seq)
                pcm, rate = stream.audio.cut(command), stream.audio.sample_rate
                await drafts.offer(self._services.db, stream.client.chat_id, stream.id, command, pcm, rate)
            case PhraseResume():
                await drafts.withdraw(self._services.db, stream.id)
        return reply()

    async def _accept(self, stream: Stream, phrase: PhraseEnd) -> Reply:
        db, client = self._services.db, stream.client
        request_id = await phrases.find_repeat(db, client, stream.id, phrase)
        if request_id is None:
            await self._store_and_start(stream, phrase)
            request_id = await phrases.find_repeat(db, client, stream.id, phrase)
        if request_id is None:
            raise StreamNotFound
        stream.accepted.append(request_id)
        return reply(PhraseAccepted(phrase_id=phrase.phrase_id, last_seq=phrase.last_seq, request_id=request_id))

    async def _store_and_start(self, stream: Stream, phrase: PhraseEnd) -> None:
        services, client = self._services, stream.client
        context_id = stream.close_phrase(phrase)
        await stream.await_packet(phrase.last_seq)
        request_id = spoken_request_id(client.chat_id, stream.id, phrase.phrase_id)
        with tracing.stage("accept_phrase", request_id) as trace_parent:
            capture = phrases.Capture(
                request_id=request_id,
                stream_id=stream.id,
                panel_id=stream.panel_id,
                context_id=context_id,
                sample_rate=stream.audio.sample_rate,
                boundary=phrase,
                pcm=stream.audio.cut(phrase),
                timings=stream.audio.timings(phrase),
                trace_parent=trace_parent,
            )
            turn, decoded = await phrases.accept(services.db, client, capture, services.settings)
            if turn:
                # The phrase is safe now: if Temporal is away, the sweep starts its workflow.
                with suppress(*OUTAGES):
                    await launch.start_phrase(services, turn, decoded=decoded)

    async def _end(self, stream: Stream, end: AudioEnd) -> Reply:
        if not stream.stopped.is_set() or stream.failure:
            await stream.await_packet(end.last_seq)
        stopped = await stream.stop()
        with suppress(TimeoutError):
            async with asyncio.timeout(self._services.settings.asr_wait_seconds):
                while await phrases.any_pending(self._services.db, stream.accepted):
                    await asyncio.sleep(RESULT_POLL_SECONDS)
        return reply(stopped)

    async def _own(self, stream: Stream) -> None:
        nats = self._services.nats

        async def answer(message: Msg) -> None:
            command = _ForOwner.model_validate_json(message.data).command
            await message.respond((await answer_of(self._handle(stream, command))).model_dump_json().encode())

        async def receive(message: Msg) -> None:
            self._tasks.spawn(answer(message))

        async def keep() -> None:
            await stream.hold_slot()
            await forwarded.unsubscribe()
            # Commands that were already on their way are told why the stream ended.
            await asyncio.sleep(QUIET_SECONDS)
            if self._streams.get(stream.client.id) is stream:
                del self._streams[stream.client.id]

        if earlier := self._streams.get(stream.client.id):
            await earlier.stop(announce=False)
        self._streams[stream.client.id] = stream
        forwarded = await nats.subscribe(_owner_subject(stream.id), cb=receive)
        await stream.open()
        self._tasks.spawn(keep())

    async def _record(self, stream: Stream) -> None:
        stream.recorder.on = True
        await recordings.begin(self._services.db, stream.id, stream.client, stream.audio.sample_rate)
        self._tasks.spawn(stream.record())

    async def _forward(self, stream_id: UUID, command: _ForOwner) -> Reply:
        settings = self._services.settings
        patience = settings.audio_backlog_seconds + settings.asr_wait_seconds if command.command != "replaced" else 1
        try:
            answer = await self._services.nats.request(
                _owner_subject(stream_id), command.model_dump_json().encode(), patience
            )
        except (nats.errors.NoRespondersError, nats.errors.TimeoutError):
            raise StreamNotFound from None
        return Reply.model_validate_json(answer.data)


def _owner_subject(stream_id: UUID) -> str:
    return f"sayso.stream.{stream_id}"
