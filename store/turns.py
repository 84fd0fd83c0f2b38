"""A turn's row: reading it, numbering its events, cancelling it and ending it."""

from datetime import datetime
from uuid import UUID

from pydantic import BaseModel

from contracts.chat import OPEN_STATES, TurnState
from contracts.errors import CommandClosed, ErrorInfo, NotFound
from contracts.flow import TurnRef
from contracts.wire import Timings
from store import signals
from store.database import Connection, Database, Queries, transaction

MAX_AUDIENCE = 32
# Word for word as in the index `active_turns`. A command that waits for an approval is open, but holds no place.
IN_QUEUE = "state IN ('recognising', 'queued', 'running')"

_COLUMNS = f"""
    request_id, chat_id, turn_id, phrase_id, client_id, context_id, state, text, answer, error, timings, step, sequence,
    announced, cancel_requested, submitted_at, trace_parent,
    extract(epoch FROM clock_timestamp() - coalesce(submitted_at, created_at)) * 1000 AS age_ms,
    interrupted, extract(epoch FROM now() - seen_at) AS unseen_seconds,
    (SELECT user_id FROM chats WHERE id = chat_id) AS user_id,
    ARRAY(
        SELECT id FROM clients WHERE chat_id = turns.chat_id AND role = 'ui' AND expires_at > now()
        ORDER BY expires_at DESC LIMIT {MAX_AUDIENCE}
    ) AS audience
"""


class TurnRow(BaseModel):
    request_id: UUID
    chat_id: UUID
    user_id: UUID
    turn_id: int
    phrase_id: UUID | None
    client_id: UUID
    context_id: UUID | None
    state: TurnState
    text: str
    answer: str | None
    error: ErrorInfo | None
    timings: Timings
    trace_parent: str | None
    step: int
    sequence: int
    announced: bool
    cancel_requested: bool
    submitted_at: datetime | None
    age_ms: float
    interrupted: bool
    unseen_seconds: float
    audience: list[UUID]
    """The chat's UI clients."""

    @property
    def is_failed_phrase(self) -> bool:
        return self.state == "failed" and self.submitted_at is None

    @property
    def ref(self) -> TurnRef:
        return TurnRef.model_validate(self, from_attributes=True)


async def find(db: Queries, request_id: UUID, *, lock: bool = False) -> TurnRow | None:
    row = await db.fetchrow(
        f"SELECT {_COLUMNS} FROM turns WHERE request_id = $1 {'FOR NO KEY UPDATE' if lock else ''}", request_id
    )
    return TurnRow(**row) if row else None


async def lock_open(connection: Connection, request_id: UUID) -> TurnRow:
    """Locks a command that may still act. A cancel takes the same lock, so nothing starts after one."""
    turn = await find(connection, request_id, lock=True)
    if turn is None or turn.cancel_requested or turn.state not in OPEN_STATES:
        raise CommandClosed
    return turn


async def lock_owned(connection: Connection, chat_id: UUID, request_id: UUID) -> TurnRow:
    turn = await find(connection, request_id, lock=True)
    if turn is None or turn.chat_id != chat_id:
        raise NotFound
    return turn


async def update(db: Queries, request_id: UUID, assignments: str, *values: object) -> TurnRow:
    """Applies SQL assignments, whose parameters count from $2, and returns the turn."""
    row = await db.fetchrow(
        f"UPDATE turns SET {assignments} WHERE request_id = $1 RETURNING {_COLUMNS}", request_id, *values
    )
    if row is None:
        raise CommandClosed
    return TurnRow(**row)


async def request_cancel(db: Database, chat_id: UUID, request_id: UUID) -> list[signals.UnsentSignal]:
    async with transaction(db) as connection:
        return await cancel(connection, await lock_owned(connection, chat_id, request_id))


async def cancel(connection: Connection, turn: TurnRow) -> list[signals.UnsentSignal]:
    if turn.state == "held":
        # It ends under this lock, so no Send can follow. The signal finds no workflow, and announces that.
        await update(connection, turn.request_id, "state = 'cancelled', error = NULL")
    elif turn.state in OPEN_STATES and not turn.cancel_requested:
        await update(connection, turn.request_id, "cancel_requested = true")
    else:
        return []
    return [await signals.add(connection, turn.request_id, "cancel")]


async def note_error(db: Database, request_id: UUID, error: ErrorInfo) -> None:
    """Keeps a failure's own words for `finish`, since a workflow's history carries only its code."""
    await db.execute("UPDATE turns SET error = $2 WHERE request_id = $1 AND state = 'running'", request_id, error)


async def extend_answer(connection: Connection, request_id: UUID, paragraph: str) -> None:
    """Adds to what a command has told its user before its end, unless that is what it said last."""
    await connection.execute(
        """
        UPDATE turns SET answer = concat_ws(E'\\n\\n', answer, $2::text)
        WHERE request_id = $1 AND right(coalesce(answer, ''), length($2)) <> $2
        """,
        request_id,
        paragraph,
    )


async def finish(
    db: Database, request_id: UUID, state: TurnState, error: ErrorInfo | None, timings: Timings
) -> TurnRow | None:
    """Ends a command, unless it has ended already. Returns the turn as it stands, or None if it was deleted."""
    async with transaction(db) as connection:
        turn = await find(connection, request_id, lock=True)
        if turn is None or turn.state not in OPEN_STATES:
            return turn
        if error and turn.error and turn.error.code == error.code:
            error = turn.error
        return await update(
            connection,
            request_id,
            """
            state = $2, error = $3, timings = timings || $4, purged = false,
            sequence = sequence + (submitted_at IS NOT NULL)::integer,
            answer = nullif(concat_ws(E'\\n\\n', answer, (
                SELECT CASE WHEN call_id IS NULL THEN text END FROM steps WHERE request_id = $1 AND $2 = 'done'
                ORDER BY step DESC LIMIT 1
            )), '')
            """,
            state,
            error,
            timings | {"total_ms": round(turn.age_ms, 1)},
        )


async def mark_announced(db: Database, request_id: UUID) -> None:
    await db.execute("UPDATE turns SET announced = true WHERE request_id = $1", request_id)


async def unseen(db: Database, seconds: float) -> list[TurnRow]:
    """Turns that hold a place in the queue, and that no sweep has seen for this long."""
    rows = await db.fetch(
        f"""
        SELECT {_COLUMNS} FROM turns
        WHERE {IN_QUEUE} AND seen_at < now() - make_interval(secs => $1)
        ORDER BY position
        """,
        seconds,
    )
    return [TurnRow(**row) for row in rows]


async def take_waiting(db: Database, seconds: float, count: int) -> list[TurnRow]:
    """A few of the commands that wait for an approval. Each comes round again, after this long at the soonest."""
    rows = await db.fetch(
        f"""
        UPDATE turns SET seen_at = now() WHERE request_id IN (
            SELECT request_id FROM turns WHERE state = 'waiting' AND seen_at < now() - make_interval(secs => $1)
            ORDER BY seen_at LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED
        ) RETURNING {_COLUMNS}
        """,
        seconds,
        count,
    )
    return [TurnRow(**row) for row in rows]


async def mark_seen(db: Database, request_id: UUID, late_seconds: float) -> None:
    await db.execute(
        """
        UPDATE turns SET interrupted = interrupted OR seen_at < now() - make_interval(secs => $2), seen_at = now()
        WHERE request_id = $1
        """,
        request_id,
        late_seconds,
    )
