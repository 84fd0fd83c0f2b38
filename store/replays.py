"""Ranges of stored audio that are being decoded again, and what each model made of them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from uuid import UUID

import asyncpg
from pydantic import BaseModel

from contracts.conversation import Transcript
from contracts.diagnostics import Replay, ReplayResult
from contracts.errors import AudioExpired, NotFound, ServerBusy
from store.archive import Audio
from store.database import Database, Lock, transaction


class ReplayAudio(BaseModel):
    pcm: bytes
    sample_rate: int
    vocabulary: str
    models: list[str | None]


async def add(
    db: Database, replay_id: UUID, asker_id: UUID, audio: Audio, pcm: bytes, models: list[str | None]
) -> None:
    """An asker's earlier replay goes, so copies cannot pile up. Audio that was deleted meanwhile is not copied."""
    source = "recordings WHERE id = $1" if audio.is_recording else "phrases WHERE id = $1 AND pcm IS NOT NULL"
    async with transaction(db) as connection:
        # The chat first, as when it is deleted.
        await connection.execute("SELECT FROM chats WHERE id = $1 FOR SHARE", audio.chat_id)
        if not await connection.fetchval(f"SELECT true FROM {source} FOR SHARE", audio.id):
            raise AudioExpired
        await connection.execute(
            """
            WITH earlier AS (DELETE FROM replays WHERE asker_id = $4)
            INSERT INTO replays VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
            """,
            replay_id,
            audio.chat_id,
            audio.id,
            asker_id,
            audio.sample_rate,
            audio.vocabulary,
            pcm,
            models,
        )


async def read_audio(db: Database, replay_id: UUID) -> ReplayAudio:
    row = await db.fetchrow("SELECT pcm, sample_rate, vocabulary, models FROM replays WHERE id = $1", replay_id)
    if row is None:
        raise AudioExpired
    return ReplayAudio(**row)


async def save_result(db: Database, replay_id: UUID, position: int, transcript: Transcript) -> None:
    with suppress(asyncpg.ForeignKeyViolationError, asyncpg.UniqueViolationError):
        await db.execute("INSERT INTO replay_results VALUES ($1, $2, $3)", replay_id, position, transcript)


async def read(db: Database, either_id: UUID, asker_id: UUID) -> Replay:
    """The results so far. Only its workflow knows whether it has finished."""
    replay = await db.fetchrow(
        "SELECT id, stream_id, models FROM replays WHERE $1 IN (id, stream_id) AND asker_id = $2", either_id, asker_id
    )
    if replay is None:
        raise NotFound("You have no replay with that id.")
    rows = await db.fetch("SELECT position, transcript FROM replay_results WHERE replay_id = $1", replay["id"])
    found = {row["position"]: row["transcript"] for row in rows}
    results = [
        ReplayResult(model=model, transcript=found.get(n), error=None) for n, model in enumerate(replay["models"])
    ]
    return Replay(stream_id=replay["stream_id"], phrase_id=replay["id"], finished=False, results=results)


@asynccontextmanager
async def slot(db: Database) -> AsyncIterator[None]:
    """One replay runs at a time, across all processes. A process that dies gives the slot back."""
    async with transaction(db) as connection:
        if not await connection.fetchval("SELECT pg_try_advisory_xact_lock($1::bigint)", Lock.REPLAY):
            raise ServerBusy("Another replay is running.", action="Run this again when it has finished.")
        yield
