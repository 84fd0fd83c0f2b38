"""Opening a connection to NATS, and saying why a server could not be used. It needs no Temporal client."""

import asyncio
import logging
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg
from nats.aio.client import Client as Nats
from nats.errors import Error as NatsError

from contracts import broker
from contracts.errors import CredentialsRefused, SetupError
from contracts.settings import Settings
from contracts.wire import MAX_MESSAGE_BYTES
from workers.broker_client import BrokerClient

logger = logging.getLogger(__name__)

STARTUP_SECONDS = 30
RETRY_SECONDS = 0.2

# Temporal's client and NATS's give these only as text.
_REFUSALS = re.compile("InvalidCertificate|CertificateRequired|UnknownCA|CertificateExpired|Authorization Violation")


def is_refusal(error: BaseException) -> bool:
    """Whether one side turned the other's credentials down, which no wait will mend."""
    kinds = (ssl.SSLCertVerificationError, asyncpg.InvalidAuthorizationSpecificationError)
    return isinstance(error, kinds) or bool(_REFUSALS.search(str(error)))


def cannot_use(server: str, setting: str, error: BaseException) -> SetupError:
    cause = str(error).rstrip(".") or type(error).__name__
    if is_refusal(error):
        return CredentialsRefused(f"{server} and this process do not accept each other's credentials: {cause}.")
    return SetupError(
        f"Could not use {server}: {cause}.",
        action=f"Check that it is running, and SAYSO_{setting.upper()} or the credentials file.",
    )


def _check_version(nats: Nats) -> None:
    found = nats.connected_server_version
    if (found.major, found.minor, found.patch) < broker.OLDEST_SERVER:
        raise SetupError(
            f"NATS {found.major}.{found.minor}.{found.patch} is too old.",
            action=f"Run nats-server {'.'.join(map(str, broker.OLDEST_SERVER))} or later.",
        )


@asynccontextmanager
async def open_nats(
    settings: Settings, setting: str = "nats_url", seconds: float = STARTUP_SECONDS
) -> AsyncIterator[Nats]:
    url = settings.require(setting)
    nats = BrokerClient()
    last_error: Exception | None = None
    started = False

    async def note_error(error: Exception) -> None:
        nonlocal last_error
        if not started and is_refusal(error):
            raise cannot_use("NATS", setting, error) from None
        if type(error) is not type(last_error):
            logger.warning("NATS connection error: %s", type(error).__qualname__)
        last_error = error

    connecting = nats.connect(
        url,
        tls=settings.tls_context(),
        error_cb=note_error,
        max_reconnect_attempts=-1,
        reconnect_time_wait=RETRY_SECONDS,  # type: ignore[arg-type]
        ping_interval=5,
        pending_size=2 * MAX_MESSAGE_BYTES,
    )
    try:
        await asyncio.wait_for(connecting, seconds)
    except (OSError, NatsError) as error:
        raise cannot_use("NATS", setting, last_error or error) from None
    started = True
    try:
        _check_version(nats)
        yield nats
    finally:
        await nats.close()
