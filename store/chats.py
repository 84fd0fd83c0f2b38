"""Chats as their owner lists, reads and deletes them."""

from uuid import UUID

from contracts.chat import OPEN_STATES, ChatSummary, History, Turn
from store import flight
from store.database import Connection, Database, Queries, transaction

# A page of the longest turns must fit in one broker message.
PAGE_TURNS = 30
LISTED_CHATS = 200

_TURNS = """
    SELECT request_id, turn_id, phrase_id, text, state, answer, error, timings,
        (SELECT json_build_object('approval_id', id, 'summary', summary, 'needs_hand', needs_hand, 'kept', kept,
                                  'resumes', CASE WHEN fingerprint IS NULL THEN name END)
         FROM approvals JOIN steps USING (call_id)
         WHERE request_id = turns.request_id AND approved IS NULL AND outcome IS NULL AND state = 'waiting'
        ) AS approval,
        ARRAY(
            SELECT json_build_object(
                'name', name, 'outcome', CASE succeeded WHEN true THEN 'ok' WHEN false THEN 'error' ELSE 'unknown' END
            ) FROM steps WHERE request_id = turns.request_id AND sent AND (for_model OR succeeded) ORDER BY step
        ) AS actions
    FROM turns
"""


async def read_turn(db: Queries, request_id: UUID) -> Turn | None:
    row = await db.fetchrow(f"{_TURNS} WHERE request_id = $1", request_id)
    return Turn(**row) if row else None


async def read_history(db: Database, chat_id: UUID, before: int | None) -> History:
    rows = await db.fetch(
        f"{_TURNS} WHERE chat_id = $1 AND turn_id < coalesce($2, 2147483647) ORDER BY turn_id DESC LIMIT $3",
        chat_id,
        before,
        PAGE_TURNS + 1,
    )
    turns = [Turn(**row) for row in reversed(rows[:PAGE_TURNS])]
    return History(turns=turns, before=turns[0].turn_id if len(rows) > PAGE_TURNS else None)


async def list_chats(db: Database, user_id: UUID) -> list[ChatSummary]:
    rows = await db.fetch(
        """
        SELECT id AS session_id, title FROM chats, LATERAL (
            SELECT left(text, 80) AS title FROM turns WHERE chat_id = chats.id AND text <> '' ORDER BY turn_id LIMIT 1
        ) AS first_turn
        WHERE user_id = $1 ORDER BY used_at DESC LIMIT $2
        """,
        user_id,
        LISTED_CHATS,
    )
    return [ChatSummary(**row) for row in rows]


async def delete_chat(db: Database, user_id: UUID, chat_id: UUID) -> bool:
    """False if the user has no such chat."""
    async with transaction(db) as connection:
        return bool(await erase(connection, user_id, chat_id))


async def erase(connection: Connection, user_id: UUID, chat_id: UUID | None = None) -> list[UUID]:
    """Deletes the content of one chat of the user, or of all, and cancels the commands that were open."""
    chat_ids: list[UUID] = await connection.fetchval(
        """
        WITH erased AS (UPDATE chats SET deleted = true WHERE user_id = $1 AND id = coalesce($2, id) RETURNING id)
        SELECT ARRAY(SELECT id FROM erased)
        """,
        user_id,
        chat_id,
    )
    await connection.execute(
        """
        WITH erased AS (DELETE FROM turns WHERE chat_id = ANY($1) RETURNING request_id, state),
            no_snapshots AS (DELETE FROM snapshots WHERE chat_id = ANY($1)),
            no_recordings AS (DELETE FROM recordings WHERE chat_id = ANY($1)),
            no_replays AS (DELETE FROM replays WHERE chat_id = ANY($1)),
            no_drafts AS (DELETE FROM drafts WHERE chat_id = ANY($1)),
            no_contexts AS (DELETE FROM contexts WHERE chat_id = ANY($1))
        INSERT INTO unsent_signals (request_id, name) SELECT request_id, 'cancel' FROM erased WHERE state = ANY($2)
        """,
        chat_ids,
        OPEN_STATES,
    )
    await flight.erase(connection, chat_ids)
    return chat_ids
