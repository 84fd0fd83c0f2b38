"""The connection pool, its locks and the migrations."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from enum import IntEnum
from ssl import SSLContext
from typing import TYPE_CHECKING, TypeAlias

import asyncpg
from pydantic_core import from_json, to_json

if TYPE_CHECKING:
    Database: TypeAlias = asyncpg.Pool[asyncpg.Record]
    Connection: TypeAlias = asyncpg.pool.PoolConnectionProxy[asyncpg.Record]
else:
    Database = asyncpg.Pool
    Connection = asyncpg.pool.PoolConnectionProxy
Queries: TypeAlias = Database | Connection


# What a query raises while the server is down, restarting or overloaded.
OUTAGES = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.TransactionRollbackError,
)

# The server must notice a vanished host, or the locks of its connections would be held for hours.
_KEEPALIVE = {"tcp_keepalives_idle": "2", "tcp_keepalives_interval": "1", "tcp_keepalives_count": "5"}
_CHECK_SECONDS = 10


class Lock(IntEnum):
    MIGRATIONS = 1
    QUEUE = 2
    MICROPHONES = 3
    WORKERS = 4
    REPLAY = 5
    WEATHER = 6


async def connect(url: str, tls: SSLContext | None = None) -> Database:
    return await asyncpg.create_pool(
        url,
        ssl=tls,
        min_size=1,
        max_size=10,
        timeout=5,
        command_timeout=30,
        max_inactive_connection_lifetime=0,
        server_settings=_KEEPALIVE,
        init=_set_codecs,
        reset=_keep_session,
    )


async def _set_codecs(connection: "asyncpg.Connection[asyncpg.Record]") -> None:
    for name in ("json", "jsonb"):
        await connection.set_type_codec(
            name,
            schema="pg_catalog",
            encoder=lambda value: to_json(value, inf_nan_mode="null").decode(),
            decoder=from_json,
        )
    # PostgreSQL's text cannot hold NUL, which users, pages and models can all write.
    await connection.set_type_codec(
        "text", schema="pg_catalog", encoder=lambda text: text.replace("\0", "\ufffd"), decoder=str
    )


async def _keep_session(_: object) -> None:
    """Queries leave no session state behind, so the pool's reset would be a wasted round trip."""


@asynccontextmanager
async def transaction(db: Database, lock: Lock | None = None) -> AsyncIterator[Connection]:
    """With `lock`, one such transaction runs at a time, across all processes."""
    async with db.acquire() as connection, connection.transaction():
        if lock:
            await connection.execute("SELECT pg_advisory_xact_lock($1::bigint)", lock)
        yield connection


@asynccontextmanager
async def held_connection(db: Database, woken: asyncio.Event) -> AsyncIterator[Connection]:
    """For a lock or a listener that lasts as long as its session. `woken` is set if the connection is lost."""
    async with db.acquire() as connection:
        connection.add_termination_listener(lambda _: woken.set())
        try:
            yield connection
        finally:
            with suppress(asyncpg.InterfaceError):
                connection.terminate()


async def await_news(connection: Connection, woken: asyncio.Event) -> None:
    """Returns when `woken` is set on a live connection, and raises if that is lost."""
    while not woken.is_set():
        try:
            await asyncio.wait_for(woken.wait(), _CHECK_SECONDS)
        except TimeoutError:
            # A connection that the network dropped says nothing until it is used.
            await connection.execute("SELECT")
    woken.clear()
    if connection.is_closed():
        raise ConnectionError


async def notices(db: Database, channel: str) -> AsyncIterator[None]:
    """Yields when the channel has been notified, and raises when the connection is lost."""
    woken = asyncio.Event()
    async with held_connection(db, woken) as connection:
        await connection.add_listener(channel, lambda *_: woken.set())
        while True:
            await await_news(connection, woken)
            yield
