"""Opening a role's connections. Each waits for a server that is still starting, and reconnects for ever after."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import TypeVar

import asyncpg
from temporalio.client import Client as Temporal
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.service import RetryConfig, TLSConfig

from activities.services import OUTAGES, Services
from contracts.errors import CredentialsRefused
from contracts.settings import Settings
from store import database
from store.database import Database
from store.schema import check_version
from workers.broker import RETRY_SECONDS, STARTUP_SECONDS, cannot_use, is_refusal, open_nats

T = TypeVar("T")

VERSION_CHECK_SECONDS = 5


async def patiently(
    attempt: Callable[[], Awaitable[T]], server: str, setting: str, seconds: float = STARTUP_SECONDS
) -> T:
    deadline = time.monotonic() + seconds
    while True:
        try:
            return await attempt()
        # Temporal's client reports a failed connection as a RuntimeError.
        except (*OUTAGES, asyncpg.PostgresError, RuntimeError) as error:
            if is_refusal(error) or time.monotonic() > deadline:
                raise cannot_use(server, setting, error) from None
        await asyncio.sleep(RETRY_SECONDS)


@asynccontextmanager
async def open_database(settings: Settings) -> AsyncIterator[Database]:
    url = settings.require("database_url")
    db = await patiently(lambda: database.connect(url, settings.tls_context()), "PostgreSQL", "database_url")
    try:
        yield db
    finally:
        db.terminate()


async def watch_version(db: Database) -> None:
    """Ends a worker whose server is upgraded under it."""
    while True:
        await asyncio.sleep(VERSION_CHECK_SECONDS)
        with suppress(*OUTAGES, asyncpg.PostgresError):
            await check_version(db)


def _temporal_tls(settings: Settings) -> TLSConfig | None:
    if settings.tls_ca is None:
        return None
    if settings.tls_certificate is None or settings.tls_key is None:
        raise CredentialsRefused("Temporal needs a client certificate: SAYSO_TLS_CERTIFICATE and SAYSO_TLS_KEY.")
    return TLSConfig(
        server_root_ca_cert=settings.tls_ca.encode(),
        client_cert=settings.tls_certificate.encode(),
        client_private_key=settings.require("tls_key").encode(),
    )


async def connect_temporal(settings: Settings, seconds: float = STARTUP_SECONDS) -> Temporal:
    address, tls = settings.require("temporal_address"), _temporal_tls(settings)
    return await patiently(
        lambda: Temporal.connect(
            address,
            namespace=settings.temporal_namespace,
            tls=tls,
            data_converter=pydantic_data_converter,
            retry_config=RetryConfig(max_interval_millis=500, max_retries=0),
        ),
        "Temporal",
        "temporal_address",
        seconds,
    )


@asynccontextmanager
async def open_services(settings: Settings) -> AsyncIterator[Services]:
    async with AsyncExitStack() as stack:
        db = await stack.enter_async_context(open_database(settings))
        nats = await stack.enter_async_context(open_nats(settings))
        yield Services(settings, db, nats, await connect_temporal(settings))
