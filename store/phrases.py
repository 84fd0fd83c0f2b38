"""Phrases: their audio, their transcripts, and what became of them."""

import hashlib
from datetime import datetime
from uuid import UUID

from pydantic import BaseModel

from contracts.audio import PhraseEnd
from contracts.conversation import Transcript
from contracts.errors import (
    AudioExpired,
    Conflict,
    NotFound,
    ServerBusy,
    StreamNotFound,
)
from contracts.settings import Settings
from contracts.wire import Timings
from store import contexts, drafts, queue, signals, turns
from store.clients import Client
from store.database import Database, transaction
from store.turns import TurnRow


class Capture(BaseModel):
    """A phrase as the edge cut it from a stream."""

    request_id: UUID
    stream_id: UUID
    panel_id: UUID
    sample_rate: int
    boundary: PhraseEnd
    pcm: bytes
    context_id: UUID | None
    timings: Timings
    trace_parent: str | None


class StoredAudio(drafts.Span):
    id: UUID
    stream_id: UUID
    pcm: bytes
    sample_rate: int
    length: int
    sha256: str
    insisted: bool


class FailedPhrase(BaseModel):
    phrase_id: UUID
    request_id: UUID
    user: str
    spoken_at: datetime
    seconds: float
    code: str
    has_audio: bool


async def find_repeat(db: Database, client: Client, stream_id: UUID, boundary: PhraseEnd) -> UUID | None:
    """The request id of this phrase, if it is stored already."""
    row = await db.fetchrow(
        "SELECT request_id, chat_id, stream_id, boundary FROM phrases JOIN turns USING (request_id) WHERE id = $1",
        boundary.phrase_id,
    )
    if row is None:
        return None
    moved = row["stream_id"] == stream_id and PhraseEnd(**row["boundary"]).coordinates != boundary.coordinates
    if moved or row["chat_id"] != client.chat_id:
        raise Conflict
    request_id: UUID = row["request_id"]
    return request_id


async def accept(db: Database, client: Client, capture: Capture, settings: Settings) -> tuple[TurnRow | None, bool]:
    """Stores the phrase and gives it its place in the chat.

    Returns its turn, or None if a repeat of it got there first, and whether it is decoded already.
    """
    request_id, boundary = capture.request_id, capture.boundary
    async with transaction(db) as connection:
        turn_id = await queue.next_turn_id(connection, client.chat_id)
        known, leased, waiting = await connection.fetchval(
            """
            SELECT (
                EXISTS (SELECT FROM phrases WHERE id = $1), EXISTS (SELECT FROM streams WHERE id = $2),
                (SELECT count(*) FROM turns JOIN chats ON chats.id = chat_id
                 WHERE user_id = $3 AND state = 'recognising')
            )
            """,
            boundary.phrase_id,
            capture.stream_id,
            client.user_id,
        )
        if known:
            return None, False
        if not leased:
            raise StreamNotFound
        if waiting >= settings.max_waiting_phrases:
            raise ServerBusy("Too many of your phrases are waiting for the recogniser.")
        source_page, snapshot = await contexts.take_snapshot(connection, client.chat_id, capture.context_id)
        await connection.execute(
            """
            INSERT INTO turns (
                request_id, chat_id, turn_id, phrase_id, client_id, context_id, source_page, snapshot, timings,
                trace_parent, state, text
            ) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, 'recognising', '')
            """,
            request_id,
            client.chat_id,
            turn_id,
            boundary.phrase_id,
            capture.panel_id,
            capture.context_id,
            source_page,
            snapshot,
            capture.timings,
            capture.trace_parent,
        )
        transcript = await drafts.take_if_ready(connection, capture.stream_id, boundary)
        await connection.execute(
            """
            INSERT INTO phrases (
                id, request_id, stream_id, sample_rate, boundary, bytes, sha256, pcm, spoken_at, capture,
                start_sample, last_speech_sample, end_sample, reason, vocabulary, answers, transcript
            )
            VALUES (
                $1, $2, $3, $4, $5, $6, $7, $8, now() - make_interval(secs => $9),
                (SELECT capture FROM clients WHERE id = $10), $11, $12, $13, $14, $15, $16, $17
            )
            """,
            boundary.phrase_id,
            request_id,
            capture.stream_id,
            capture.sample_rate,
            boundary,
            len(capture.pcm),
            hashlib.sha256(capture.pcm).hexdigest(),
            capture.pcm,
            boundary.age_ms / 1000,
            client.id,
            boundary.start_sample,
            boundary.last_speech_sample,
            boundary.end_sample,
            boundary.reason,
            boundary.spelled_words,
            boundary.answers,
            transcript,
        )
        return await turns.find(connection, request_id), transcript is not None


async def read_audio(db: Database, request_id: UUID) -> StoredAudio | None:
    """None if there is nothing to decode: the phrase has its transcript, or was deleted."""
    row = await db.fetchrow(
        """
        SELECT id, stream_id, pcm, sample_rate, bytes AS length, sha256, start_sample, last_speech_sample, vocabulary,
            insisted
        FROM phrases WHERE request_id = $1 AND transcript IS NULL
        """,
        request_id,
    )
    if row and row["pcm"] is None:
        raise AudioExpired
    return StoredAudio(**row) if row else None


async def save_transcript(db: Database, request_id: UUID, transcript: Transcript) -> None:
    await db.execute(
        "UPDATE phrases SET transcript = $2 WHERE request_id = $1 AND transcript IS NULL", request_id, transcript
    )


async def reopen(db: Database, chat_id: UUID, phrase_id: UUID) -> list[signals.UnsentSignal]:
    """Makes a rejected phrase wait for a decode that skips the check for speech. Any other stays as it is."""
    async with transaction(db) as connection:
        request_id = await connection.fetchval("SELECT request_id FROM phrases WHERE id = $1", phrase_id)
        if (await turns.lock_owned(connection, chat_id, request_id)).state != "rejected":
            return []
        await connection.execute("UPDATE phrases SET transcript = NULL, insisted = true WHERE id = $1", phrase_id)
        await turns.update(connection, request_id, "state = 'recognising', error = NULL, seen_at = now()")
        return [await signals.add(connection, request_id, "decode_again")]


async def mark_displayed(db: Database, chat_id: UUID, phrase_id: UUID) -> None:
    found = await db.fetchval(
        """
        UPDATE phrases SET displayed_at = coalesce(displayed_at, now()) FROM turns
        WHERE id = $2 AND turns.request_id = phrases.request_id AND chat_id = $1 RETURNING true
        """,
        chat_id,
        phrase_id,
    )
    if not found:
        raise NotFound


async def any_pending(db: Database, request_ids: list[UUID]) -> bool:
    """Whether any of these phrases has yet to announce its first result."""
    return bool(
        await db.fetchval(
            """
            SELECT true FROM phrases JOIN turns USING (request_id)
            WHERE request_id = ANY($1) AND announced_revision = 0 AND state <> 'cancelled' LIMIT 1
            """,
            request_ids,
        )
    )


async def list_failed(db: Database, since: datetime | None) -> list[FailedPhrase]:
    rows = await db.fetch(
        """
        SELECT phrase_id, request_id, users.name AS user, spoken_at, error ->> 'code' AS code,
            bytes / 2.0 / sample_rate AS seconds, pcm IS NOT NULL OR transcript IS NOT NULL AS has_audio
        FROM turns JOIN phrases USING (request_id) JOIN chats ON chats.id = chat_id JOIN users ON users.id = user_id
        WHERE state = 'failed' AND submitted_at IS NULL
            AND turns.created_at >= coalesce($1, '-infinity'::timestamptz)
        ORDER BY turns.created_at
        """,
        since,
    )
    return [FailedPhrase(**row) for row in rows]


async def find_turn(db: Database, phrase_id: UUID) -> TurnRow | None:
    request_id = await db.fetchval("SELECT request_id FROM phrases WHERE id = $1", phrase_id)
    return await turns.find(db, request_id) if request_id else None
