"""Tool calls: whether one may be sent, its approvals and its one outcome."""

from uuid import UUID

from pydantic import BaseModel, JsonValue

from contracts.chat import Approval, Decision, ToolResult
from contracts.conversation import Call
from contracts.errors import AnswerElsewhere, CommandClosed, Forbidden, NotFound
from contracts.flow import CallReport, CallState
from store import contexts, queue, signals, turns
from store.clients import Client
from store.database import Connection, Database, transaction
from store.turns import TurnRow

_DECLINED: dict[str, JsonValue] = {
    "error": {"code": "declined", "message": "The user declined this action. Do not try it another way."}
}


class Clearance(BaseModel):
    """What to do about a call now. With `sent`, it is recorded as sent and may go out."""

    state: CallState
    turn: TurnRow
    call: Call
    sequence: int = 0
    fingerprint: str | None = None
    approval: Approval | None = None


async def clear_for_sending(db: Database, request_id: UUID, call_id: UUID, late_seconds: float) -> Clearance:
    async with transaction(db) as connection:
        turn = await turns.lock_open(connection, request_id)
        row = await connection.fetchrow("SELECT * FROM steps WHERE call_id = $1", call_id)
        if row is None:
            raise CommandClosed
        call = Call(id=call_id, **row)
        if turn.state == "queued":
            return Clearance(state="requeued", turn=turn, call=call)
        if call.outcome is not None:
            return Clearance(state="settled", turn=turn, call=call)
        is_late = turn.interrupted or turn.unseen_seconds > late_seconds
        if is_late and row["purpose"] == "action":
            summary = f"This command was interrupted for over {late_seconds:g} s. Go on with its {call.name} action?"
            await ask(connection, call_id, summary)
        approvals = await connection.fetch("SELECT * FROM approvals WHERE call_id = $1 ORDER BY asked_at DESC", call_id)
        if approvals and approvals[0]["approved"] is None:
            if turn.state == "running":
                waiting = "state = 'waiting', sequence = sequence + 1, interrupted = $2"
                turn = await turns.update(connection, request_id, waiting, is_late)
            resumes = call.name if approvals[0]["fingerprint"] is None else None
            approval = Approval(approval_id=approvals[0]["id"], resumes=resumes, **approvals[0])
            return Clearance(state="approval", turn=turn, call=call, approval=approval)
        sequence = await connection.fetchval(
            """
            WITH marked AS (UPDATE steps SET sent = true WHERE call_id = $2 AND NOT sent)
            SELECT count(*) + 1 FROM steps WHERE request_id = $1 AND sent AND call_id <> $2
            """,
            request_id,
            call_id,
        )
        fingerprint = next((given["fingerprint"] for given in approvals if given["fingerprint"] is not None), None)
        return Clearance(state="sent", turn=turn, call=call, sequence=sequence, fingerprint=fingerprint)


async def record_result(db: Database, chat_id: UUID, result: ToolResult, outcome: dict[str, JsonValue]) -> bool:
    """Stores a call's outcome or its wish for approval, and says whether that was news.

    A result counts after a cancel too: what was done stays done, and the next command must know of it.
    """
    async with transaction(db) as connection:
        turn = await turns.lock_owned(connection, chat_id, result.request_id)
        call = await connection.fetchrow(
            """
            SELECT name, outcome IS NOT NULL AS settled FROM steps
            WHERE (request_id, call_id) = ($1, $2) AND sent AND provider = 'page'
            """,
            result.request_id,
            result.tool_call_id,
        )
        if call is None:
            raise NotFound
        if (turn.context_id, call["name"]) != (result.context_id, result.name):
            raise Forbidden("That call was sent to another page context or tool.")
        if call["settled"]:
            return False
        if asked := result.needs_approval:
            return await ask(connection, result.tool_call_id, **asked.model_dump())
        await settle(connection, result.tool_call_id, outcome)
        if turn.state == "waiting":
            # The call had run before the interruption that the user is being asked about. The next one asks again.
            await _resume(connection, turn)
        return True


async def decide(db: Database, client: Client, decision: Decision) -> list[signals.UnsentSignal]:
    async with transaction(db) as connection:
        return await decide_within(connection, client.chat_id, client.id, decision)


async def decide_within(
    connection: Connection, chat_id: UUID, client_id: UUID, decision: Decision
) -> list[signals.UnsentSignal]:
    """The first decision stands. Any client may decline, but only one that can show the question may approve."""
    turn = await turns.lock_owned(connection, chat_id, decision.request_id)
    approval = await connection.fetchrow(
        """
        SELECT call_id, fingerprint, if_declined, kept, approved IS NULL AND outcome IS NULL AS open
        FROM approvals JOIN steps USING (call_id) WHERE id = $1 AND request_id = $2
        """,
        decision.approval_id,
        decision.request_id,
    )
    if approval is None:
        raise NotFound
    if turn.state != "waiting" or not approval["open"]:
        return []
    needs_keeper = decision.approve and approval["kept"]
    if needs_keeper and client_id != await contexts.registered_client(connection, chat_id, turn.context_id):
        raise AnswerElsewhere
    await connection.execute("UPDATE approvals SET approved = $2 WHERE id = $1", decision.approval_id, decision.approve)
    if decision.approve:
        await turns.update(connection, turn.request_id, "interrupted = false")
    elif approval["fingerprint"] is None:
        # Not to go on after an interruption. The call may have run before it, so its outcome is left open.
        return await turns.cancel(connection, turn)
    else:
        last_words = approval["if_declined"]
        await settle(connection, approval["call_id"], _DECLINED, CallReport(ends=bool(last_words)))
        await turns.extend_answer(connection, turn.request_id, last_words or "")
    return [await _resume(connection, turn)]


async def ask(
    connection: Connection,
    call_id: UUID,
    summary: str,
    fingerprint: str | None = None,
    needs_hand: bool = False,
    if_declined: str | None = None,
    kept: bool = False,
) -> bool:
    return bool(
        await connection.fetchval(
            """
            INSERT INTO approvals (call_id, summary, fingerprint, needs_hand, if_declined, kept)
            VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING RETURNING true
            """,
            call_id,
            summary,
            fingerprint,
            needs_hand,
            if_declined,
            kept,
        )
    )


async def settle(
    connection: Connection, call_id: UUID, outcome: dict[str, JsonValue], report: CallReport | None = None
) -> None:
    await connection.execute(
        "UPDATE steps SET outcome = $2, succeeded = $3, report = $4 WHERE call_id = $1",
        call_id,
        outcome,
        "result" in outcome,
        report,
    )


async def _resume(connection: Connection, turn: TurnRow) -> signals.UnsentSignal:
    await queue.rejoin(connection, turn.request_id)
    return await signals.add(connection, turn.request_id, "wake")
