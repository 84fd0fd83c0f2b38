"""What every role's process does: poll a task queue, keep its chores going, and stop when it is told to."""

import asyncio
import logging
import os
import socket
from collections.abc import Awaitable, Callable, Sequence
from datetime import timedelta
from typing import Any, Literal

from temporalio.client import Client as Temporal
from temporalio.worker import Worker

from activities import heartbeat
from activities.services import explain
from contracts.errors import SaysoError
from contracts.settings import Settings
from store import workers
from store.database import Database
from store.schema import check_version
from workers import connections
from workers.guard import ActivityGuard
from workers.process import Chore

logger = logging.getLogger(__name__)


def create_worker(temporal: Temporal, queue: str, activities: Sequence[Callable[..., Any]], **options: Any) -> Worker:
    return Worker(
        temporal,
        task_queue=queue,
        activities=activities,
        interceptors=[ActivityGuard()],
        max_heartbeat_throttle_interval=timedelta(seconds=heartbeat.INTERVAL_SECONDS),
        **options,
    )


async def run_together(*chores: Chore) -> None:
    """Runs until one of them fails or this is cancelled."""
    tasks = [asyncio.create_task(chore) for chore in chores]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=3)


async def repeat(seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
    """A failure is logged, and the next round tries again."""
    while True:
        try:
            await chore()
        except SaysoError as error:
            logger.warning("A chore failed: %s", error.code)
        except Exception as error:
            explain(error)  # logs it
        await asyncio.sleep(seconds)


async def run_worker(
    settings: Settings, db: Database, worker: Worker, role: Literal["asr", "llm"], model: str, device: str
) -> None:
    """Runs an activity worker, listed for `status` for as long as it lives."""
    listing = workers.Worker(role=role, model=model, device=device, host=socket.gethostname(), pid=os.getpid())
    await connections.patiently(lambda: check_version(db), "PostgreSQL", "database_url")
    chores = [worker.run(), repeat(0.2, lambda: workers.stay_listed(db, listing)), connections.watch_version(db)]
    if settings.health_port:
        from workers.http import serve_health

        chores.append(serve_health(settings.host, settings.health_port, lambda: is_connected(db, worker.client)))
    logger.info("Polling %s with %s on %s", worker.task_queue, model, device)
    await run_together(*chores)


async def is_connected(db: Database, temporal: Temporal) -> bool:
    await workers.list_workers(db)
    return await temporal.service_client.check_health()
