"""The HTTP routes behind the diagnostics pages. Each takes the access token as its bearer."""

import struct
from collections.abc import AsyncIterator
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import AwareDatetime, BaseModel, TypeAdapter

from activities.services import Services
from contracts import bundle
from contracts.audio import Count
from contracts.diagnostics import Archive, Monitor, Overview, PhraseRecord, Replay
from edge import viewing
from edge.bearer import bearer_token
from edge.http import HEADERS, read_body
from edge.parsing import parse
from edge.rate import RateLimit
from edge.replays import REPLAY_COMMAND, Replays
from store import archive, clients, users
from store.archive import Person

MONITORED_PHRASES = 10
MARKED_PHRASES = 2000


class _Query(BaseModel):
    user: str | None = None
    before: AwareDatetime | None = None
    start: Count = 0
    end: Count | None = None


_QUERY = TypeAdapter(_Query)
_ID = TypeAdapter(UUID)


async def _query(request: Request) -> _Query:
    return parse(_QUERY, dict(request.query_params))


Query = Annotated[_Query, Depends(_query)]


def diagnostics_routes(services: Services, rate: RateLimit, replays: Replays) -> APIRouter:
    router = APIRouter(prefix="/diagnostics")
    db, settings = services.db, services.settings

    async def sign_in(request: Request) -> Person:
        user_id = await clients.token_owner(db, bearer_token(request))
        rate.charge(user_id)
        return await archive.person(db, user_id=user_id)

    signed_in = Depends(sign_in)

    @router.get("")
    async def page() -> Response:
        # The page fetches audio with its token, and plays its own copy.
        policy = {"Content-Security-Policy": f"{HEADERS['Content-Security-Policy']}; media-src blob:"}
        return FileResponse(bundle.WEB_PAGES / "diagnostics.html", headers=policy)

    @router.get("/overview")
    async def overview(viewer: Person = signed_in) -> Overview:
        return Overview(
            user=viewer.name,
            users=[user.name for user in await users.list_users(db)] if viewer.operator else [viewer.name],
            compare_models=settings.compare_models,
            max_recording_mebibytes=settings.max_recording_mebibytes,
            workflows_url=settings.workflows_url if viewer.operator else None,
            looks=await archive.looks_at(db, viewer.id),
        )

    @router.get("/monitor")
    async def monitor(query: Query, viewer: Person = signed_in) -> Monitor:
        owner_id = await viewing.open_pages(db, viewer, query.user, "monitor")
        return Monitor(
            microphones=await archive.live_microphones(db, owner_id),
            phrases=await archive.list_phrases(db, owner_id, MONITORED_PHRASES),
        )

    @router.get("/archive")
    async def read_archive(query: Query, viewer: Person = signed_in) -> Archive:
        owner_id = await viewing.open_pages(db, viewer, query.user, "archive")
        return await archive.read_page(db, owner_id, query.before)

    @router.get("/audio/{audio_id}")
    async def download(audio_id: str, query: Query, viewer: Person = signed_in) -> Response:
        audio = await viewing.open_audio(db, viewer, parse(_ID, audio_id), "listen")
        start, end = audio.span(query.start, query.end)
        header = _wav_header(audio.sample_rate, 2 * (end - start))

        async def wav() -> AsyncIterator[bytes]:
            yield header
            async for pcm in archive.read_audio(db, audio, start, end):
                yield pcm

        # With its length promised, a download that breaks off is an error to any HTTP client.
        length = {"Content-Length": str(len(header) + 2 * (end - start))}
        return StreamingResponse(wav(), media_type="audio/wav", headers=length)

    @router.get("/audio/{audio_id}/phrases")
    async def phrases_within(audio_id: str, viewer: Person = signed_in) -> list[PhraseRecord]:
        audio = await viewing.open_audio(db, viewer, parse(_ID, audio_id), "listen")
        return await archive.list_phrases(db, audio.owner_id, MARKED_PHRASES, stream_id=audio.id)

    @router.delete("/audio/{audio_id}")
    async def delete(audio_id: str, viewer: Person = signed_in) -> dict[str, str]:
        await archive.delete_audio(db, await viewing.open_audio(db, viewer, parse(_ID, audio_id), "delete"))
        return {}

    @router.post("/replay")
    async def replay(request: Request, viewer: Person = signed_in) -> Replay:
        return await replays.run(viewer, await read_body(request, REPLAY_COMMAND))

    return router


def _wav_header(sample_rate: int, pcm_bytes: int) -> bytes:
    mono_pcm16 = struct.pack("<HHIIHH", 1, 1, sample_rate, 2 * sample_rate, 2, 16)
    riff = struct.pack("<4sI4s4sI", b"RIFF", 36 + pcm_bytes, b"WAVE", b"fmt ", len(mono_pcm16))
    return riff + mono_pcm16 + struct.pack("<4sI", b"data", pcm_bytes)
