"""Steps that need no model. Each is stored in the transaction that does its work, so a retry repeats nothing."""

from uuid import UUID

from contracts.chat import OPEN_STATES, Decision
from contracts.conversation import Call, Generation, Step
from contracts.errors import AnswerElsewhere
from contracts.phrasing import REPLIES, Direct
from store import calls, signals, steps, turns
from store.database import Connection, Database, transaction
from store.turns import TurnRow


def generation_of(text: str = "", call: Call | None = None) -> Generation:
    return Generation(step=Step(text=text, call=call), input_tokens=0, output_tokens=0)


async def act_on_chat(
    db: Database, request_id: UUID, direct: Direct, late_seconds: float
) -> list[signals.UnsentSignal]:
    """Stops the commands ahead, or decides their approval. A yes or no with nothing to answer stores nothing."""
    async with transaction(db) as connection:
        turn = await turns.lock_open(connection, request_id)
        if await steps.find_report(connection, request_id, 1):
            return []
        acting = _stop(connection, turn) if direct.verb == "stop" else _decide(connection, turn, direct, late_seconds)
        answer, unsent = await acting
        if answer:
            await steps.save(connection, request_id, 1, generation_of(REPLIES[answer][direct.language]), None, 0)
        return unsent


async def close_call(db: Database, request_id: UUID, answer: str | None) -> None:
    """Keeps the direct call from the model, which has no such tool: the answer, if there is one, stands for it."""
    async with transaction(db) as connection:
        await turns.lock_open(connection, request_id)
        await connection.execute("UPDATE steps SET for_model = false WHERE (request_id, step) = ($1, 1)", request_id)
        if answer:
            await steps.save(connection, request_id, 2, generation_of(answer), None, 0)


async def _stop(connection: Connection, turn: TurnRow) -> tuple[str, list[signals.UnsentSignal]]:
    stopped = await connection.fetch(
        """
        UPDATE turns SET cancel_requested = true WHERE chat_id = $1 AND turn_id < $2 AND state = ANY($3)
        RETURNING request_id
        """,
        turn.chat_id,
        turn.turn_id,
        OPEN_STATES,
    )
    unsent = [await signals.add(connection, row["request_id"], "cancel") for row in stopped]
    return "stopped" if stopped else "idle", unsent


async def _decide(
    connection: Connection, turn: TurnRow, direct: Direct, late_seconds: float
) -> tuple[str | None, list[signals.UnsentSignal]]:
    asked = await connection.fetch(
        """
        SELECT approvals.id, request_id FROM turns JOIN steps USING (request_id) JOIN approvals USING (call_id)
        WHERE chat_id = $1 AND state = 'waiting' AND approved IS NULL AND outcome IS NULL AND asked_at < $2
        """,
        turn.chat_id,
        turn.submitted_at,
    )
    named = await connection.fetchval("SELECT answers FROM phrases WHERE request_id = $1", turn.request_id)
    meant = [row for row in asked if row["id"] == named] if named else asked
    if not asked:
        return None, []
    # A video can say yes too, so a spoken one counts only where the client vouches for it.
    is_unvouched = turn.phrase_id and not named
    # One that waited out an outage would set off an action long after it was given.
    is_late = turn.age_ms > late_seconds * 1000
    if len(meant) != 1 or (direct.verb == "yes" and (is_unvouched or is_late)):
        return "use_the_card", []
    decision = Decision(request_id=meant[0]["request_id"], approval_id=meant[0]["id"], approve=direct.verb == "yes")
    try:
        return direct.verb, await calls.decide_within(connection, turn.chat_id, turn.client_id, decision)
    except AnswerElsewhere:
        return "elsewhere", []
