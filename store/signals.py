"""What is owed to workflows: a command's signals, and a new run for a phrase that is to be decoded again."""

from typing import Literal
from uuid import UUID

from pydantic import BaseModel

from store.database import Connection, Database

SignalName = Literal["cancel", "wake", "decode_again"]


class UnsentSignal(BaseModel):
    id: int
    request_id: UUID
    name: SignalName


async def add(connection: Connection, request_id: UUID, name: SignalName) -> UnsentSignal:
    signal_id = await connection.fetchval(
        "INSERT INTO unsent_signals (request_id, name) VALUES ($1, $2) RETURNING id", request_id, name
    )
    return UnsentSignal(id=signal_id, request_id=request_id, name=name)


async def unsent(db: Database) -> list[UnsentSignal]:
    return [UnsentSignal(**row) for row in await db.fetch("SELECT * FROM unsent_signals ORDER BY id")]


async def mark_sent(db: Database, signal: UnsentSignal) -> None:
    await db.execute("DELETE FROM unsent_signals WHERE id = $1", signal.id)
