"""Admission and order. Slots are counted from the turns themselves, under one lock, so none can leak."""

from collections.abc import Awaitable, Callable
from uuid import UUID

from contracts.chat import ChatMessage
from contracts.errors import ChatDeleted, Conflict, ServerBusy
from contracts.phrasing import parse_direct
from contracts.settings import Settings
from store import contexts, turns
from store.clients import Client
from store.database import Connection, Database, Lock, transaction
from store.turns import IN_QUEUE, TurnRow

# Assignments for a turn that takes or keeps its place as a command.
FRESH = "state = 'queued', error = NULL, seen_at = now()"
AT_THE_BACK = "position = nextval('queue_positions')"

# Runs in the transaction in which a turn becomes a command.
OnAccept = Callable[[Connection, TurnRow], Awaitable[None]]


async def admit_message(
    db: Database,
    client: Client,
    message: ChatMessage,
    settings: Settings,
    trace_parent: str | None,
    on_accept: OnAccept,
) -> TurnRow | None:
    """Stores a command's receipt, or releases a held phrase. None means that it was there already."""
    async with transaction(db, Lock.QUEUE) as connection:
        known = await connection.fetchrow(
            "SELECT chat_id = $2 AND text = $3 AS same, state FROM turns WHERE request_id = $1",
            message.request_id,
            client.chat_id,
            message.text,
        )
        if known and not known["same"]:
            raise Conflict
        if known and known["state"] != "held":
            return None
        if busy := await refusal(connection, client.chat_id, message.text, settings):
            raise busy
        turn_id = await next_turn_id(connection, client.chat_id)
        source_page, snapshot = await contexts.take_snapshot(connection, client.chat_id, message.context_id)
        await connection.execute(
            """
            INSERT INTO turns (request_id, chat_id, turn_id, client_id, state, text)
            VALUES ($1, $2, $3, $4, 'queued', $5) ON CONFLICT (request_id) DO NOTHING
            """,
            message.request_id,
            client.chat_id,
            turn_id,
            client.id,
            message.text,
        )
        turn = await turns.update(
            connection,
            message.request_id,
            f"""
            {FRESH}, {AT_THE_BACK}, submitted_at = now(), cancel_requested = false, interrupted = false,
            turn_id = $2, client_id = $3, context_id = $4, source_page = $5, snapshot = $6, trace_parent = $7
            """,
            turn_id,
            client.id,
            message.context_id,
            message.source_page or source_page,
            snapshot,
            trace_parent,
        )
        await on_accept(connection, turn)
        return turn


async def next_turn_id(connection: Connection, chat_id: UUID) -> int:
    """Also locks the chat, so that a deletion either sees the new turn or stops it."""
    turn_id: int | None = await connection.fetchval(
        """
        UPDATE chats SET last_turn_id = last_turn_id + 1, used_at = now() WHERE id = $1 AND NOT deleted
        RETURNING last_turn_id
        """,
        chat_id,
    )
    if turn_id is None:
        raise ChatDeleted
    return turn_id


async def refusal(connection: Connection, chat_id: UUID, text: str, settings: Settings) -> ServerBusy | None:
    """Why the chat cannot have one more command now. Stop and answers to approvals are never refused."""
    if (direct := parse_direct(text)) and direct.is_about_the_chat:
        asking = "SELECT true FROM turns WHERE chat_id = $1 AND state = 'waiting' LIMIT 1"
        if direct.verb == "stop" or await connection.fetchval(asking, chat_id):
            return None
    everywhere, in_chat, cancelled = await connection.fetchval(
        """
        SELECT (count(*), count(*) FILTER (WHERE here), count(*) FILTER (WHERE here AND cancel_requested))
        FROM (SELECT chat_id = $1 AS here, cancel_requested FROM turns WHERE state IN ('queued', 'running')) AS open
        """,
        chat_id,
    )
    # A cancelled command makes way for its correction before it has ended, but only so many may be ending at once.
    if in_chat - min(cancelled, settings.max_open_per_chat) >= settings.max_open_per_chat:
        return ServerBusy("This chat has too many commands open.")
    if everywhere >= settings.max_running_commands + settings.max_waiting_commands:
        return ServerBusy("The server's queue is full.")
    return None


async def claim_slot(db: Database, request_id: UUID, max_running: int) -> TurnRow:
    """Sets a queued command running if it is first in its chat and a slot is its due.

    Free slots go to the users who hold the fewest, and then to the oldest commands.
    """
    async with transaction(db, Lock.QUEUE) as connection:
        turn = await turns.lock_open(connection, request_id)
        is_due = turn.state == "queued" and await connection.fetchval(
            f"""
            WITH heads AS (
                SELECT DISTINCT ON (chat_id) request_id, user_id, state, position
                FROM turns JOIN chats ON chats.id = chat_id
                WHERE {IN_QUEUE} ORDER BY chat_id, position
            ), ranked AS (
                SELECT *, row_number() OVER (PARTITION BY user_id ORDER BY state <> 'running', position) AS share
                FROM heads WHERE state <> 'recognising'
            )
            SELECT $1 IN (SELECT request_id FROM ranked ORDER BY state <> 'running', share, position LIMIT $2)
            """,
            request_id,
            max_running,
        )
        if not is_due:
            return turn
        return await turns.update(
            connection, request_id, "state = 'running', timings = $2 || timings", {"queue_ms": round(turn.age_ms, 1)}
        )


async def rejoin(connection: Connection, request_id: UUID) -> None:
    """Puts a command that waited for an approval at the back of the queue. It is never refused."""
    await turns.update(connection, request_id, f"{FRESH}, {AT_THE_BACK}")


async def count_open(db: Database) -> dict[str, int]:
    rows = await db.fetch(f"SELECT state, count(*) FROM turns WHERE {IN_QUEUE} GROUP BY state")
    return {"recognising": 0, "queued": 0, "running": 0} | {row["state"]: row["count"] for row in rows}
