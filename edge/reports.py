"""`audio_archive`: what a microphone's client reports for the diagnostics, and for its full recording."""

from contextlib import suppress
from typing import Annotated

from pydantic import Field, TypeAdapter

from contracts.audio import CaptureReport
from contracts.errors import StreamNotFound
from contracts.recording import ChunkManifest, MeterReport, RecordingFinish
from contracts.wire import Reply
from edge import recorder
from edge.audio import AudioCommands
from edge.envelopes import Route, reply
from store import recordings, streams
from store.clients import Client
from store.database import Database

Report = Annotated[CaptureReport | MeterReport | ChunkManifest | RecordingFinish, Field(discriminator="action")]


class AudioReports:
    def __init__(self, db: Database, audio: AudioCommands) -> None:
        self._db = db
        self._audio = audio

    def routes(self) -> dict[str, Route]:
        return {"audio_archive": Route(TypeAdapter(Report), self.take)}

    async def take(self, client: Client, report: Report) -> Reply:
        db = self._db
        match report:
            case CaptureReport(action="settings"):
                await streams.note_capture(db, client.id, report)
            case CaptureReport():
                pass  # The monitor tells a live microphone by its stream.
            case MeterReport():
                await streams.note_readings(db, client.id, report.readings)
            case ChunkManifest():
                if report.first_seq == 1:
                    await self._tell_stream(client, report)
                await recordings.add_manifest(db, await recordings.find_own(db, client, report.stream_id), report)
            case RecordingFinish():
                recording_id = await recordings.find_own(db, client, report.stream_id)
                await self._tell_stream(client, report.model_copy(update={"stream_id": recording_id}))
                return reply(await recorder.finalise(db, recording_id, report))
        return reply()

    async def _tell_stream(self, client: Client, report: ChunkManifest | RecordingFinish) -> None:
        """A report may come after its stream has ended."""
        with suppress(StreamNotFound):
            await self._audio.to_owner(client, report)
