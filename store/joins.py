"""Joining a plainly unfinished phrase with those that follow it in its stream.

The first phrase gathers the others, and its command gets all their words. They wait for it to decide.
"""

from dataclasses import dataclass, field
from typing import Literal
from uuid import UUID

import asyncpg

from contracts.audio import JOIN_SECONDS, PhraseStart
from contracts.errors import NoSpeech
from contracts.phrasing import is_unfinished, join_parts
from store.database import Database, Queries

# A client knows that speech has begun only after enough of it.
NOTICE_SECONDS = 0.2
# Longer than anyone speaks to an assistant, and so probably a television. It would hold up the whole chat.
MAX_UTTERANCE_SECONDS = 180


@dataclass
class Utterance:
    text: str
    age_seconds: float
    joined: list[UUID] = field(default_factory=list)
    """The request ids of the later phrases."""
    broken_off: bool = False
    """More was said, and did not get through."""


async def note_start(db: Database, stream_id: UUID, start: PhraseStart) -> None:
    await db.execute(
        """
        INSERT INTO phrase_starts VALUES ($1, $2) ON CONFLICT (stream_id) DO UPDATE
        SET start_sample = $2, noted_at = now() WHERE phrase_starts.start_sample < $2
        """,
        stream_id,
        start.start_sample,
    )


async def gather(db: Queries, request_id: UUID, phrase_seconds: float) -> Utterance | None:
    """All that belongs to a decoded phrase. None while it is too soon to say."""
    rows = await db.fetch(
        """
        SELECT request_id, state, cancel_requested, stream_id, sample_rate, start_sample, last_speech_sample, reason,
            transcript, extract(epoch FROM clock_timestamp() - spoken_at)::float AS age,
            (end_sample - last_speech_sample)::float / sample_rate AS silence
        FROM phrases JOIN turns USING (request_id),
            LATERAL (SELECT stream_id AS own, start_sample AS since FROM phrases WHERE request_id = $1) AS this
        WHERE stream_id = own AND (start_sample >= since OR start_sample = (
            SELECT max(start_sample) FROM phrases WHERE stream_id = own AND start_sample < since
        ))
        ORDER BY start_sample, turn_id
        """,
        request_id,
    )
    index = next((index for index, row in enumerate(rows) if row["request_id"] == request_id), None)
    if index is None or rows[index]["state"] != "recognising":
        return Utterance("", 0)
    if index and rows[index - 1]["state"] == "recognising" and _follows(rows[index - 1], rows[index]["start_sample"]):
        return None
    parts, later = [rows[index]], iter(rows[index + 1 :])
    broken_off = False
    while _goes_on(last := parts[-1]):
        if last["last_speech_sample"] - parts[0]["start_sample"] > MAX_UTTERANCE_SECONDS * last["sample_rate"]:
            broken_off = True
            break
        following = next(later, None)
        if following is None or not _follows(last, following["start_sample"]):
            rest = "none" if following else await _rest_of(db, last, phrase_seconds)
            if rest == "coming":
                return None
            broken_off = rest == "lost"
            break
        if following["state"] != "recognising" or following["cancel_requested"]:
            broken_off = following["state"] != "rejected"
            break
        if following["transcript"] is None:
            return None
        if rejection := following["transcript"]["rejection"]:
            broken_off = rejection != NoSpeech.code
            break
        parts.append(following)
    broken_off = broken_off or parts[-1]["reason"] == "answer"
    text = join_parts([part["transcript"]["text"] for part in parts])
    return Utterance(text, parts[-1]["age"], [part["request_id"] for part in parts[1:]], broken_off)


def _goes_on(phrase: asyncpg.Record) -> bool:
    text = phrase["transcript"]["text"]
    return bool(text) and (phrase["reason"] == "limit" or (phrase["reason"] == "pause" and is_unfinished(text)))


def _follows(phrase: asyncpg.Record, start_sample: int) -> bool:
    gap_seconds: float = (start_sample - phrase["last_speech_sample"]) / phrase["sample_rate"]
    return 0 <= gap_seconds <= JOIN_SECONDS


async def _rest_of(db: Queries, phrase: asyncpg.Record, phrase_seconds: float) -> Literal["coming", "none", "lost"]:
    """It is lost if it was begun and can no longer come."""
    is_live, start_sample, since_start = await db.fetchval(
        """
        SELECT (
            EXISTS (SELECT FROM streams WHERE id = $1 AND expires_at > now()),
            start_sample, extract(epoch FROM now() - noted_at)::float
        ) FROM (SELECT) AS one LEFT JOIN phrase_starts ON stream_id = $1
        """,
        phrase["stream_id"],
    )
    if start_sample is not None and _follows(phrase, start_sample):
        return "coming" if is_live and since_start < 2 * phrase_seconds else "lost"
    return "coming" if is_live and phrase["age"] + phrase["silence"] < JOIN_SECONDS + NOTICE_SECONDS else "none"
