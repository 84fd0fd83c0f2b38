"""Page contexts: a tab's tools, and the snapshot that waits for its next command."""

from datetime import datetime
from uuid import UUID

from pydantic import BaseModel

from contracts.chat import BrowserContext, PageSnapshot, ToolSpec
from store.clients import Client
from store.database import Connection, Database, Queries
from store.turns import IN_QUEUE

# Long enough for the longest phrase to be spoken. An older snapshot no longer shows the page.
SNAPSHOT_SECONDS = 60
# For each chat. The oldest make way.
MAX_CONTEXTS = 500
MAX_SNAPSHOTS = 8
# Notified of each snapshot.
OFFERS = "snapshots"


class Offer(BaseModel):
    """A snapshot that no command has taken yet, and the turn that will."""

    chat_id: UUID
    context_id: UUID
    turn_id: int
    expires_at: datetime


async def register(db: Database, client: Client, context: BrowserContext) -> list[UUID]:
    """Returns the commands that wait for a call in this context."""
    rows = await db.fetch(
        """
        WITH registered AS (
            INSERT INTO contexts VALUES ($1, $2, $3, $4, $5)
            ON CONFLICT (chat_id, id) DO UPDATE
            SET client_id = $3, tools = excluded.tools, packs = excluded.packs, registered_at = now()
        ), dropped AS (
            DELETE FROM contexts WHERE chat_id = $1 AND id IN (
                SELECT id FROM contexts WHERE chat_id = $1 AND id <> $2 ORDER BY registered_at DESC OFFSET $6 - 1
            )
        )
        SELECT request_id FROM turns JOIN steps USING (request_id)
        WHERE chat_id = $1 AND context_id = $2 AND state = 'running' AND provider = 'page' AND sent AND outcome IS NULL
        """,
        client.chat_id,
        context.context_id,
        client.id,
        context.tools,
        context.packs,
        MAX_CONTEXTS,
    )
    return [row["request_id"] for row in rows]


async def read_tools(db: Database, chat_id: UUID, context_id: UUID | None) -> list[ToolSpec]:
    tools = await db.fetchval("SELECT tools FROM contexts WHERE (chat_id, id) = ($1, $2)", chat_id, context_id)
    return [ToolSpec(**tool) for tool in tools or []]


async def registered_client(db: Queries, chat_id: UUID, context_id: UUID | None) -> UUID | None:
    client_id: UUID | None = await db.fetchval(
        "SELECT client_id FROM contexts WHERE (chat_id, id) = ($1, $2)", chat_id, context_id
    )
    return client_id


async def offer_snapshot(db: Database, chat_id: UUID, page: PageSnapshot) -> None:
    await db.execute(
        f"""
        WITH dropped AS (
            DELETE FROM snapshots WHERE chat_id = $1 AND context_id IN (
                SELECT context_id FROM snapshots WHERE chat_id = $1 AND context_id <> $2
                ORDER BY expires_at DESC OFFSET $6 - 1
            )
        )
        INSERT INTO snapshots
        SELECT id, $2, $3, $4, now() + make_interval(secs => $5) FROM chats WHERE id = $1 AND NOT deleted FOR SHARE
        ON CONFLICT (chat_id, context_id) DO UPDATE
        SET source_page = $3, snapshot = $4, expires_at = excluded.expires_at RETURNING pg_notify('{OFFERS}', '')
        """,
        chat_id,
        page.context_id,
        page.source_page,
        page.snapshot,
        SNAPSHOT_SECONDS,
        MAX_SNAPSHOTS,
    )


async def offer_to_warm(db: Database) -> Offer | None:
    """The newest, while no command is under way: it would slow one down, and push its prompt out of the cache."""
    row = await db.fetchrow(
        f"""
        SELECT chat_id, context_id, last_turn_id + 1 AS turn_id, expires_at
        FROM snapshots JOIN chats ON chats.id = chat_id
        WHERE expires_at > now() AND NOT EXISTS (SELECT FROM turns WHERE {IN_QUEUE})
        ORDER BY expires_at DESC LIMIT 1
        """
    )
    return Offer(**row) if row else None


async def read_offer(db: Database, offer: Offer) -> tuple[str, str] | None:
    """The page's address and its snapshot."""
    page: tuple[str, str] | None = await db.fetchval(
        "SELECT (source_page, snapshot) FROM snapshots WHERE (chat_id, context_id) = ($1, $2)",
        offer.chat_id,
        offer.context_id,
    )
    return page


async def take_snapshot(
    connection: Connection, chat_id: UUID, context_id: UUID | None
) -> tuple[str, str] | tuple[None, None]:
    """The page's address and its snapshot."""
    row = await connection.fetchrow(
        "DELETE FROM snapshots WHERE (chat_id, context_id) = ($1, $2) AND expires_at > now() RETURNING *",
        chat_id,
        context_id,
    )
    return (row["source_page"], row["snapshot"]) if row else (None, None)
