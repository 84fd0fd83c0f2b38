"""Model steps, and the conversation that they are taken from."""

from collections import defaultdict
from datetime import datetime, timedelta, timezone
from uuid import UUID

import asyncpg

from contracts.chat import ToolSpec
from contracts.conversation import Call, Exchange, Generation, Step
from contracts.errors import ModelWorkerUnavailable
from contracts.flow import CallRef, StepReport
from contracts.wire import Timings
from store import turns
from store.database import Database, Queries, transaction
from store.turns import TurnRow

# A command sees between this many earlier ones and twice as many, so that a long chat costs no more than a short one.
# The window moves in jumps, because each move spoils the model server's prefix cache. Noise takes turn ids too.
REMEMBERED_COMMANDS = 16
# More than the model is shown of an earlier command's result.
_EARLIER_OUTCOME_CHARACTERS = 8000

# An attempt numbers its events in memory. If it dies, the next one starts above anything that it can have sent.
_RESERVED_EVENTS = 100_000
_MAX_DEATHS = 5


async def find_report(db: Queries, request_id: UUID, step: int) -> StepReport | None:
    row = await db.fetchrow(
        """
        SELECT call_id, provider, name, problem IS NOT NULL AS unusable, input_tokens, output_tokens, active_ms
        FROM steps WHERE (request_id, step) = ($1, $2)
        """,
        request_id,
        step,
    )
    if row is None:
        return None
    # An unusable call's name is the model's own text, which a workflow's history must not hold.
    usable_call = row["call_id"] and not row["unusable"]
    return StepReport(call=CallRef(id=row["call_id"], **row) if usable_call else None, **row)


async def begin_attempt(db: Database, request_id: UUID, step: int) -> TurnRow:
    """Reserves event numbers for one attempt at a step, and returns the turn as it stood before."""
    async with transaction(db) as connection:
        turn = await turns.lock_open(connection, request_id)
        # Only an attempt that died keeps its reservation. A step that kills workers must not go on doing so.
        if turn.sequence > _MAX_DEATHS * _RESERVED_EVENTS:
            raise ModelWorkerUnavailable("The model worker stopped several times during this command.")
        await connection.execute(
            "UPDATE turns SET step = $2, sequence = sequence + $3 WHERE request_id = $1",
            request_id,
            step,
            _RESERVED_EVENTS,
        )
    return turn


async def end_attempt(db: Queries, before: TurnRow, last_sequence: int, timings: Timings) -> None:
    """Gives back the numbers that were not used, unless a later event has been numbered meanwhile."""
    await db.execute(
        "UPDATE turns SET sequence = $3, timings = $4 || timings WHERE request_id = $1 AND sequence = $2",
        before.request_id,
        before.sequence + _RESERVED_EVENTS,
        last_sequence,
        timings,
    )


async def save(
    db: Queries, request_id: UUID, number: int, generation: Generation, tool: ToolSpec | None, active_ms: float
) -> None:
    """The first attempt to finish a step wins."""
    step, call = generation.step, generation.step.call
    await db.execute(
        """
        INSERT INTO steps (
            request_id, step, text, problem, input_tokens, output_tokens, active_ms,
            provider, purpose, call_id, name, arguments
        )
        SELECT request_id, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12 FROM turns WHERE request_id = $1 FOR KEY SHARE
        ON CONFLICT DO NOTHING
        """,
        request_id,
        number,
        step.text,
        step.problem,
        generation.input_tokens,
        generation.output_tokens,
        active_ms,
        *((tool.provider, tool.purpose) if tool else (None, None)),
        *((call.id, call.name, call.arguments) if call else (None, None, None)),
    )


async def read_exchanges(db: Database, chat_id: UUID, turn_id: int) -> list[Exchange]:
    """The chat's latest commands up to that turn, oldest first. That turn alone has its snapshot and whole results."""
    commands = await db.fetch(
        """
        SELECT request_id, turn_id, text, state, answer, source_page, submitted_at, utc_offset_minutes,
            CASE WHEN turn_id = $2 THEN snapshot END AS snapshot
        FROM turns JOIN chats ON chats.id = chat_id
        WHERE chat_id = $1 AND submitted_at IS NOT NULL AND turn_id <= $2 AND turn_id >= coalesce((
            SELECT turn_id / $3 * $3 FROM turns WHERE chat_id = $1 AND submitted_at IS NOT NULL AND turn_id < $2
            ORDER BY turns.turn_id DESC OFFSET $3 - 1 LIMIT 1
        ), 0)
        ORDER BY turn_id
        """,
        chat_id,
        turn_id,
        REMEMBERED_COMMANDS,
    )
    steps: defaultdict[UUID, list[Step]] = defaultdict(list)
    request_ids = [command["request_id"] for command in commands]
    rows = await db.fetch(
        """
        SELECT request_id, text, problem, call_id, name, arguments, sent,
            CASE WHEN request_id IS DISTINCT FROM $2 AND length(outcome::text) > $3
                THEN json_build_object(CASE WHEN succeeded THEN 'result' ELSE 'error' END, left(outcome::text, $3))
                ELSE outcome
            END AS outcome
        FROM steps WHERE request_id = ANY($1) AND for_model ORDER BY step
        """,
        request_ids,
        next((command["request_id"] for command in commands if command["turn_id"] == turn_id), None),
        _EARLIER_OUTCOME_CHARACTERS,
    )
    for row in rows:
        steps[row["request_id"]].append(Step(text=row["text"], problem=row["problem"], call=_call(row)))
    return [Exchange(**row, asked_at=_local_time(row), steps=steps[row["request_id"]]) for row in commands]


async def read_call(db: Database, request_id: UUID, step: int) -> Call | None:
    row = await db.fetchrow("SELECT * FROM steps WHERE (request_id, step) = ($1, $2)", request_id, step)
    return _call(row) if row else None


def _local_time(row: asyncpg.Record) -> datetime:
    submitted_at: datetime = row["submitted_at"]
    return submitted_at.astimezone(timezone(timedelta(minutes=row["utc_offset_minutes"])))


def _call(row: asyncpg.Record) -> Call | None:
    return Call(id=row["call_id"], **row) if row["call_id"] else None
