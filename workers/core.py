"""The `core` role: the edge and the workflow worker on one Temporal client, which eager start needs."""

import logging
from datetime import timedelta
from typing import Any

from opentelemetry import metrics
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from activities import housekeeping
from activities.conversation import ConversationActivities
from activities.direct import DirectActivities
from activities.flight.openweather import WeatherActivities
from activities.services import Services
from activities.tools import ToolActivities
from contracts.flow import CORE_QUEUE
from contracts.settings import Settings
from edge import callout
from edge.audio import AudioCommands
from edge.chat import ChatCommands
from edge.diagnostics import diagnostics_routes
from edge.envelopes import Router
from edge.flight import FlightCommands
from edge.health import health_routes
from edge.http import create_app
from edge.rate import RateLimit
from edge.replays import Replays
from edge.reports import AudioReports
from store import queue, restored, roles, schema
from workers import connections, http, role
from workers.broker import open_nats
from workers.process import listen
from workers.provision import provision
from workflows.command import CommandWorkflow
from workflows.housekeeping import HousekeepingWorkflow
from workflows.phrase import PhraseWorkflow
from workflows.replay import ReplayWorkflow
from workflows.weather import WeatherWorkflow

logger = logging.getLogger(__name__)

WORKFLOWS = [PhraseWorkflow, ReplayWorkflow, CommandWorkflow, HousekeepingWorkflow, WeatherWorkflow]
SWEEP_SECONDS = 1

_open_turns = metrics.get_meter("sayso").create_gauge("sayso.turns.open", "{turn}", "Turns in each queue")


async def serve(settings: Settings) -> None:
    listener = listen(settings.host, settings.port)
    async with (
        connections.open_services(settings) as services,
        open_nats(settings, "nats_system_url") as system,
    ):
        await connections.patiently(lambda: _prepare_database(services), "PostgreSQL", "database_url")
        await connections.patiently(lambda: provision(services.temporal, settings), "Temporal", "temporal_namespace")
        rate = RateLimit(settings.max_requests_per_second)
        worker = _create_worker(services)
        await callout.Callout(services).listen()
        replays = Replays(services)
        ui_routes = ChatCommands(services).routes() | replays.routes() | FlightCommands(services).routes()
        audio = AudioCommands(services)
        routes = {"ui": ui_routes, "audio": audio.routes() | AudioReports(services.db, audio).routes()}
        await Router(services, rate, routes).listen()

        async def is_ready() -> bool:
            connected = services.nats.is_connected and await role.is_connected(services.db, services.temporal)
            return connected and worker.is_running

        app = create_app(services, rate)
        app.include_router(diagnostics_routes(services, rate, replays))
        app.include_router(health_routes(is_ready))
        chores = [
            worker.run(),
            http.serve_http(app, listener),
            role.repeat(SWEEP_SECONDS, lambda: housekeeping.sweep(services)),
            role.repeat(SWEEP_SECONDS, lambda: callout.close_revoked(services, system)),
        ]
        if settings.otlp_url:
            chores.append(role.repeat(SWEEP_SECONDS, lambda: _measure_queues(services)))
        logger.info("The edge is on port %d", settings.port)
        await role.run_together(*chores)


async def _prepare_database(services: Services) -> None:
    await schema.migrate(services.db)
    await restored.end_stale_turns(services.db)
    if services.settings.credentials:
        await roles.grant_workers(services.db)


def workflow_runner() -> SandboxedWorkflowRunner:
    # Importing these again for every workflow would cost tens of milliseconds. They keep no state.
    shared = SandboxRestrictions.default.with_passthrough_modules("contracts", "workflows", "pydantic_core")
    return SandboxedWorkflowRunner(restrictions=shared)


def _create_worker(services: Services) -> Worker:
    conversation = ConversationActivities(services)
    activities: list[Any] = [
        conversation.conclude_phrase,
        conversation.await_utterance,
        conversation.claim_turn,
        DirectActivities(services).take_direct_step,
        conversation.await_turn,
        conversation.finish_command,
        ToolActivities(services).dispatch_call,
        ToolActivities(services).run_call,
        WeatherActivities(services).refresh_weather,
        housekeeping.HousekeepingActivities(services).enforce_retention,
    ]
    settings = services.settings
    return role.create_worker(
        services.temporal,
        CORE_QUEUE,
        activities,
        workflows=WORKFLOWS,
        workflow_runner=workflow_runner(),
        max_cached_workflows=settings.cached_workflows,
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
        # A command that waits for a slot holds an activity, and the one whose turn has come must get one too.
        max_concurrent_activities=settings.max_running_commands + settings.max_waiting_commands + 1000,
    )


async def _measure_queues(services: Services) -> None:
    for state, count in (await queue.count_open(services.db)).items():
        _open_turns.set(count, {"state": state})
