"""What Sayso needs in its Temporal namespace. Every `core` makes sure of it at start."""

from contextlib import suppress
from datetime import timedelta

from google.protobuf.duration_pb2 import Duration
from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.namespace.v1 import NamespaceConfig
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest, ListSearchAttributesRequest
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest, UpdateNamespaceRequest
from temporalio.client import Client as Temporal
from temporalio.client import (
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleIntervalSpec,
    ScheduleOverlapPolicy,
    ScheduleSpec,
)

from activities.launch import unless_gone
from contracts.flow import CORE_QUEUE
from contracts.settings import Settings
from workflows.common import SEARCH_ATTRIBUTES
from workflows.housekeeping import HousekeepingWorkflow
from workflows.weather import REFRESH_EVERY, WeatherWorkflow

RETENTION_SCHEDULE = "retention"
WEATHER_SCHEDULE = "weather"
# A phrase can be reset for as long as its audio is kept, and after that its replay still says why it failed.
HISTORY_OUTLIVES_AUDIO_BY = timedelta(days=7)


async def provision(temporal: Temporal, settings: Settings) -> None:
    await _add_search_attributes(temporal)
    await _keep_histories(temporal, timedelta(days=settings.retention_days) + HISTORY_OUTLIVES_AUDIO_BY)
    action = ScheduleActionStartWorkflow(
        HousekeepingWorkflow.run, id="housekeeping", task_queue=CORE_QUEUE, static_summary="Enforce retention"
    )
    hourly = ScheduleSpec(intervals=[ScheduleIntervalSpec(every=timedelta(hours=1))])
    with suppress(ScheduleAlreadyRunningError):
        await temporal.create_schedule(RETENTION_SCHEDULE, Schedule(action=action, spec=hourly))
    await _schedule_weather(temporal, settings)


async def _schedule_weather(temporal: Temporal, settings: Settings) -> None:
    handle = temporal.get_schedule_handle(WEATHER_SCHEDULE)
    if settings.openweather_key is None:
        with unless_gone():
            await handle.delete()
        return
    action = ScheduleActionStartWorkflow(
        WeatherWorkflow.run, id="weather", task_queue=CORE_QUEUE, static_summary="Refresh the weather"
    )
    spec = ScheduleSpec(intervals=[ScheduleIntervalSpec(every=REFRESH_EVERY)])
    with suppress(ScheduleAlreadyRunningError):
        await temporal.create_schedule(WEATHER_SCHEDULE, Schedule(action=action, spec=spec))
    # A run fetches only what is due, so one more at each start costs no requests.
    await handle.trigger(overlap=ScheduleOverlapPolicy.TERMINATE_OTHER)


async def _add_search_attributes(temporal: Temporal) -> None:
    operator, namespace = temporal.operator_service, temporal.namespace
    known = await operator.list_search_attributes(ListSearchAttributesRequest(namespace=namespace))
    missing = {
        key.name: IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD
        for key in SEARCH_ATTRIBUTES
        if key.name not in known.custom_attributes
    }
    if missing:
        await operator.add_search_attributes(AddSearchAttributesRequest(namespace=namespace, search_attributes=missing))


async def _keep_histories(temporal: Temporal, wanted: timedelta) -> None:
    service, namespace = temporal.workflow_service, temporal.namespace
    described = await service.describe_namespace(DescribeNamespaceRequest(namespace=namespace))
    seconds = int(wanted.total_seconds())
    if described.config.workflow_execution_retention_ttl.seconds < seconds:
        config = NamespaceConfig(workflow_execution_retention_ttl=Duration(seconds=seconds))
        await service.update_namespace(UpdateNamespaceRequest(namespace=namespace, config=config))
