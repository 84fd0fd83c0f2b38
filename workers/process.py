"""What a role's process needs whatever it does. It imports little, so that the idle ingress stays small."""

import asyncio
import signal
import socket
from collections.abc import Callable, Coroutine

import uvloop

from contracts.errors import SetupError
from contracts.settings import Settings
from workers import telemetry
from workers.loop import family_of, loop_for

Chore = Coroutine[None, None, None]


def run_role(role: str, serve: Callable[[Settings], Chore], settings: Settings) -> None:
    async def until_stopped() -> None:
        serving = asyncio.create_task(serve(settings))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
        await asyncio.wait([serving])
        if not serving.cancelled():
            serving.result()

    telemetry.log_as_json(role)
    with telemetry.exporting(settings, role):
        uvloop.run(until_stopped(), loop_factory=lambda: loop_for(settings.host))


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=family_of(host))
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {host}:{port}: {error.strerror}.", action="Stop what uses that port, or choose another."
        ) from None
